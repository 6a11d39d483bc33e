"""What the name of a column in a curve file says about its content.

Names are compared as `column_key`s: in lower case, without spaces and punctuation. Each list of
names starts with the likeliest.
"""

import re
from typing import NamedTuple

from .cell_text import name_key

SIZE_KEYS = (
    *("n", "ntrain", "trainsize", "trainsizes", "trainingsize", "trainingsetsize", "sizetrain"),
    *("trainrows", "trainingrows", "numtrain", "trainsamples", "ntrainsamples", "numtrainsamples"),
    *("nsamples", "numsamples", "samplesize", "nrows", "rows"),
    *("samples", "examples", "nexamples", "datasetsize", "size", "trainsizesabs"),
    *("tokens", "ntokens", "numtokens", "traintokens", "trainingtokens", "tokensseen"),
)
HELD_OUT_SPLITS = (
    *("test", "testing", "heldout", "holdout", "validation", "valid", "val", "eval", "cv"),
    *("crossvalidation", "dev"),
)
TRAINING_SPLITS = ("train", "training", "trn", "tr")
# A bare "error" may be an error rate, another error such as the RMSE, or an error bar.
BARE_ERROR_KEYS = ("error", "err")
# For each built-in metric, the names that its column may have.
METRIC_KEYS = {
    "log_loss": ("loss", "logloss", "nll", "crossentropy", "energy", "u", "celoss", "mlogloss"),
    "calibrated_loss": ("calibratedloss", "calibratedlogloss"),
    "brier": ("brier", "brierloss", "brierscoreloss"),
    "accuracy": ("accuracy", "acc", "top1", "top1acc", "top1accuracy", "acc1"),
    "error_rate": (
        *("errorrate", "errrate", "top1error", "top1err", "err1", "classificationerror", "merror"),
        *("misclassification", "misclassificationrate", "misclassificationerror", "zerooneloss"),
        *BARE_ERROR_KEYS,
    ),
    "balanced_accuracy": ("balancedaccuracy", "balancedacc", "balacc", "bacc"),
    "f1": ("f1", "f1macro", "macrof1"),
    "recall": ("recall",),
    "precision": ("precision",),
    "mcc": ("mcc",),
    "mape": ("mape",),
    "roc_auc": ("rocauc", "auc", "auroc", "aucroc"),
    "average_precision": ("averageprecision", "ap", "avgprecision", "prauc", "aucpr", "auprc"),
    "rmse": ("rmse", "rootmeansquarederror"),
    "mae": ("mae", "meanabsoluteerror"),
    "r2": ("r2", "r²", "rsquared"),
}
# The metrics for which higher is better, and whose best value is 1.
RISING_METRICS = {
    *("accuracy", "balanced_accuracy", "f1", "recall", "precision", "mcc"),
    *("roc_auc", "average_precision", "r2"),
}
# Patterns that stand before or after a metric's name, as in val_loss_se.
STANDARD_ERROR = "(?:stderr|standarderror|stderror|sem|se)"
STANDARD_DEVIATION = "(?:stdev|stddev|std|sd)"

_METRIC_OF_KEY = {key: metric for metric, keys in METRIC_KEYS.items() for key in keys}
_SPLITS = (*HELD_OUT_SPLITS, *TRAINING_SPLITS)
_AGGREGATE = "(?:mean|avg|average|best|final)??"
# Such as "bestvalloss", "meantestscore" or "lossvalidation".
_METRIC_NAME = re.compile(
    rf"{_AGGREGATE}(?P<split_before>{'|'.join(_SPLITS)})?{_AGGREGATE}"
    r"(?:neg|binary|(?:sparse)?categorical)?"
    rf"(?P<word>{'|'.join(_METRIC_OF_KEY)}|score)(?:s|es|scores?)?"
    rf"(?P<split_after>{'|'.join(_SPLITS)})?{_AGGREGATE}"
    r"(?:epoch|nats|pct|percent)?"
)
# Words that give the direction of a metric that is not in METRIC_KEYS.
_FALLING_WORDS = re.compile(r"loss|err(or)?|[rn]?ms(l?e)|s?map?e|[wc]er|perplexity|ppl|fid|nll")
_RISING_WORDS = re.compile(
    r"acc(uracy)?|auc|f|dice|m?iou|jaccard|bleu|rouge|meteor|precision|recall|sensitivity"
    r"|specificity|map|ndcg|mrr|mcc|kappa|ssim|psnr|spearman|pearson|reward"
)
# Part of the name of any score, of a known metric or not, such as val_total_loss or trainacc5.
_ANY_SCORE = re.compile("loss|acc|err|score|auc|mse|mae|f1|r2|nll|entropy|perplexity|ppl")
# What experiment trackers, such as MLflow and Weights & Biases, put before a name.
_SETTING_PREFIX = r"(?:params?|parameters|hparams|config|tags)[./:]"
_RESULT_PREFIX = r"(?:metrics?|summary|summary_metrics)[./:]"
_RUN_PREFIX = r".+ - (?=[^ ]+$)"
_TRACKER_PREFIX = re.compile(
    rf"^(?:{_RUN_PREFIX})?(?:{_RESULT_PREFIX}|{_SETTING_PREFIX})*", re.IGNORECASE
)
_REPEAT_KEYS = re.compile(
    r"(random)?(seed|state)|(fold|run|rep|repeat|replicate|trial|split|bootstrap)(id|uuid)?"
    r"|seedid|replicates|repeats|runs|count"
)


class MetricName(NamedTuple):
    """A parsed name. For "val_acc", the metric is "accuracy", the word "acc", the split "val"."""

    metric: str | None  # None for a bare "score"
    word: str
    split: str  # "" if the name gives none

    @property
    def is_vague(self) -> bool:
        """Whether it says just "loss" or "error", as any metric may for which lower is better."""
        return self.word == "loss" or self.word in BARE_ERROR_KEYS

    @property
    def preference(self) -> tuple[int, int]:
        """A sort key that puts the likeliest column of held-out values first."""
        splits = (*HELD_OUT_SPLITS, "", *TRAINING_SPLITS)
        words = (*_METRIC_OF_KEY, "score")
        return splits.index(self.split), words.index(self.word)


def column_key(name: str) -> str:
    """Return the `name_key` without a tracker's prefix: "metrics.", "config." or "run-1 - "."""
    key = name_key(name)
    if _METRIC_NAME.fullmatch(key):
        return key
    return name_key(_TRACKER_PREFIX.sub("", name))


def is_setting(name: str) -> bool:
    """Whether a tracker's prefix marks the column as a hyperparameter."""
    return re.match(_SETTING_PREFIX, name, re.IGNORECASE) is not None


def is_repeat(name: str) -> bool:
    """Whether the column numbers the runs of one model, as a seed or a fold does."""
    return _REPEAT_KEYS.fullmatch(column_key(name)) is not None


def parse_name(name: str) -> MetricName | None:
    """Return the metric and the split that a name gives, or None if it names no known metric."""
    match = _METRIC_NAME.fullmatch(column_key(name))
    if match is None or is_setting(name):
        return None
    split = match["split_before"] or match["split_after"] or _split_among_words(name)
    return MetricName(_METRIC_OF_KEY.get(match["word"]), match["word"], split)


def _words(name: str) -> list[str]:
    """Split a name in snake_case or camelCase into lower-case words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name)
    return re.findall(r"[a-z]+", spaced.lower())


def _split_among_words(name: str) -> str:
    return next((word for word in _words(name) if word in _SPLITS), "")


def split_of(name: str) -> str:
    """Return the split on which a score was measured, such as "val", or "" if none is named."""
    parsed = parse_name(name)
    if parsed:
        return parsed.split
    is_score = _ANY_SCORE.search(column_key(name)) or higher_is_better(name) is not None
    if is_score and not is_setting(name):
        return _split_among_words(name)
    return ""


def higher_is_better(name: str) -> bool | None:
    """Whether higher is better in this column, or None if its name does not say."""
    parsed = parse_name(name)
    if parsed and parsed.metric:
        return parsed.metric in RISING_METRICS
    words = _words(_TRACKER_PREFIX.sub("", name))
    if any(map(_FALLING_WORDS.fullmatch, words)):  # first, because of dice_loss
        return False
    if any(map(_RISING_WORDS.fullmatch, words)):
        return True
    return None


def without_affix(name: str, affix: str) -> str | None:
    """Return the metric's name that is left without an affix such as `STANDARD_ERROR`.

    That is "valloss" for "val_loss_se", and "" for a bare "se". It is None if the name lacks the
    affix, or if the rest names no metric.
    """
    match = re.fullmatch(rf"(.*?){affix}|{affix}(.*)", column_key(name))
    if match is None:
        return None
    rest = match[1] or match[2] or ""
    if rest and not parse_name(rest):
        return None
    return rest


def is_spread(name: str) -> bool:
    """Whether the column holds a standard error or a standard deviation."""
    return without_affix(name, f"(?:{STANDARD_ERROR}|{STANDARD_DEVIATION})") is not None


def is_measurement(name: str) -> bool:
    """Whether the column holds results of training, as opposed to its settings."""
    if is_setting(name):
        return False
    is_tracked_metric = re.match("metrics?[./:]", name, re.IGNORECASE) is not None
    is_score = parse_name(name) is not None or higher_is_better(name) is not None
    return is_tracked_metric or is_score or split_of(name) != "" or is_spread(name)
