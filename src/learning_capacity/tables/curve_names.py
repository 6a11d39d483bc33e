"""What the name of a column in a curve file says about its content.

Names are compared as `column_key`s, and each list has the likeliest first.
"""

import re
from typing import NamedTuple

from .cell_text import name_key

SIZES = (
    *("n", "ntrain", "trainsize", "trainsizes", "trainingsize", "trainingsetsize", "sizetrain"),
    *("trainrows", "trainingrows", "numtrain", "trainsamples", "ntrainsamples", "numtrainsamples"),
    *("nsamples", "numsamples", "samplesize", "nrows", "rows"),
    *("samples", "examples", "nexamples", "datasetsize", "size", "trainsizesabs"),
)
HELD_OUT = (
    *("test", "testing", "heldout", "holdout", "validation", "valid", "val", "eval", "cv"),
    *("crossvalidation", "dev"),
)
TRAINING = ("train", "training", "trn", "tr")
METRICS = {
    "log_loss": ("loss", "logloss", "nll", "crossentropy", "energy", "u", "celoss", "mlogloss"),
    "calibrated_loss": ("calibratedloss", "calibratedlogloss"),
    "brier": ("brier", "brierloss", "brierscoreloss"),
    "accuracy": ("accuracy", "acc", "top1", "top1acc", "top1accuracy", "acc1"),
    "error_rate": (
        *("errorrate", "errrate", "top1error", "top1err", "err1", "classificationerror", "merror"),
        *("misclassification", "misclassificationrate", "misclassificationerror", "zerooneloss"),
        *("error", "err"),
    ),
    "balanced_accuracy": ("balancedaccuracy", "balancedacc", "balacc", "bacc"),
    "f1": ("f1", "f1macro", "macrof1"),
    **{name: (name,) for name in ("recall", "precision", "mcc", "mape")},
    "roc_auc": ("rocauc", "auc", "auroc", "aucroc"),
    "average_precision": ("averageprecision", "ap", "avgprecision", "prauc", "aucpr", "auprc"),
    "rmse": ("rmse", "rootmeansquarederror"),
    "mae": ("mae", "meanabsoluteerror"),
    "r2": ("r2", "r²", "rsquared"),
}
RISING = (
    *("accuracy", "balanced_accuracy", "f1", "recall", "precision", "mcc"),
    *("roc_auc", "average_precision", "r2"),
)
ERROR = "(?:stderr|standarderror|stderror|sem|se)"
SPREAD = "(?:stdev|stddev|std|sd)"

_WORDS = {word: metric for metric, words in METRICS.items() for word in words}
_SPLIT = "|".join((*HELD_OUT, *TRAINING))
_MEAN = "(?:mean|avg|average|best|final)??"
_VALUE = re.compile(
    rf"{_MEAN}({_SPLIT})?{_MEAN}(?:neg|binary|(?:sparse)?categorical)?({'|'.join(_WORDS)}|score)"
    rf"(?:s|es|scores?)?({_SPLIT})?{_MEAN}(?:epoch|nats|pct|percent)?"
)
# Words that give the direction of a metric that is not in METRICS.
_FALLING_WORDS = re.compile(r"loss|err(or)?|[rn]?ms(l?e)|s?map?e|[wc]er|perplexity|ppl|fid|nll")
_RISING_WORDS = re.compile(
    r"acc(uracy)?|auc|f|dice|m?iou|jaccard|bleu|rouge|meteor|precision|recall|sensitivity"
    r"|specificity|map|ndcg|mrr|mcc|kappa|ssim|psnr|spearman|pearson|reward"
)
# Any score, of a known metric or not, such as val_total_loss or trainacc5.
_SOME_SCORE = re.compile("loss|acc|err|score|auc|mse|mae|f1|r2|nll|entropy|perplexity|ppl")
_SETTING_PREFIX = r"(?:params?|parameters|hparams|config|tags)[./:]"
_TRACKER_PREFIX = re.compile(
    rf"^(?:.+ - (?=[^ ]+$))?(?:(?:metrics?|summary|summary_metrics)[./:]|{_SETTING_PREFIX})*", re.I
)
_REPEATS = re.compile(
    r"(random)?(seed|state)|(fold|run|rep|repeat|replicate|trial|split|bootstrap)(id|uuid)?"
    r"|seedid|replicates|repeats|runs|count"
)


class ValueName(NamedTuple):
    metric: str | None  # None for a bare "score"
    word: str
    split: str
    rank: int

    @property
    def is_vague(self) -> bool:
        """Any metric that falls as a model improves may be called a loss or an error."""
        return self.word in ("loss", "error", "err")


def column_key(name: str) -> str:
    """The `name_key` without what a tracker puts in front: "metrics.", "config." or "run-1 - "."""
    key = name_key(name)
    return key if _VALUE.fullmatch(key) else name_key(_TRACKER_PREFIX.sub("", name))


def is_setting(name: str) -> bool:
    return re.match(_SETTING_PREFIX, name, re.IGNORECASE) is not None


def is_repeat(name: str) -> bool:
    """Whether the column numbers the runs of one model."""
    return _REPEATS.fullmatch(column_key(name)) is not None


def parse_name(name: str) -> ValueName | None:
    match = _VALUE.fullmatch(column_key(name))
    if match is None or is_setting(name):
        return None
    word = match[2]
    split = match[1] or match[3] or _split_among_words(name)
    rank = (*HELD_OUT, "", *TRAINING).index(split) * 100 + [*_WORDS, "score"].index(word)
    return ValueName(_WORDS.get(word), word, split, rank)


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).lower())


def _split_among_words(name: str) -> str:
    return next((word for word in _words(name) if word in (*HELD_OUT, *TRAINING)), "")


def split_of(name: str) -> str:
    """The rows on which the column was measured, such as "val", or "" if it does not say."""
    if parsed := parse_name(name):
        return parsed.split
    is_score = _SOME_SCORE.search(column_key(name)) or rises(name) is not None
    return _split_among_words(name) if is_score and not is_setting(name) else ""


def rises(name: str) -> bool | None:
    """Whether higher is better in this column, or None if its name does not say."""
    if (parsed := parse_name(name)) and parsed.metric:
        return parsed.metric in RISING
    words = _words(_TRACKER_PREFIX.sub("", name))
    if any(map(_FALLING_WORDS.fullmatch, words)):  # first, because of dice_loss
        return False
    return True if any(map(_RISING_WORDS.fullmatch, words)) else None


def stem(name: str, affix: str) -> str | None:
    """What `name` is the error or spread of: "" if it does not say, and None if it is neither."""
    match = re.fullmatch(rf"(.*?){affix}|{affix}(.*)", column_key(name))
    if match is None:
        return None
    found = match[1] or match[2] or ""
    return found if not found or parse_name(found) else None


def is_spread(name: str) -> bool:
    return stem(name, f"(?:{ERROR}|{SPREAD})") is not None


def is_measurement(name: str) -> bool:
    """Whether the column holds results, whose repeated values do not make curves."""
    if is_setting(name):
        return False
    is_tracked = re.match("metrics?[./:]", name, re.IGNORECASE) is not None
    is_score = parse_name(name) is not None or rises(name) is not None or split_of(name) != ""
    return is_tracked or is_score or is_spread(name)
