"""Table 1: each network at its largest size, under both protocols, beside the paper's values."""

from typing import Any

import pandas as pd

from ...stats.interval import Interval
from ..numbers import PROTOCOL_TITLES, Curve, Numbers
from ..outputs import IMAGE_EXPERIMENTS
from .published import PAPER_SIZE, PUBLISHED, Published, published_key

EXPERIMENTS = (*IMAGE_EXPERIMENTS, "synthetic")


def ranged(interval: Interval, digits: str = ".3g") -> str:
    def number(value: float) -> str:
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:{digits}}"

    return f"{number(interval.value)} ({number(interval.low)} to {number(interval.high)})"


def table1(numbers: Numbers) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    groups: dict[tuple[str, str], list[Curve]] = {}
    for curve in (curve for curve in numbers.all_curves if curve.experiment in EXPERIMENTS):
        groups.setdefault(published_key(curve), []).append(curve)
    records = []
    for key, curves in groups.items():
        records += [_published(PUBLISHED[key])] if key in PUBLISHED else []
        for experiment in dict.fromkeys(curve.experiment for curve in curves):
            own = {curve.protocol: curve for curve in curves if curve.experiment == experiment}
            if any(curve.is_borrowed for curve in own.values()):
                records.append(_ours(own, "halving") | {"source": "either split"})
            else:
                records += [_ours(own, protocol) for protocol in PROTOCOL_TITLES]
    records += [_published(row) for key, row in PUBLISHED.items() if key not in groups]
    table = pd.DataFrame(records)
    note = (
        f"{numbers.footnote(*EXPERIMENTS)} In the paper's rows, the ± are its own. N is the "
        "nominal size, 1.25 times the training rows. C is the paper's sigmoid; * marks a fit that "
        "misses U by more than its error, and † one on a bound. For the synthetic network,"
        " the paper repeats its MNIST count of weights."
    )
    return pd.DataFrame(map(_shown, records)), table, note


def _published(row: Published) -> dict[str, Any]:
    record = {"model": row.model, "data": row.data, "source": "the paper", "status": "ok"}
    record |= {"recipe": "200 epochs at rate 0.5"}
    numbers: dict[str, float] = {"N": PAPER_SIZE, "weights": row.weights}
    for name in ("accuracy", "energy", "capacity"):
        value, half = getattr(row, name)
        numbers |= {name: value, f"{name}_low": value - half, f"{name}_high": value + half}
    return record | numbers | {"capacity_per_weight": row.capacity[0] / row.weights}


def _ours(curves: dict[str, Curve], protocol: str) -> dict[str, Any]:
    curve = curves.get(protocol) or next(iter(curves.values()))
    record: dict[str, Any] = {
        "model": curve.learner_label,
        "data": curve.data_label,
        "source": PROTOCOL_TITLES[protocol],
        "status": curve.setup.status if protocol in curves else "not run",
        "recipe": curve.setup.recipe,
    }
    if record["status"] != "ok":
        return record
    top = curve.table.iloc[-1]
    record |= {"N": round(top["N"]), "weights": curve.weights if "weights" in top else None}
    for name in ("accuracy", "energy", "capacity"):
        if name in top:
            ends = (name, f"{name}_low", f"{name}_high")
            record |= dict(zip(ends, curve.at(curve.top, name), strict=True))
    share = top["capacity"] / record["weights"] if record["weights"] else None
    ends = ("chords", "chords_low", "chords_high")
    record |= dict(zip(ends, curve.read_by("chords").at(curve.top, "capacity"), strict=True))
    marks = [("*", curve.sigmoid_misfits), ("†", curve.sigmoid.bound)]
    return record | {"capacity_per_weight": share, "marks": "".join(m for m, on in marks if on)}


def _shown(record: dict[str, Any]) -> dict[str, str]:
    names = ("N", "Accuracy (%)", "U", "Weights p", "C", "C/p (%)", "C by the chords")
    row = {"Model": record["model"], "Data": record["data"], "Source": record["source"]}
    row |= {"Training": record["recipe"], **dict.fromkeys(names, "")}
    if record["status"] != "ok":
        return row | {"U": "missing", "C": f"missing: {record['status']}"}

    def cell(name: str, digits: str, unit: float = 1) -> str:
        value, low, high = (unit * record[name + end] for end in ("", "_low", "_high"))
        if record["source"] == "the paper" or name not in ("capacity", "chords"):
            return f"{value:{digits}} ± {(high - low) / 2:{digits}}"
        return ranged(Interval(value, low, high))

    digits = ".2f" if record["source"] == "the paper" else ".3f"
    row |= {"N": f"{record['N']:,}", "U": cell("energy", digits), "C": cell("capacity", ",.0f")}
    row |= {"Accuracy (%)": cell("accuracy", ".1f", 100)} if "accuracy" in record else {}
    if record["weights"]:
        row |= {
            "Weights p": f"{record['weights']:,}",
            "C/p (%)": f"{100 * record['capacity_per_weight']:.2f}",
        }
    if "chords" in record:
        row["C"] += record["marks"]
        row["C by the chords"] = cell("chords", "")
    return row
