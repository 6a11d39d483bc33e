"""Which columns of a curve file hold the sizes, the held-out values and their errors.

Names are compared as `name_key`s, and each list has the likeliest first.
"""

import re
from typing import NamedTuple

from ..errors import InputError, suggest
from .cell_text import find_column, name_key, quoted

SIZES = (
    *("n", "ntrain", "trainsize", "trainsizes", "trainingsize", "trainingsetsize", "sizetrain"),
    *("trainrows", "trainingrows", "nsamples", "numsamples", "samplesize", "nrows", "rows"),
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
    "balanced_accuracy": ("balancedaccuracy", "balancedacc", "balacc", "bacc"),
    "f1": ("f1", "f1macro", "macrof1"),
    "roc_auc": ("rocauc", "auc", "auroc", "aucroc"),
    "average_precision": ("averageprecision", "ap", "avgprecision", "prauc", "aucpr", "auprc"),
    "rmse": ("rmse", "rootmeansquarederror"),
    "mae": ("mae", "meanabsoluteerror"),
    "r2": ("r2", "r²", "rsquared"),
}
_WORDS = {word: metric for metric, words in METRICS.items() for word in words}
_SPLIT = "|".join((*HELD_OUT, *TRAINING))
_MEAN = "(?:mean|avg|average|best|final)??"
_VALUE = re.compile(
    rf"{_MEAN}({_SPLIT})?{_MEAN}(?:neg|binary|(?:sparse)?categorical)?({'|'.join(_WORDS)}|score)"
    rf"(?:s|es|scores?)?({_SPLIT})?{_MEAN}(?:epoch|nats|pct|percent)?"
)
# Any score, of a known metric or not, such as val_total_loss or train_error.
_SOME_SCORE = re.compile("loss|acc|err|score|auc|mse|mae|f1|r2|nll|entropy|perplexity|ppl")
_ERROR = "(?:stderr|standarderror|stderror|sem|se)"
_SPREAD = "(?:stdev|stddev|std|sd)"


class _Name(NamedTuple):
    metric: str | None  # None for a bare "score"
    split: str
    rank: int


def _parse(name: str) -> _Name | None:
    if not (match := _VALUE.fullmatch(name_key(name))):
        return None
    split, word = match[1] or match[3] or "", match[2]
    rank = (*HELD_OUT, "", *TRAINING).index(split) * 100 + [*_WORDS, "score"].index(word)
    return _Name(_WORDS.get(word), split, rank)


def _split(name: str) -> str:
    if parsed := _parse(name):
        return parsed.split
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    splits = [word for word in words if word in (*HELD_OUT, *TRAINING)]
    return splits[0] if splits and _SOME_SCORE.search(name_key(name)) else ""


def _stem(name: str, affix: str) -> str | None:
    """What `name` is the error or spread of: "" if it does not say, and None if it is neither."""
    match = re.fullmatch(rf"(.*?){affix}|{affix}(.*)", name_key(name))
    stem = match and (match[1] or match[2] or "")
    return stem if not stem or _parse(stem) else None


def is_measurement(name: str) -> bool:
    """Whether the column holds results, whose repeated values do not make curves."""
    return bool(_parse(name) or _split(name)) or _stem(name, f"(?:{_ERROR}|{_SPREAD})") is not None


def size_column(names: list[str], given: str | None, warnings: list[str]) -> str:
    if given is not None:
        return find_column(given, names, "--n column")
    found = [name for key in SIZES for name in names if name_key(name) == key]
    if not found:
        raise _missing("n", "training sizes", "--n", names)
    if name_key(found[0]) != "n" and found[1:]:
        warnings.append(f"{found[0]!r} was read as n, not {quoted(found[1:])}. --n chooses.")
    return found[0]


def value_column(
    names: list[str], given: str | None, metric: str | None, warnings: list[str]
) -> tuple[str, str]:
    """The column of held-out values, and their metric."""
    if given is not None:
        value = find_column(given, names, "--value column")
        named = parsed.metric if (parsed := _parse(value)) else None
        if _split(value) in TRAINING:
            warnings.append(f"{value!r} seems to be measured on training rows, not held-out ones.")
        if not (metric or named):
            warnings.append(f"{value!r} was taken to be a log loss. If it is not, pass --metric.")
        elif metric and named not in (metric, None, "log_loss"):
            warnings.append(f"{value!r} was read as {metric}, though its name says {named}.")
        return value, metric or named or "log_loss"

    known = {name: parsed for name in names if (parsed := _parse(name))}
    found = sorted(known, key=lambda name: known[name].rank)
    wanted = (metric, None) if metric else METRICS
    found = [c for c in found if known[c].metric in wanted and known[c].split not in TRAINING]
    found = [name for name in found if known[name].metric] or found
    # Keras and others mark what is held out, and leave the training columns unmarked.
    marked = [name for name in names if _split(name) in HELD_OUT]
    trained = {parsed.metric for parsed in known.values() if parsed.split in TRAINING}
    doubtful = [c for c in found if marked and c not in marked and known[c].metric not in trained]
    sure = [name for name in found if name not in doubtful]
    if doubtful:
        doubt = f"may be measured on training rows, since {marked[0]!r} is marked as held out"
        if not sure and metric in (None, "log_loss"):
            raise InputError(f"{doubtful[0]!r} {doubt}. Name the held-out column with --value.")
        if not sure:
            warnings.append(f"{doubtful[0]!r} {doubt}. If it is, the result is too hopeful.")
    usable = sure or doubtful
    if not usable:
        loss = metric in (None, "log_loss")
        meaning = "losses (for another metric, pass --metric)" if loss else "values"
        raise _missing("loss" if loss else str(metric), f"held-out {meaning}", "--value", names)
    metrics = {str(known[name].metric) for name in usable}
    if metric is None and "log_loss" not in metrics and len(metrics) > 1:
        raise InputError(f"The curve has several metrics: {quoted(usable)}. Choose with --metric.")
    metric = metric or ("log_loss" if "log_loss" in metrics else metrics.pop())
    value = next(name for name in usable if known[name].metric in (metric, None))
    if passed := [c for c in found if c != value and known[c].metric in (metric, "log_loss")]:
        role = "loss" if metric == "log_loss" else metric
        warnings.append(f"{value!r} was read as {role}, not {quoted(passed)}. --value chooses.")
    return value, metric


def _missing(role: str, meaning: str, option: str, names: list[str]) -> InputError:
    nearest = suggest(role, [name for name in names if _split(name) not in TRAINING])
    return InputError(
        f"The curve has no column {role!r}; it has {quoted(names, 12)}. "
        f"{nearest + ' ' if nearest.startswith('Did') else ''}"
        f"Use {option} to name the column of {meaning}."
    )


def error_column(names: list[str], value: str, metric: str, warnings: list[str]) -> str | None:
    """The standard error of `value`, and never that of another column."""
    rivals = [parsed for name in names if name != value and (parsed := _parse(name))]

    def belongs(stem: str | None) -> bool:
        if stem == "":  # among several metrics, a bare `stderr` goes with the loss
            held_out = {rival.metric for rival in rivals if rival.split not in TRAINING}
            return metric == "log_loss" or held_out <= {metric}
        own, of = _parse(value), _parse(stem or "")
        if not own or not of or own.metric != of.metric or of.split in TRAINING:
            return False
        return own.split == of.split or (of not in rivals and not (own.split and of.split))

    def matching(affix: str) -> list[str]:
        key = re.escape(name_key(value))
        exact = [c for c in names if re.fullmatch(f"{key}{affix}|{affix}{key}", name_key(c))]
        alike = [name for name in names if name != value and belongs(_stem(name, affix))]
        return exact + sorted(alike, key=lambda name: not _stem(name, affix))

    if errors := matching(_ERROR):
        return errors[0]
    if spreads := matching(_SPREAD):
        warnings.append(
            f"{spreads[0]!r} was not used: a standard deviation is not a standard error. Divide it "
            "by the square root of the number of runs, and name it 'stderr'."
        )
    elif bare := [name for name in names if _stem(name, _ERROR) == ""]:
        warnings.append(
            f"{bare[0]!r} was not used: it may belong to another metric. To use it, name it "
            f"{value + '_stderr'!r}."
        )
    return None
