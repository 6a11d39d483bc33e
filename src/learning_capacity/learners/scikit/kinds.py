"""The paper's forest and nearest neighbours. scikit-learn is imported only when one is built."""

import math
from typing import Annotated, Any

from ...data.dataset import Dataset
from ...data.source import Extent
from ...settings import MAX_ROWS, Count, Rule
from ..base import Learner
from ..kind import FLOPS, TREES_PER_PART, LearnerKind

_TREES_IN_DEFAULT_COST = 50  # `LearnerKind.seconds` gives the time of so many
_BYTES_PER_NODE = 64
_BYTES_PER_OUTPUT = 8


class Forest(LearnerKind):
    """A random forest."""

    REVISION = 0

    kind: str = "forest"
    trees: Count = 1000
    max_leaves: Annotated[int, Rule(ge=2, le=MAX_ROWS)] | None = None

    def build(self, data: Dataset, device: str) -> Learner:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        by_task = {"classification": RandomForestClassifier, "regression": RandomForestRegressor}
        forest = by_task[data.task.name](self.trees, max_leaf_nodes=self.max_leaves)
        return _learner_on(data, forest, standardise=False)

    def default_label(self) -> str:
        return f"forest (≤ {self.max_leaves} leaves)" if self.max_leaves else "forest"

    def effort(self) -> str:
        return f"{self.trees:,} trees"

    def seconds(self, extent: Extent, n: int, test: int) -> float:
        return super().seconds(extent, n, test) * self.trees / _TREES_IN_DEFAULT_COST

    def megabytes(self, extent: Extent, n: int) -> float:
        trees_in_memory = min(self.trees, TREES_PER_PART)
        # On noisy data, a tree has a node for every two rows.
        nodes_per_tree = min(n / 2, 2 * (self.max_leaves or n))
        node_bytes = _BYTES_PER_NODE + _BYTES_PER_OUTPUT * extent.outputs
        return trees_in_memory * nodes_per_tree * node_bytes / 2**20


class Neighbours(LearnerKind):
    """k nearest neighbours on standardised features."""

    REVISION = 0

    kind: str = "knn"
    neighbours: Count = 10

    def build(self, data: Dataset, device: str) -> Learner:
        from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

        by_task = {"classification": KNeighborsClassifier, "regression": KNeighborsRegressor}
        knn = by_task[data.task.name](self.neighbours, algorithm="brute")
        return _learner_on(data, knn, standardise=True)

    def default_label(self) -> str:
        return f"{self.neighbours}-NN"

    def seconds(self, extent: Extent, n: int, test: int) -> float:
        operations_per_pair = 2 * math.prod(extent.shape) + 50  # the distance, and the selection
        return 0.01 + n * test * operations_per_pair / FLOPS


def _learner_on(data: Dataset, estimator: Any, standardise: bool) -> Learner:
    """Put the estimator behind the steps that make a matrix of this data."""
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, StandardScaler

    from .learner import ScikitLearner
    from .preprocess import encoder_for

    steps = []
    if hasattr(data.x, "columns"):
        steps.append(encoder_for(data.x))  # which always standardises
    else:
        if data.x.ndim > 2:
            steps.append(FunctionTransformer(flatten))
        if standardise:
            steps.append(StandardScaler())
    return ScikitLearner(make_pipeline(*steps, estimator) if steps else estimator)


def flatten(x: Any) -> Any:
    """Make each row a vector."""
    return x.reshape(len(x), -1)
