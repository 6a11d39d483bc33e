"""The summaries that a run leaves in its `numbers` folder, as the outputs need them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..estimate.laws.fit_result import TabulatedFit
from ..files import read_json
from ..protocols import PROTOCOLS
from ..protocols.cell import FOLDS
from ..results.fits import Fits
from ..results.record import CurveRecord
from ..settings import Json
from ..stats.interval import CAPACITY_COLUMNS, COLUMNS, Interval
from ..stats.measurement import Measurement
from ..store.typed_json import typed
from .setups import AnalysisSetup, CurveSetup

PROTOCOL_TITLES = {name: PROTOCOLS[name].TITLE for name in ("paper", "halving")}  # side by side
TRAINING_SHARE = 1 - 1 / FOLDS  # of the paper's nominal N


ESTIMATORS = ("sigmoid", "chords")
SMALL_LEAK = 0.04  # under this share of the test rows, one set of models serves both splits


@dataclass(frozen=True, eq=False)
class Curve:
    """One learner on one data set under one protocol, with C read off it by one `estimator`.

    Its tables have the column `N`, with respect to which C is taken. That is the paper's nominal
    size, or with `own_axis` the training rows. Only a curve that is `ok` has a record and fits.
    """

    experiment: str
    setup: CurveSetup
    record: CurveRecord
    fits: Fits
    folder: Path = Path()
    estimator: str = "sigmoid"
    own_axis: bool = False

    dataset = property(lambda self: self.setup.dataset)
    learner = property(lambda self: self.setup.learner)
    protocol = property(lambda self: self.setup.protocol)
    data_label = property(lambda self: self.setup.data_label)
    learner_label = property(lambda self: self.setup.learner_label)
    spec = property(lambda self: self.setup.settings["learner"])
    ok = property(lambda self: self.setup.status == "ok")
    as_printed = property(lambda self: PROTOCOLS[self.protocol].AS_PRINTED)

    @property
    def is_borrowed(self) -> bool:
        """Whether models that were trained without the leak stand for those with it."""
        return self.protocol != self.record.protocol

    def read_by(self, estimator: str) -> "Curve":
        return self if estimator == self.estimator else replace(self, estimator=estimator)

    @property
    def sigmoid(self) -> TabulatedFit:
        """The paper's own fit."""
        return self.fits.printed_sigmoid or self.fits.sigmoid

    @property
    def by_sigmoid(self) -> bool:
        return self.estimator == "sigmoid" and len(self.sigmoid.table) > 0

    @property
    def measurement(self) -> Measurement:
        return self.record.loss

    @cached_property
    def folds_at_top(self) -> pd.Series:
        """U of the largest models, by the held-out fold, which an experiment's curves share."""
        cells = pd.read_csv(self.folder / self.experiment / "cells.csv.gz")
        own = cells[["dataset", "learner", "protocol"]] == [
            self.dataset,
            self.learner,
            self.record.protocol,
        ]
        top = cells[own.all(axis=1) & cells["used"] & (cells["n"] == self.measurement.n[-1])]
        return top.groupby(["bootstrap", "fold"])["energy"].mean()

    @property
    def scores(self) -> pd.DataFrame:
        return self.record.scores

    @cached_property
    def stretch(self) -> float:
        """The plotted size over the training rows."""
        return 1.0 if self.own_axis else self.nominal(1)

    @cached_property
    def table(self) -> pd.DataFrame:
        """U and C at the measured sizes. C is from the chords if the sigmoid has no fit."""
        table = self._plotted(self.measurement.curve(self.sigmoid if self.by_sigmoid else None))
        return table.merge(self.scores.drop(columns="nominal_n"), on="n")

    @property
    def sigmoid_misfits(self) -> bool:
        return self.sigmoid.status == "lack of fit"

    @property
    def chords(self) -> pd.DataFrame:
        return self._plotted(self.measurement.chords())

    def law(self, name: str) -> pd.DataFrame:
        fit = self.sigmoid if name == "sigmoid" else self.fits.polynomial
        return self._plotted(fit.table[COLUMNS].astype(float))

    @property
    def top(self) -> float:
        """The largest size on the paper's nominal axis."""
        return self.nominal(self.measurement.n[-1])

    def nominal(self, n: float) -> float:
        top = self.scores.iloc[-1]
        return n * float(
            top["nominal_n"] / top["n"] if self.record.as_printed else 1 / TRAINING_SHARE
        )

    def reaches(self, nominal: float) -> bool:
        return self.nominal(self.measurement.n[0]) * 0.99 <= nominal <= self.top * 1.01

    def at(self, nominal: float, column: str) -> Interval:
        """`energy`, `capacity` or `accuracy` at one of the paper's sizes, by interpolation."""
        n = nominal / self.nominal(1)
        if column == "capacity" and not self.by_sigmoid:
            return Interval(*(self.stretch * end for end in self.measurement.capacity(n)))
        table = self.law("sigmoid") if column == "capacity" else self.table
        if column == "accuracy":
            half = 2 * table["accuracy_stderr"]
            table = table.assign(
                accuracy_low=table["accuracy"] - half, accuracy_high=table["accuracy"] + half
            )
        ends = (table[f"{column}{end}"] for end in ("", "_low", "_high"))
        return Interval(*(float(np.interp(np.log(n), np.log(table["n"]), end)) for end in ends))

    @property
    def weights(self) -> int:
        return round(self.scores["weights"].iloc[-1])

    @property
    def models(self) -> int:
        """At the largest size."""
        return int(self.scores["models"].iloc[-1])

    @property
    def recipe(self) -> Json:
        """The learner's settings, less its architecture and its number format."""
        apart = ("kind", "hidden", "batch_norm", "precision")
        return {key: value for key, value in self.spec.items() if key not in apart}

    def _plotted(self, table: pd.DataFrame) -> pd.DataFrame:
        table[CAPACITY_COLUMNS] *= self.stretch
        table.insert(0, "N", table["n"] * self.stretch)
        return table


@dataclass(frozen=True, eq=False)
class Run:
    """One analysis, such as sgld/lenet or dynamics/link. With no data, its table is empty."""

    name: str
    setup: AnalysisSetup
    table: pd.DataFrame

    @property
    def settings(self) -> Json:
        return self.setup.settings

    @property
    def ok(self) -> bool:
        return bool(self.setup.status == "ok" and (self.table["status"] == "ok").any())


class Numbers:
    def __init__(
        self, folder: Path, scale: str, experiments: Sequence[str], analyses: Sequence[str]
    ) -> None:
        self.folder, self.scale = folder, scale
        self.all_curves = [
            Curve(
                name,
                typed(CurveSetup, entry),
                typed(CurveRecord, fits and entry),
                typed(Fits, fits),
                folder,
            )
            for name in experiments
            for entry, fits in zip(
                read_json(folder / name / "energy.json"),
                read_json(folder / name / "fits.json"),
                strict=True,
            )
        ]
        self.all_curves += list(self._borrowed())
        self.all_analyses = [
            Run(
                name,
                typed(AnalysisSetup, read_json(folder / f"{name}.json")),
                pd.read_csv(folder / f"{name}.csv.gz"),
            )
            for name in analyses
        ]

    def as_measured(self) -> None:
        """For an experiment's own output: each protocol's own axis and estimator, and no more."""
        self.all_curves = [
            curve if curve.as_printed else replace(curve, estimator="chords", own_axis=True)
            for curve in self.all_curves
            if not (curve.ok and curve.is_borrowed)
        ]

    def _borrowed(self) -> Iterator[Curve]:
        printed = {(c.experiment, c.dataset, c.learner) for c in self.all_curves if c.as_printed}
        for curve in self.all_curves:
            is_alone = (curve.experiment, curve.dataset, curve.learner) not in printed
            if is_alone and curve.ok and curve.protocol == "halving":
                leak = 1 - math.exp(-curve.measurement.n[-1] / curve.record.rows)
                if leak < SMALL_LEAK:
                    yield replace(curve, setup=replace(curve.setup, protocol="paper"))

    def curves(self, *experiments: str, protocol: str | None = None) -> list[Curve]:
        """The curves that were measured."""
        return [
            curve
            for curve in self.all_curves
            if curve.ok and curve.experiment in experiments and protocol in (None, curve.protocol)
        ]

    def missing(self, *experiments: str, protocol: str) -> list[str]:
        """What these experiments would show under this protocol, and do not."""
        declared = [curve for curve in self.all_curves if curve.experiment in experiments]
        own = [curve for curve in declared if curve.protocol == protocol]
        if not own:
            return [f"not run at the {self.scale} scale"]
        failed = {"failed": "{0.learner_label} on {0.data_label} (failed)"}
        absent = (failed.get(c.setup.status, "{0.data_label}").format(c) for c in own if not c.ok)
        return list(dict.fromkeys(absent))

    def analyses(self, kind: str) -> list[Run]:
        return [run for run in self.all_analyses if run.name.startswith(f"{kind}/")]

    def run(self, name: str) -> Run:
        return next(run for run in self.all_analyses if run.name == name)

    def footnote(self, *experiments: str, protocol: str | None = None) -> str:
        """The scale, data, recipes and protocols behind an output, and any failed models."""
        curves = self.curves(*experiments, protocol=protocol)
        sentences = [f"Scale {self.scale}."]

        def add(heading: str, items: Any) -> None:
            if unique := [item for item in dict.fromkeys(items) if item]:
                sentences.append(f"{heading}: {'; '.join(unique)}.")

        add("Data", (c.data_label for c in self.all_curves if c.experiment in experiments))
        if self.scale == "quick" and any(c.setup.stand_in for c in curves):
            sentences.append("These are stand-ins, not the paper's data.")
        add("Training", (c.setup.recipe for c in curves))
        per_size = {c.record.protocol or "": set[int]() for c in curves}
        for curve in curves:
            per_size[curve.record.protocol or ""].add(curve.models)
        sentences += [
            f"{PROTOCOLS[p].TITLE.capitalize()}: {PROTOCOLS[p].METHOD}.".format(
                " or ".join(map(str, sorted(n)))
            )
            for p, n in per_size.items()
        ]
        if borrowed := dict.fromkeys(curve.data_label for curve in curves if curve.is_borrowed):
            sentences.append(
                f"On {' and '.join(borrowed)} the leak would be under {SMALL_LEAK:.0%} at these "
                "sizes, so the same models serve both splits."
            )
        fitted = [curve for curve in curves if curve.by_sigmoid and not curve.is_borrowed]
        misfits = sum(curve.sigmoid_misfits for curve in fitted)
        if (bounded := sum(bool(curve.sigmoid.bound) for curve in fitted)) or misfits:
            sentences.append(
                f"Of {len(fitted)} sigmoid(s), {misfits} miss U by more than its error, and "
                f"{bounded} sit on a limit of their parameters; readings.csv says which."
            )
        if failed := sum(int(c.scores["failed"].sum()) for c in curves):
            sentences.append(f"{failed} model(s) diverged (left out) or ended at chance (kept).")
        return " ".join([*sentences, "Intervals are 95%."])
