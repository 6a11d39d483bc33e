"""The paper's forest and nearest neighbours. scikit-learn is imported when one is built."""

import math
from typing import Annotated, Any

from ...data.dataset import Dataset
from ...data.source import Extent
from ...settings import MAX_ROWS, Count, Rule
from ..base import Learner
from ..kind import FLOPS, TREES_PER_PART, LearnerKind


class Forest(LearnerKind):
    REVISION = 0

    kind: str = "forest"
    trees: Count = 1000
    max_leaves: Annotated[int, Rule(ge=2, le=MAX_ROWS)] | None = None

    def build(self, data: Dataset, device: str) -> Learner:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        forest = RandomForestClassifier if data.classes else RandomForestRegressor
        return _on(data, forest(self.trees, max_leaf_nodes=self.max_leaves))

    def default_label(self) -> str:
        return "forest" + (f" (≤ {self.max_leaves} leaves)" if self.max_leaves else "")

    def effort(self) -> str:
        return f"{self.trees:,} trees"

    def seconds(self, extent: Extent, n: int, test: int) -> float:
        return super().seconds(extent, n, test) * self.trees / 50

    def megabytes(self, extent: Extent, n: int) -> float:
        """On noisy data a tree has a node for every two rows, of 64 bytes and a count per class."""
        nodes = min(self.trees, TREES_PER_PART) * min(n / 2, 2 * (self.max_leaves or n))
        return nodes * (64 + 8 * (extent.classes or 1)) / 2**20


class Neighbours(LearnerKind):
    REVISION = 0

    kind: str = "knn"
    neighbours: Count = 10

    def build(self, data: Dataset, device: str) -> Learner:
        from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
        from sklearn.preprocessing import StandardScaler

        knn = KNeighborsClassifier if data.classes else KNeighborsRegressor
        return _on(data, StandardScaler(), knn(self.neighbours, algorithm="brute"))

    def default_label(self) -> str:
        return f"{self.neighbours}-NN"

    def seconds(self, extent: Extent, n: int, test: int) -> float:
        return 0.01 + n * test * (2 * math.prod(extent.shape) + 50) / FLOPS


def _on(data: Dataset, *steps: Any) -> Learner:
    """The steps behind whatever makes a matrix of this data. A table's encoder scales it too."""
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    from .learner import ScikitLearner
    from .preprocess import encoder_for

    if hasattr(data.x, "columns"):
        steps = (encoder_for(data.x), steps[-1])
    elif data.x.ndim > 2:
        steps = (FunctionTransformer(flatten), *steps)
    return ScikitLearner(make_pipeline(*steps) if len(steps) > 1 else steps[0])


def flatten(x: Any) -> Any:
    return x.reshape(len(x), -1)
