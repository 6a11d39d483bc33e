"""All that an output is drawn from: the curves and analyses in a run's `numbers` folder.

A curve's entry in energy.json has its held-out losses, and its *setup*: what it was made from. It
is `as_printed` under the paper's protocol. The leak is that the paper's protocol tests a model on
some rows that it trained on. A curve `is_estimate` if it stands in for that protocol, from models
without the leak.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Self

import pandas as pd

from ..files import read_json
from ..protocols import PROTOCOLS
from ..results.fits import Fits
from ..results.record import CurveRecord
from ..settings import Json
from ..store.typed_json import typed
from ..wording import counted, listed
from .curve import Curve
from .setups import NAMES, AnalysisSetup, CurveSetup


@dataclass(frozen=True, eq=False)
class AnalysisResult:
    """The table of one analysis, such as sgld/lenet. It is empty if the data was unavailable."""

    name: str
    setup: AnalysisSetup
    table: pd.DataFrame

    @property
    def settings(self) -> Json:
        return self.setup.settings

    @property
    def ok(self) -> bool:
        """Whether any of its models trained."""
        return bool(self.setup.status == "ok" and (self.table["status"] == "ok").any())


@dataclass(frozen=True, eq=False)
class Numbers:
    """Some experiments and analyses of one scale."""

    scale: str
    all_curves: list[Curve] = field(default_factory=list)
    all_analyses: list[AnalysisResult] = field(default_factory=list)
    # By experiment, every curve that was asked for, also if its data or its models failed.
    setups: dict[str, list[CurveSetup]] = field(default_factory=dict)
    folder: Path = Path()

    @classmethod
    def read(
        cls, folder: Path, scale: str, experiments: Sequence[str], analyses: Sequence[str]
    ) -> Self:
        """Read these experiments and analyses from a `numbers` folder."""
        numbers = cls(scale, folder=folder)
        for experiment in experiments:
            entries = read_json(folder / experiment / "energy.json")
            numbers.setups[experiment] = [typed(CurveSetup, entry) for entry in entries]
            numbers.all_curves.extend(_read_curves(folder, experiment, entries))
        for name in analyses:
            setup = typed(AnalysisSetup, read_json(folder / f"{name}.json"))
            table = pd.read_csv(folder / f"{name}.csv.gz")
            numbers.all_analyses.append(AnalysisResult(name, setup, table))
        return numbers

    def as_measured(self) -> Self:
        """Return the curves as an experiment's own output shows them.

        Only the paper's protocol keeps the paper's axis and sigmoid, and estimates are left out.
        """
        curves = []
        for curve in self.all_curves:
            if not curve.as_printed:
                curves.append(replace(curve, estimator="chords", is_on_nominal_axis=False))
            elif not curve.is_estimate:
                curves.append(curve)
        return replace(self, all_curves=curves)

    def curves(self, *experiments: str, protocol: str | None = None) -> list[Curve]:
        """Return these experiments' finished curves, under one protocol or under all."""
        return [
            curve
            for experiment in experiments
            for curve in self.all_curves
            if curve.experiment == experiment and protocol in (None, curve.protocol)
        ]

    def missing(self, *experiments: str) -> list[str]:
        """Name what these experiments lack: unavailable datasets, and learners that failed."""
        names = []
        for experiment in experiments:
            for setup in self.setups.get(experiment, []):
                if setup.status == "failed":
                    names.append(f"{setup.learner_label} on {setup.data_label} (failed)")
                elif setup.status != "ok":
                    names.append(setup.data_label)
        return list(dict.fromkeys(names))

    def analyses(self, section: str) -> list[AnalysisResult]:
        """Return the analyses of a section of the config, such as "sgld".

        Those that would have the same label on the same data are labelled by their entry's name.
        """
        prefix = f"{section}/"
        results = [result for result in self.all_analyses if result.name.startswith(prefix)]
        uses = Counter((result.setup.learner_label, result.setup.data) for result in results)
        distinct = []
        for result in results:
            setup = result.setup
            if setup.learner_label and uses[setup.learner_label, setup.data] > 1:
                setup = replace(setup, learner_label=result.name.removeprefix(prefix))
            distinct.append(replace(result, setup=setup))
        return distinct

    def footnote(self, *experiments: str) -> str:
        """Say which scale, data, training and protocols these experiments had."""
        return self.describe(self.curves(*experiments), missing=self.missing(*experiments))

    def describe(self, curves: Sequence[Curve], missing: Sequence[str] = ()) -> str:
        """Say which scale, data, training and protocols these curves had, and what is missing."""
        sentences = [
            f"Scale {self.scale}.",
            _sentence("Data", (curve.data_label for curve in curves)),
        ]
        if self.scale == "quick" and any(curve.setup.stand_in for curve in curves):
            sentences.append("These are stand-ins, not the paper's data.")
        sentences.append(_sentence("Training", (curve.setup.recipe for curve in curves)))
        sentences += _describe_protocols([curve for curve in curves if not curve.is_estimate])
        sentences.append(_describe_estimates([curve for curve in curves if curve.is_estimate]))
        sentences.append(_describe_single_models(curves))
        sentences += [
            f"The sigmoid for {curve.learner_label} on {curve.data_label} has collapsed to one C "
            "at every N, although the measured slopes grow."
            for curve in curves
            if curve.fit_has_collapsed
        ]
        failed_models = sum(int(curve.record.scores["failed"].sum()) for curve in curves)
        if failed_models:
            count = counted(failed_models, "model")
            sentences.append(
                f"Training failed for {count}. A model that diverges is left out, and one that "
                "ends at chance is kept."
            )
        sentences.append(_sentence("Missing", missing))
        sentences.append("Intervals are 95%.")
        return " ".join(filter(None, sentences))


def _read_curves(folder: Path, experiment: str, entries: list[Json]) -> Iterator[Curve]:
    """Yield an experiment's finished curves, and the estimates that stand in for others."""
    names = {tuple(entry[name] for name in NAMES) for entry in entries}
    fits_entries = read_json(folder / experiment / "fits.json")

    @cache
    def read_cells() -> pd.DataFrame:
        names_as_text = dict.fromkeys(NAMES, str)
        return pd.read_csv(folder / experiment / "cells.csv.gz", converters=names_as_text)

    for entry, fits_entry in zip(entries, fits_entries, strict=True):
        setup = typed(CurveSetup, entry)
        if setup.status != "ok":
            continue
        fits = typed(Fits, fits_entry)
        curve = Curve(experiment, setup, typed(CurveRecord, entry), fits, read_cells)
        yield curve

        # An estimate stands in only where the paper's protocol was not asked for.
        estimate = fits.paper_protocol
        as_paper = replace(setup, protocol="paper")
        if estimate and as_paper.names not in names:
            laws = fits.with_laws(estimate)
            yield replace(
                curve, setup=as_paper, record=estimate.record, fits=laws, is_estimate=True
            )


def _sentence(heading: str, items: Iterable[str]) -> str:
    """Return "Heading: a; b." for the distinct items, or "" if there are none."""
    distinct = [item for item in dict.fromkeys(items) if item]
    return f"{heading}: {'; '.join(distinct)}." if distinct else ""


def _describe_protocols(curves: Sequence[Curve]) -> Iterator[str]:
    """Yield a sentence for each protocol, with its numbers of models at the largest size."""
    for name in dict.fromkeys(curve.protocol for curve in curves):
        counts = sorted({curve.models for curve in curves if curve.protocol == name})
        method = PROTOCOLS[name].METHOD.format(" or ".join(map(str, counts)))
        yield f"Measured by {method}."


def _describe_estimates(curves: Sequence[Curve]) -> str:
    if not curves:
        return ""
    datasets = listed(list(dict.fromkeys(curve.data_label for curve in curves)))
    return (
        f"On {datasets}, the values for the paper's protocol are an estimate from models that were "
        "trained without the leak. It takes the loss on a test row that was also trained on as 0."
    )


def _describe_single_models(curves: Sequence[Curve]) -> str:
    learners = list(dict.fromkeys(curve.learner_label for curve in curves if curve.models == 1))
    if not learners:
        return ""
    return (
        f"For {listed(learners)}, each large size has one model. Its interval has the scatter "
        "across test rows. The variance between models is borrowed from the smaller sizes, which "
        "have several: each doubling halves it, and it shrinks with the square of the loss."
    )
