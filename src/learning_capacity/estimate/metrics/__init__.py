"""Metrics turn a model's stored predictions into a number."""

from ...settings import Kinds
from .base import Metric

# Each is "module:NAME" in this folder. A new one also needs its lines in tables/curve_names.py.
METRICS: Kinds[Metric] = Kinds(
    "metric",
    "metric",
    __name__,
    {
        "log_loss": "losses:LOG_LOSS",
        "calibrated_loss": "calibrated:CALIBRATED_LOSS",
        "brier": "classes:BRIER",
        "accuracy": "classes:ACCURACY",
        "error_rate": "classes:ERROR_RATE",
        "balanced_accuracy": "classes:BALANCED_ACCURACY",
        "f1": "classes:F1",
        "recall": "classes:RECALL",
        "precision": "classes:PRECISION",
        "mcc": "classes:MCC",
        "roc_auc": "ranks:ROC_AUC",
        "average_precision": "ranks:AVERAGE_PRECISION",
        "rmse": "residuals:RMSE",
        "mae": "residuals:MAE",
        "mape": "residuals:MAPE",
        "r2": "residuals:R2",
    },
)
