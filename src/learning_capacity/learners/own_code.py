"""Learners for training code that is not an estimator: a function, or a program in any language."""

import inspect
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..errors import InputError
from ..files import checksum, file_digest
from ..outcome import Outcome
from ..processes import end_descendants
from ..protocols.cell import Split
from ..settings import Positive
from ..store.fingerprint import describe
from ..store.source_files import Source, source_digest
from .base import SCORES_ONLY, Batches, Learner, Work
from .command_files import feature_table, read_predictions, target_name, training_table
from .kind import LearnerKind
from .one_by_one import Job, OneByOne
from .own_output import as_outcome

_REQUIRED_ARGUMENTS = ("X_train", "y_train", "X_test", "seed")
_OPTIONAL_ARGUMENTS = {"sample_weight", "groups"}
_FILE_PLACEHOLDERS = ("train", "test", "out")
_SHOWN_OUTPUT = 1500  # characters from the end of a failed program's output
_LONGEST_NAME = 60
_LONGEST_PATH = 250  # a longer word is inline code, and the system would refuse it as a path


def is_fit_predict(candidate: Any) -> bool:
    """Whether it is a function of (X_train, y_train, X_test, seed), and not a factory."""
    is_model = hasattr(candidate, "fit") or hasattr(candidate, "named_parameters")
    if is_model or isinstance(candidate, type):
        return False
    try:
        signature = inspect.signature(candidate)
    except (TypeError, ValueError):
        return False
    further_names = list(signature.parameters)[len(_REQUIRED_ARGUMENTS) :]
    optional = dict.fromkeys(_OPTIONAL_ARGUMENTS.intersection(further_names))
    return _accepts(signature, *_REQUIRED_ARGUMENTS, **optional) and not _accepts(signature)


def _accepts(signature: inspect.Signature, *arguments: Any, **keywords: Any) -> bool:
    try:
        signature.bind(*arguments, **keywords)
    except TypeError:
        return False
    return True


class FunctionLearner(OneByOne):
    """Calls `function(X_train, y_train, X_test, seed)`, which returns the predictions."""

    engine = "function"

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.name = getattr(function, "__name__", "the function")
        self._parameters = inspect.signature(function).parameters

    def identity(self, data: Dataset) -> Any:
        groups = None
        if "groups" in self._parameters and data.groups is not None:
            groups = checksum(np.asarray(data.groups).tobytes())
        labels = [repr(label) for label in data.names.tolist()]
        return ["function", describe(self.function), labels, np.ndim(data.given), groups]

    def outcome(self, job: Job) -> Outcome:
        train = job.train
        keywords = self._optional_arguments(train)
        index = job.test.x.index if hasattr(job.test.x, "iloc") else None
        predicted = self.function(
            train.x, train.given, job.test.x, job.split.model_seed, **keywords
        )
        return as_outcome(job, _in_order_of(index, predicted))

    def _optional_arguments(self, train: Dataset) -> dict[str, Any]:
        """Return the weights and the groups, as far as the function takes them."""
        if train.weights is not None and "sample_weight" not in self._parameters:
            raise InputError(
                f"There are weights. Give the function an argument sample_weight. {SCORES_ONLY}"
            )
        arguments = {}
        for name, value in {"sample_weight": train.weights, "groups": train.groups}.items():
            if name not in self._parameters:
                continue
            is_required = self._parameters[name].default is inspect.Parameter.empty
            if value is not None or is_required:
                arguments[name] = value
        return arguments


def _in_order_of(index: pd.Index | None, predicted: Any) -> Any:
    """Put a Series or a frame into the order of the held-out rows, if it has their index."""
    if index is None or not isinstance(predicted, pd.Series | pd.DataFrame):
        return predicted
    has_default_index = predicted.index.equals(pd.RangeIndex(len(predicted)))
    if has_default_index or predicted.index.equals(index):
        return predicted
    has_same_labels = len(predicted) == len(index) and predicted.index.isin(index).all()
    if not has_same_labels:
        return predicted
    if not (predicted.index.is_unique and index.is_unique):
        raise InputError(
            "It gave its rows in another order, and the index of X repeats. Keep the order of "
            "X_test, or call X.reset_index(drop=True) first."
        )
    return predicted.loc[index]


def split_command(command: str, platform: str = sys.platform) -> list[str]:
    """Split a command into words as a shell does. On Windows, a backslash is part of a path."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    if platform == "win32":
        lexer.escape = ""
    try:
        return list(lexer)
    except ValueError as error:
        raise InputError(f"Cannot read the command {command!r}: {error}.") from None


class CommandLearner(OneByOne):
    """Runs a program that reads the CSV files {train} and {test}, and writes predictions to {out}.

    No shell runs it. `timeout` is in seconds per model.
    """

    engine = "command"
    _scratch: str | None = None

    def __init__(self, command: str | list[str], timeout: float | None = None) -> None:
        self.words = split_command(command) if isinstance(command, str) else command
        placeholders = ["{" + name + "}" for name in _FILE_PLACEHOLDERS]
        missing = [text for text in placeholders if text not in " ".join(self.words)]
        if missing:
            raise InputError(
                f"The command lacks {' and '.join(missing)}. Write it as in "
                "'Rscript fit.R {train} {test} {out} {seed}'. No shell runs it."
            )
        self.timeout = timeout
        self.folder = Path.cwd()
        fixed_words = [Path(word).name for word in self.words if "{" not in word]
        self.name = " ".join(fixed_words)[:_LONGEST_NAME]

    def check(self) -> None:
        """Refuse a program that is not installed."""
        program = self.words[0]
        if shutil.which(program) is None:
            raise InputError(f"There is no program {program!r}. Install it, or give its path.")

    def code(self) -> list[str]:
        """Return the command's words, and a digest of each file that they name."""
        digests = []
        for word in self.words:
            path = self.folder / word.rpartition("=")[2]  # also in --config=path
            if len(word) < _LONGEST_PATH and path.is_file():
                digests.append(_digest_of(path))
        return [*self.words, *digests]

    def identity(self, data: Dataset) -> Any:
        labels = [str(label) for label in data.names.tolist()]
        return ["command", self.code(), labels, target_name(data)]

    def train(self, data: Dataset, splits: Sequence[Split], work: Work) -> Batches:
        # This process owns the folder for the files, as a worker that is killed cannot remove them.
        with tempfile.TemporaryDirectory(prefix="learning-capacity-") as self._scratch:
            yield from super().train(data, splits, work)

    def outcome(self, job: Job) -> Outcome:
        is_on_this_machine = self._scratch is not None and Path(self._scratch).is_dir()
        parent = self._scratch if is_on_this_machine else None
        with tempfile.TemporaryDirectory(dir=parent) as folder:
            files = {name: Path(folder, f"{name}.csv") for name in _FILE_PLACEHOLDERS}
            training_table(job.train).to_csv(files["train"], index=False)
            feature_table(job.test.x).to_csv(files["test"], index=False)
            values = files | {"seed": job.split.model_seed}
            words = [_fill_placeholders(word, values) for word in self.words]
            with Path(folder, "log").open("w+", errors="replace") as log:
                try:
                    self._run_program(words, log)
                    return as_outcome(job, read_predictions(files["out"], len(job.test)))
                except InputError as error:
                    raise InputError(f"{error} {_end_of_output(log)}") from None

    def _run_program(self, words: list[str], log: IO[str]) -> None:
        """Run the program to its end. If it is stopped, end its child processes too."""
        with subprocess.Popen(
            words, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        ) as process:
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
    """A program in a config. `timeout` is in seconds per model, and `gpu` asks for a GPU node."""

    kind: str = "command"
    command: str | list[str]
    timeout: Positive | None = None
    gpu: bool = False

    def __post_init__(self) -> None:
        CommandLearner(self.command)  # refuses a malformed command

    def build(self, data: Dataset, device: str) -> Learner:
        learner = CommandLearner(self.command, self.timeout)
        learner.check()
        return learner

    def learner(self, data: Dataset, device: str = "auto") -> Learner:
        """Return the learner, which the store knows by the program and not by these settings."""
        return self.build(data, device)

    @property
    def runs_users_code(self) -> bool:
        return True

    @property
    def uses_torch(self) -> bool:
        return self.gpu

    def default_label(self) -> str:
        return CommandLearner(self.command).name


def _digest_of(path: Path) -> str:
    """Hash a file. For a Python script, the local modules that it imports count too."""
    if path.suffix == ".py":
        return source_digest(Source((path,), path.parent))
    return file_digest(path)


def _fill_placeholders(word: str, values: dict[str, Any]) -> str:
    """Replace each {name} that has a value, and leave any other braces as they are."""
    return re.sub(r"{(\w+)}", lambda match: str(values.get(match[1], match[0])), word)


def _end_of_output(log: IO[str]) -> str:
    log.seek(0)
    output = log.read()[-_SHOWN_OUTPUT:].strip()
    return f"Its output ended:\n{output}" if output else "It printed nothing."
