"""What the forecast may know of a curve beside its points."""

from typing import NamedTuple

from .meta_features import MetaFeatures


class Hints(NamedTuple):
    """Each may be unknown, as it is for a curve that someone else measured."""

    # The metric's family: "count", "rank", "root", or "" for any other.
    family: str = ""
    # The shortfall of a model that ignores the features.
    baseline: float | None = None
    meta_features: MetaFeatures | None = None


NO_HINTS = Hints()
