"""The keys of a config, once a scale has been applied. Each seam adds the keys of its own kinds."""

from collections.abc import Iterator
from dataclasses import asdict, field
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ValidationError

from ...data.source import Source
from ...errors import InputError, suggest
from ...estimate.advice.decision import checked_threshold
from ...estimate.metric_curve import checked_goal
from ...estimate.metrics import METRICS
from ...learners.kind import LearnerKind
from ...protocols import PROTOCOLS
from ...protocols.base import Protocol
from ...settings import Count, Json, Name, Positive, Rule, Seed, Settings, checked, refuse_unknown
from ...studies.analyses import Analysis, Dynamics, Memorisation, PacBayes, Sgld

_ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Names = Annotated[list[Name], Rule(min_length=1, max_length=1000), _ONE_OR_MORE]
_ProtocolName = Annotated[str, Rule(lambda name: PROTOCOLS[name] and name)]


class Experiment(Settings):
    """Every listed learner on every listed data set. `override` changes the learners' settings.

    A protocol's settings stand under its name, and are gathered in `options`.
    """

    dataset: Names
    learner: Names
    override: Json = field(default_factory=dict)
    protocols: Annotated[list[_ProtocolName], Rule(min_length=1), _ONE_OR_MORE] | None = None
    options: dict[str, Protocol]
    noise_std: Positive | None = None
    metric: Annotated[str, Rule(lambda name: METRICS[name] and name)] | None = None
    goal: float | None = None
    threshold: Positive | None = None
    pos_label: str | int | float | bool | None = None
    probability_floor: bool = True
    calibration: bool = False

    def __post_init__(self) -> None:
        if self.goal is not None:
            if self.metric is None:
                raise InputError("a goal needs a metric. Add one.")
            checked_goal(METRICS[self.metric], self.goal)
        checked_threshold(METRICS[self.metric or "log_loss"], self.threshold)

    @classmethod
    def from_entry(cls, entry: Json) -> Json:
        own = [key for key in cls.field_names() if key != "options"]
        refuse_unknown(entry, [*own, *PROTOCOLS])
        options = {name: entry.get(name, {}) for name in PROTOCOLS}
        for name, given in options.items():
            if isinstance(given, dict):
                if "name" in given:
                    raise InputError(f"unknown key 'name' under {name}. Remove it.")
                options[name] = given | {"name": name}
        return {key: entry[key] for key in own if key in entry} | {"options": options}


class Slurm(Settings):
    """The site's settings. With no `gpu_partition`, networks train on CPU nodes."""

    account: str | None = None
    cpu_partition: str | None = None
    gpu_partition: str | None = None
    gpu_model: str | None = None
    cpus: Count = 4
    max_minutes: Annotated[int, Rule(gt=0)] = 720
    max_mem_mb: Annotated[int, Rule(gt=0)] = 64_000


class Config(Settings):
    scale: Name
    targets: list[str]
    seed: Seed = 0
    device: Literal["auto", "cpu", "cuda"] = "auto"
    data_dir: str | None = None
    download: bool = True
    results_dir: Annotated[str, Rule(pattern=r"^[^{}\x00]+$")] = "results"
    record: Annotated[str, Rule(pattern=r"^[^{}\x00]+$")] | None = None
    slurm: Slurm = Slurm()
    datasets: dict[Name, Source]
    learners: dict[Name, LearnerKind]
    experiments: dict[Name, Experiment]
    pac_bayes: dict[Name, PacBayes] = field(default_factory=dict)
    sgld: dict[Name, Sgld] = field(default_factory=dict)
    memorisation: dict[Name, Memorisation] = field(default_factory=dict)
    dynamics: Dynamics

    def learner(self, name: str, experiment: str | None = None) -> LearnerKind:
        """A learner's settings, as that experiment changes them."""
        changes = self.experiments[experiment].override if experiment in self.experiments else {}
        return checked(LearnerKind, asdict(self.learners[name]) | changes)  # type: ignore[type-abstract]

    def analyses(self) -> Iterator[tuple[str, str, Analysis]]:
        """The section, name and settings of each experiment that is not made of cells."""
        sections: Json = {
            "sgld": self.sgld,
            "pac_bayes": self.pac_bayes,
            "memorisation": self.memorisation,
            "dynamics": vars(self.dynamics),
        }
        for section, entries in sections.items():
            yield from ((section, name, entry) for name, entry in entries.items())

    def __post_init__(self) -> None:
        experiments = [("experiments", name, entry) for name, entry in self.experiments.items()]
        for section, name, entry in [*experiments, *self.analyses()]:
            for key, defined in (("dataset", self.datasets), ("learner", self.learners)):
                used = getattr(entry, key, [])
                for unknown in {*([used] if isinstance(used, str) else used)} - {*defined}:
                    raise InputError(
                        f"{section}.{name}.{key}: there is no {key} {unknown!r}. "
                        + suggest(unknown, defined)
                    )
        for name, experiment in self.experiments.items():
            for learner in experiment.learner:
                try:
                    self.learner(learner, name)
                except ValidationError as error:
                    raise InputError(f"experiments.{name}.override: {explain(error)}") from None


def explain(error: ValidationError) -> str:
    """The first fault in a config: where it is, and what to do."""
    fault: Any = error.errors()[0]
    place = [str(part) for part in fault["loc"]]
    if place[:1] == ["experiments"] and place[2:3] == ["options"]:
        del place[2]
    message = fault["msg"].removeprefix("Value error, ").replace("There is no", "there is no")
    if fault["type"] == "missing":
        message = "this key is missing. Add it."
    elif fault["type"] == "string_pattern_mismatch" and place not in (["results_dir"], ["record"]):
        message = f"{fault['input']!r} is not a name. Use letters, digits and . _ - only."
    elif fault["type"] != "value_error":
        message = f"{message}, not {repr(fault['input'])[:80]}."
    return f"{'.'.join(place)}: {message}" if place else message
