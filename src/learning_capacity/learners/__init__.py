"""Learners train models and return their predictions for held-out rows.

`LEARNERS` lists the kinds of learner that a config can name.
"""

from ..settings import Kinds
from .kind import LearnerKind

LEARNERS: Kinds[type[LearnerKind]] = Kinds(
    "kind",
    "kind",
    __name__,
    {
        "fc": "networks.kinds:FullyConnected",
        "lenet": "networks.kinds:LeNet",
        "allcnn": "networks.kinds:AllCnn",
        "wide_resnet": "networks.kinds:WideResNet",
        "forest": "scikit.kinds:Forest",
        "knn": "scikit.kinds:Neighbours",
        "command": "own_code:Command",
        "model": "user_model:Model",
    },
)
LearnerKind.KINDS = LEARNERS
