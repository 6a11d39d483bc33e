"""Training code that is no estimator: a plain function, or a command in any language."""

import inspect
import io
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..data.containers import is_arrow_frame
from ..data.dataset import Dataset, codes_by_label
from ..errors import InputError
from ..files import checksum, file_digest
from ..outcome import Outcome, classified, regressed
from ..processes import end_descendants
from ..protocols.cell import Split
from ..settings import Positive
from ..store.fingerprint import describe
from ..store.source_files import Source, source_digest
from .base import SCORES_ONLY, Batches, Learner, Work
from .kind import LearnerKind
from .one_by_one import OneByOne, Task

_LAST_CHARACTERS = 1500  # of a failed command's output
_EXTRAS = {"sample_weight", "groups"}
_PLACES = ("train", "test", "out", "seed")
_CLEAR_MAJORITY = 0.65


def is_fit_predict(thing: Any) -> bool:
    """Whether it is a function that needs (X_train, y_train, X_test, seed)."""
    if isinstance(thing, type) or hasattr(thing, "fit") or hasattr(thing, "named_parameters"):
        return False
    with suppress(TypeError, ValueError):
        extras = _EXTRAS & set(list(inspect.signature(thing).parameters)[4:])
        inspect.signature(thing).bind(1, 2, 3, 4, **dict.fromkeys(extras))
        try:
            inspect.signature(thing).bind()
        except TypeError:
            return True
    return False


class FunctionLearner(OneByOne):
    engine = "function"

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.name = function, getattr(function, "__name__", "the function")
        self._takes = inspect.signature(function).parameters

    def identity(self, data: Dataset) -> Any:
        uses_groups = "groups" in self._takes and data.groups is not None
        groups = checksum(np.asarray(data.groups).tobytes()) if uses_groups else None
        labels = list(map(repr, data.names.tolist()))
        return ["function", describe(self.function), labels, np.ndim(data.given), groups]

    def outcome(self, task: Task) -> Outcome:
        train = task.train
        more: dict[str, Any] = {
            name: None
            for name in _EXTRAS & self._takes.keys()
            if self._takes[name].default is inspect.Parameter.empty
        }
        if train.weights is not None:
            if "sample_weight" not in self._takes:
                raise InputError(
                    f"There are weights. Give the function an argument sample_weight. {SCORES_ONLY}"
                )
            more["sample_weight"] = train.weights
        if "groups" in self._takes and train.groups is not None:
            more["groups"] = train.groups
        seed = task.split.model_seed
        index = task.test.x.index if hasattr(task.test.x, "iloc") else None
        predicted = self.function(train.x, train.given, task.test.x, seed, **more)
        return _as_outcome(task, _aligned(predicted, index))


class CommandLearner(OneByOne):
    """`command` is split as a shell would split it, but no shell runs it."""

    engine = "command"
    _scratch: str | None = None

    def __init__(self, command: str | list[str], timeout: float | None = None) -> None:
        try:
            self.words = shlex.split(command) if isinstance(command, str) else command
        except ValueError as error:
            raise InputError(f"Cannot read the command {command!r}: {error}.") from None
        if absent := [f"{{{p}}}" for p in _PLACES[:3] if f"{{{p}}}" not in " ".join(self.words)]:
            raise InputError(
                f"The command lacks {' and '.join(absent)}. Write it as in "
                "'Rscript fit.R {train} {test} {out} {seed}'. No shell runs it."
            )
        self.timeout, self.folder = timeout, Path.cwd()
        self.name = " ".join(Path(word).name for word in self.words if "{" not in word)[:60]

    def check(self) -> None:
        if shutil.which(self.words[0]) is None:
            raise InputError(
                f"There is no program {self.words[0]!r}. Install it, or give its path."
            )

    def code(self) -> list[str]:
        """Its words, each file that it names, and the modules that a Python script imports."""
        files = (self.folder / word.rpartition("=")[2] for word in self.words if len(word) < 250)
        return [*self.words, *(_content_of(file) for file in files if file.is_file())]

    def identity(self, data: Dataset) -> Any:
        return ["command", self.code(), list(map(str, data.names.tolist())), _target_name(data)]

    def train(self, data: Dataset, splits: Sequence[Split], work: Work) -> Batches:
        # This process owns the copies of the rows, as a worker that is killed cannot remove them.
        with tempfile.TemporaryDirectory(prefix="learning-capacity-") as self._scratch:
            yield from super().train(data, splits, work)

    def outcome(self, task: Task) -> Outcome:
        on_this_machine = self._scratch and Path(self._scratch).is_dir()
        with tempfile.TemporaryDirectory(dir=self._scratch if on_this_machine else None) as folder:
            files = {name: Path(folder, f"{name}.csv") for name in _PLACES[:3]}
            train = _as_table(task.train.x).copy()
            if task.train.weights is not None:
                train.insert(train.shape[1], "sample_weight", task.train.weights, True)
            train.insert(train.shape[1], _target_name(task.train), np.ravel(task.train.given), True)
            train.to_csv(files["train"], index=False)
            _as_table(task.test.x).to_csv(files["test"], index=False)
            values = files | {"seed": task.split.model_seed}
            words = [
                re.sub(r"{(\w+)}", lambda m: str(values.get(m[1], m[0])), w) for w in self.words
            ]
            with Path(folder, "log").open("w+", errors="replace") as log:
                try:
                    self._run_command(words, log)
                    return _as_outcome(task, _read_predictions(files["out"], task))
                except InputError as error:
                    log.seek(0)
                    said = log.read()[-_LAST_CHARACTERS:].strip()
                    end = f"Its output ended:\n{said}" if said else "It printed nothing."
                    raise InputError(f"{error} {end}") from None

    def _run_command(self, words: list[str], log: io.TextIOBase) -> None:
        streams: Any = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        with subprocess.Popen(words, cwd=self.folder, **streams) as process:
            try:
                status = process.wait(self.timeout)
            except subprocess.TimeoutExpired:
                raise InputError(
                    f"It was stopped after the time-out of {self.timeout:g} s."
                ) from None
            finally:
                if process.poll() is None:
                    end_descendants(process.pid)
                    process.kill()
        if status:
            raise InputError(f"It ended with status {status}.")


class Command(LearnerKind):
    """`timeout` is in seconds per model. `gpu` sends its jobs to a cluster's GPU nodes."""

    kind: str = "command"
    command: str | list[str]
    timeout: Positive | None = None
    gpu: bool = False

    def __post_init__(self) -> None:
        CommandLearner(self.command)

    def build(self, data: Dataset, device: str) -> Learner:
        (learner := CommandLearner(self.command, self.timeout)).check()
        return learner

    def learner(self, data: Dataset, device: str = "auto") -> Learner:
        return self.build(data, device)

    @property
    def runs_users_code(self) -> bool:
        return True

    @property
    def uses_torch(self) -> bool:
        return self.gpu

    def default_label(self) -> str:
        return CommandLearner(self.command).name


def _content_of(file: Path) -> str:
    return (
        source_digest(Source((file,), file.parent)) if file.suffix == ".py" else file_digest(file)
    )


def _aligned(predicted: Any, index: pd.Index | None) -> Any:
    """A Series or a frame that carries the labels of the rows is read by those, in any order."""
    if index is None or not isinstance(predicted, pd.Series | pd.DataFrame):
        return predicted
    own = predicted.index
    is_numbered = own.equals(pd.RangeIndex(len(own)))
    if is_numbered or own.equals(index) or len(own) != len(index) or not own.isin(index).all():
        return predicted
    if not (own.is_unique and index.is_unique):
        raise InputError(
            "It gave its rows in another order, and the index of X repeats. Keep the order of "
            "X_test, or call X.reset_index(drop=True) first."
        )
    return predicted.loc[index]


def _target_name(data: Dataset) -> str:
    return str(getattr(data.given, "name", None) or "target")


def _as_table(x: Any) -> pd.DataFrame:
    if isinstance(x, pd.DataFrame):
        return x
    return pd.DataFrame(np.reshape(x, (len(x), -1))).add_prefix("x")


def _read_predictions(path: Path, task: Task) -> Any:
    """A line per row. One more line is a header, and a first column with no name is an index."""
    try:
        table = pd.read_csv(path, header=None, dtype=str, keep_default_na=False)
    except (OSError, ValueError) as error:
        raise InputError(f"It wrote no CSV file to {{out}} ({error}).") from None
    if len(table) != len(task.test) + 1:
        return table.replace(["", "NA"], "nan").to_numpy()
    table = table.set_axis(table.iloc[0], axis=1).iloc[1:].replace(["", "NA"], "nan")
    return table.drop(columns="", errors="ignore")


def _as_outcome(task: Task, predicted: Any) -> Outcome:
    test = task.test
    if hasattr(predicted, "detach"):
        predicted = predicted.detach().cpu()
    if is_arrow_frame(predicted):
        predicted = pa.table(predicted).to_pandas()
    try:
        values = np.asarray(predicted, dtype=float)
    except (TypeError, ValueError) as error:
        wanted = "probabilities, not labels" if test.classes else "numbers"
        raise InputError(f"It must give {wanted} ({error}).") from None
    if not test.classes:
        return regressed(task.split.test, values, test.y)
    codes = np.argsort(test.ranks)
    if test.classes == 2 and values.shape in [(len(test),), (len(test), 1)]:
        codes, values = _both_classes(predicted, values.ravel(), test)
    elif isinstance(predicted, pd.DataFrame):
        codes = _codes_of(list(predicted.columns), test)
    if values.shape != (len(test), len(codes)):
        raise InputError(
            f"It gave the shape {values.shape}, and must give {(len(test), len(codes))}: a "
            "probability for each row and each class of the whole target, in sorted order. A small "
            "training set may lack a class, so it is safer to name each column by its label."
        )
    p = np.zeros((len(test), test.classes))
    p[:, codes] = values
    if (p < 0).any() or (np.abs(p.sum(1) - 1) > 0.02).any():
        raise InputError("It must give probabilities: from 0 up, and with a sum of 1 in each row.")
    lacks_a_class = len(np.unique(task.train.y)) < test.classes and not p.any(0).all()
    with np.errstate(divide="ignore", invalid="ignore"):
        log_p = np.log(p / p.sum(1, keepdims=True))
    return classified(task.split.test, log_p, test.y, len(task.train) * lacks_a_class, test.ranks)


def _both_classes(predicted: Any, p: np.ndarray, test: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """One probability per row is that of the label that heads it, or else of the last label."""
    code, is_named = int(test.ranks.argmax()), False
    with suppress(AttributeError, InputError):
        heads = [predicted.name] if isinstance(predicted, pd.Series) else list(predicted.columns)
        (code,), is_named = _codes_of(heads, test), True
    last = test.names.tolist()[code]
    is_word = isinstance(last, str) and last.lower() not in ("1", "true", "yes")
    if not is_named and is_word and np.mean(test.y == code) > _CLEAR_MAJORITY:
        raise InputError(
            f"It gave one probability for each row, which may be that of {last!r}, the last label, "
            f"or of {test.names.tolist()[1 - code]!r}, the rarer one. Name the column by its label."
        )
    if not is_named and len(np.unique(p)) == 2 and np.isin(p, (0, 1)).all():
        raise InputError(
            "It must give probabilities, not labels. If it is that sure, give a column for each "
            "class."
        )
    return np.array([1 - code, code]), np.column_stack([1 - p, p])


def _codes_of(columns: list[Any], data: Dataset) -> np.ndarray:
    code_of = codes_by_label(data.names)
    if data.names.dtype.kind in "iuf" and not {*columns} <= code_of.keys():
        with suppress(TypeError, ValueError):  # a program may write the label 1 as 1.0 or 01
            columns = list(map(float, columns))
    if not {*columns} <= code_of.keys() or len({*columns}) < len(columns):
        raise InputError(
            f"Its columns are named {columns[:8]}. Name each by one of the labels, such as "
            f"{data.names[:8].tolist()}."
        )
    return np.array([code_of[name] for name in columns])
