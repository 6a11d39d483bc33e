"""The keys of a config, once a scale has been applied.

The keys of each kind of dataset, learner, protocol and analysis are the fields of its own class.
"""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, field
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ValidationError

from ...data.source import Source
from ...errors import InputError, suggest
from ...estimate.metrics import METRICS
from ...learners.kind import LearnerKind
from ...protocols import PROTOCOLS
from ...protocols.base import Protocol
from ...settings import Count, Json, Name, Positive, Rule, Seed, Settings, checked, refuse_unknown
from ...studies.analyses import Analysis, Dynamics, Memorisation, PacBayes, Sgld

_LONGEST_VALUE_SHOWN = 80


def as_list(names: Any) -> Any:
    """Return a single name as a list of one. A config may give either."""
    return [names] if isinstance(names, str) else names


def _known_protocol(name: str) -> str:
    PROTOCOLS[name]  # refuses an unknown name
    return name


def _known_metric(name: str) -> str:
    METRICS[name]  # refuses an unknown name
    return name


_Names = Annotated[list[Name], Rule(min_length=1, max_length=1000), BeforeValidator(as_list)]
_ProtocolName = Annotated[str, Rule(_known_protocol)]
_ProtocolNames = Annotated[list[_ProtocolName], Rule(min_length=1), BeforeValidator(as_list)]
_Folder = Annotated[str, Rule(pattern=r"^[^{}\x00]+$")]  # Snakemake reads braces as wildcards


class Experiment(Settings):
    """Every listed learner on every listed dataset. `override` changes the learners' settings.

    In the config, a protocol's settings stand under its name. Here they are gathered in `options`.
    """

    dataset: _Names
    learner: _Names
    override: Json = field(default_factory=dict)
    protocols: _ProtocolNames | None = None
    options: dict[str, Protocol]
    noise_std: Positive | None = None
    metric: Annotated[str, Rule(_known_metric)] | None = None
    goal: float | None = None
    threshold: Positive | None = None
    pos_label: str | int | float | bool | None = None
    probability_floor: bool = True
    calibration: bool = False
    estimate_paper_protocol: bool = False

    def __post_init__(self) -> None:
        if self.goal is not None:
            if self.metric is None:
                raise InputError("a goal needs a metric. Add one.")
            METRICS[self.metric].checked_goal(self.goal)
        if self.threshold is not None:
            METRICS[self.metric or "log_loss"].checked_threshold(self.threshold)

    @classmethod
    def from_entry(cls, entry: Json) -> Json:
        """Gather each protocol's settings from under its own name into `options`."""
        plain_keys = [key for key in cls.field_names() if key != "options"]
        refuse_unknown(entry, [*plain_keys, *PROTOCOLS])
        options = {}
        for protocol in PROTOCOLS:
            settings = entry.get(protocol, {})
            if isinstance(settings, dict):  # anything else is refused when it is validated
                if "name" in settings:
                    raise InputError(f"unknown key 'name' under {protocol}. Remove it.")
                settings = settings | {"name": protocol}
            options[protocol] = settings
        arguments = {key: entry[key] for key in plain_keys if key in entry}
        return arguments | {"options": options}


class Slurm(Settings):
    """The cluster's settings. With no `gpu_partition`, networks train on CPU nodes."""

    account: str | None = None
    cpu_partition: str | None = None
    gpu_partition: str | None = None
    gpu_model: str | None = None
    cpus: Count = 4
    max_minutes: Annotated[int, Rule(gt=0)] = 720
    max_mem_mb: Annotated[int, Rule(gt=0)] = 64_000


class Config(Settings):
    """A whole config. docs/reference/configuration.md explains the keys."""

    scale: Name
    targets: list[str]
    seed: Seed = 0
    device: Literal["auto", "cpu", "cuda"] = "auto"
    data_dir: str | None = None
    download: bool = True
    results_dir: _Folder = "results"
    record: _Folder | None = None
    costly_seconds: Annotated[float, Rule(ge=0)] = 10
    slurm: Slurm = Slurm()
    datasets: dict[Name, Source]
    learners: dict[Name, LearnerKind]
    experiments: dict[Name, Experiment]
    pac_bayes: dict[Name, PacBayes] = field(default_factory=dict)
    sgld: dict[Name, Sgld] = field(default_factory=dict)
    memorisation: dict[Name, Memorisation] = field(default_factory=dict)
    dynamics: Dynamics
    # No key of the config: the experiments that the user's file declares.
    user_experiments: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for name, experiment in self.experiments.items():
            self._check_references(f"experiments.{name}", experiment)
        for section, name, analysis in self.analyses():
            self._check_references(f"{section}.{name}", analysis)
        for name, experiment in self.experiments.items():
            for learner in experiment.learner:
                try:
                    self.learner(learner, name)
                except ValidationError as error:
                    raise InputError(f"experiments.{name}.override: {explain(error)}") from None

    @classmethod
    def from_entry(cls, entry: Json) -> Json:
        keys = [key for key in cls.field_names() if key != "user_experiments"]
        return refuse_unknown(entry, keys)

    def learner(self, name: str, experiment: str | None = None) -> LearnerKind:
        """Return a learner's settings, with that experiment's `override` applied."""
        entry = asdict(self.learners[name])
        if experiment in self.experiments:
            entry |= self.experiments[experiment].override
        return checked(LearnerKind, entry)  # type: ignore[type-abstract]

    def analyses(self) -> Iterator[tuple[str, str, Analysis]]:
        """Yield the section, the name and the settings of each analysis."""
        sections: dict[str, Mapping[str, Analysis]] = {
            "sgld": self.sgld,
            "pac_bayes": self.pac_bayes,
            "memorisation": self.memorisation,
            "dynamics": vars(self.dynamics),
        }
        for section, entries in sections.items():
            for name, analysis in entries.items():
                yield section, name, analysis

    def _check_references(self, location: str, entry: Experiment | Analysis) -> None:
        """Refuse an entry that names a dataset or a learner which the config does not define."""
        for key, defined in (("dataset", self.datasets), ("learner", self.learners)):
            for name in as_list(getattr(entry, key, [])):
                if name not in defined:
                    raise InputError(
                        f"{location}.{key}: there is no {key} {name!r}. {suggest(name, defined)}"
                    )


def explain(error: ValidationError) -> str:
    """Return one line about the first fault in a config: where it is, and what to do."""
    fault: Any = error.errors()[0]
    keys = [str(key) for key in fault["loc"]]  # such as experiments, NAME, options, halving
    if keys[:1] == ["experiments"] and keys[2:3] == ["options"]:
        del keys[2]  # the user wrote the protocol's name without it
    is_folder = keys in (["results_dir"], ["record"])

    if fault["type"] == "value_error":  # one of our own messages
        message = fault["msg"].removeprefix("Value error, ").replace("There is no", "there is no")
    elif fault["type"] == "missing":
        message = "this key is missing. Add it."
    elif fault["type"] == "string_pattern_mismatch" and not is_folder:
        message = f"{fault['input']!r} is not a name. Use letters, digits and . _ - only."
    else:
        message = f"{fault['msg']}, not {repr(fault['input'])[:_LONGEST_VALUE_SHOWN]}."
    if not keys:
        return message
    return f"{'.'.join(keys)}: {message}"
