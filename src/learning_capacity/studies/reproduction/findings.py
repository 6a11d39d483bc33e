"""What the document says in its own words. Every number in it is read from the results."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ..evidence import regress
from ..numbers import PROTOCOL_TITLES, Curve, Numbers
from ..paper.curve_claims import at_top, name
from ..paper.findings_figures import LOSSES, each_loss
from ..paper.published import PAPER_EPOCHS, PLOTTED, PLOTTED_SIZES, PUBLISHED, published_key
from ..paper.recipe import lacking, nearest_the_paper
from ..paper.sweep import across, by_depth, common_top, six_sizes
from ..paper.sweep_claims import PAPER_P_VALUE
from ..paper.table1 import ranged
from ..paper.verdicts import Verdict

GROUPS = {
    "holds": "Reproduce, and no reading is against them",
    "turns on the estimator": "Turn on the estimator",
    "turns on the split": "Turn on the split",
    "turns on the split and the estimator": "Turn on both",
    "does not hold": "Do not reproduce",
}


def grouped(verdicts: Sequence[Verdict]) -> dict[str, list[Verdict]]:
    """Those without a verdict come last, by what they lack."""
    found: dict[str, list[Verdict]] = {title: [] for title in GROUPS.values()}
    for verdict in verdicts:
        title = GROUPS.get(verdict.words, f"No verdict, for lack of {verdict.lacks}")
        found.setdefault(title, []).append(verdict)
    return {title: own for title, own in found.items() if own}


def remarks(numbers: Numbers) -> dict[str, str]:
    """By the output that shows it, a finding that is none of the paper's claims."""
    found = {
        "readings": _split_or_estimator(numbers),
        "figure1": slope_of_the_wider(numbers),
        "figure2": _cifar_beside_the_authors(numbers),
        "memorisation": _memorisation(numbers),
        "figure4": [*overconfident_peaks(numbers), *slopes_within_depths(numbers)],
        "leak": _coin_flips(numbers),
        "figure7": _trees(numbers),
        "overconfidence": _overconfidence(numbers),
    }
    return {output: text for output, parts in found.items() if (text := " ".join(parts))}


def _pairs(numbers: Numbers, experiment: str) -> Iterator[tuple[Curve, ...]]:
    """The experiment's first curve under each protocol, if it has both."""
    found = [numbers.curves(experiment, protocol=protocol)[:1] for protocol in PROTOCOL_TITLES]
    return zip(*found, strict=False)


def _split_or_estimator(numbers: Numbers) -> Iterator[str]:
    """One network and one forest, with one thing changed at a time."""
    pairs = [*_pairs(numbers, "mnist-printed"), *_pairs(numbers, "large-forest")]
    for printed, unleaked in pairs:
        size = common_top([printed, unleaked])
        own, split, estimator = (
            ranged(curve.at(size, "capacity"))
            for curve in (printed, unleaked, printed.read_by("chords"))
        )
        theirs = PUBLISHED.get(published_key(printed))
        beside = (
            f", where the paper has {theirs.capacity[0]:,} ± {theirs.capacity[1]:,}"
            if theirs
            else ""
        )
        yield (
            f"For {printed.learner_label} on {printed.data_label}, the paper's method gives C = "
            f"{own}{beside}. Removing only the leak gives {split}, and changing only the estimator "
            f"gives {estimator}."
        )


def _cifar_beside_the_authors(numbers: Numbers) -> Iterator[str]:
    for curve in numbers.curves("cifar10", protocol="halving"):
        theirs = zip(PLOTTED_SIZES, PLOTTED.get(published_key(curve), ()), strict=False)
        gaps = [curve.at(n, "energy").value / u - 1 for n, u in theirs if curve.reaches(n)]
        if gaps and not lacking(curve, any_size=True):
            yield (
                f"On CIFAR-10 up to N = {curve.top:,.0f}, our U for {curve.learner_label} differs "
                f"from the authors' plotted one by {min(gaps):+.0%} to {max(gaps):+.0%}."
            )


def _memorisation(numbers: Numbers) -> Iterator[str]:
    for run in (run for run in numbers.analyses("memorisation") if run.ok):
        accuracy, rows = (run.table.set_index("part")[key] for key in ("accuracy", "rows"))
        yield (
            f"One {run.setup.learner_label} on {run.setup.data}, trained as printed for "
            f"{run.settings['epochs']} epochs, is right on {accuracy['all']:.1%} of its test fold. "
            f"It had trained on {rows['seen'] / rows['all']:.0%} of those rows, and is right on "
            f"{accuracy['seen']:.1%} of them, and on {accuracy['unseen']:.1%} of the others."
        )
        key = (run.settings["dataset"], run.settings["learner"])
        if key in PUBLISHED and run.setup.rows == run.setup.whole_rows:
            yield (
                f"The paper has {PUBLISHED[key].accuracy[0]:.1%} after {PAPER_EPOCHS} epochs. One "
                "model shows what the printed split does to this figure. It does not show how the "
                "authors' code split the rows."
            )


def _coin_flips(numbers: Numbers) -> Iterator[str]:
    for pair in _pairs(numbers, "coin-flips"):
        first, second = (at_top(curve, "accuracy").value for curve in pair)
        yield (
            f"On {pair[0].data_label}, a forest is right on {first:.0%} of the test rows as "
            f"printed, and on {second:.0%} without the leak. Its sigmoid gives C = "
            f"{ranged(at_top(pair[0]))} "
            f"as printed, and {ranged(at_top(pair[1]))} without it."
        )


def _trees(numbers: Numbers) -> Iterator[str]:
    for large in numbers.curves("large-forest", protocol="halving"):
        for usual in numbers.curves("forests", protocol="halving"):
            if usual.dataset == large.dataset and usual.spec != large.spec:
                yield (
                    f"On {large.data_label} without the leak, going from "
                    f"{usual.setup.recipe} to {large.setup.recipe} "
                    f"takes U from {at_top(usual, 'energy').value:.3f} to "
                    f"{at_top(large, 'energy').value:.3f}, and the sigmoid's C from "
                    f"{ranged(at_top(usual))} to "
                    f"{ranged(at_top(large))}."
                )


def _overconfidence(numbers: Numbers) -> Iterator[str]:
    for curve in nearest_the_paper(numbers.curves("mnist-printed", "mnist", protocol="halving")):
        if (losses := each_loss(curve)).keys() != LOSSES.keys():
            continue
        exact, floored, calibrated = (losses[loss] for loss in LOSSES)
        whole, capped, left = map(at_top, (exact, floored, calibrated))
        share = f", so {1 - left.value / whole.value:.0%} of it is overconfidence"
        most = np.max(1 - floored.measurement.energy / exact.measurement.energy)
        lowered = "less than 1%" if most < 0.01 else f"up to {most:.0%}"
        yield (
            f"By the chords, calibration takes the C of {name(curve)} from {ranged(whole)} to "
            f"{ranged(left)}"
            f"{share if 0 < left.value < whole.low else ''}. A floor under its probabilities would "
            f"lower U by {lowered}, and give C = {capped.value:,.0f}."
        )


def beside_the_authors(numbers: Numbers, *experiments: str) -> pd.DataFrame:
    """U at the sizes that were read off the authors' figure."""
    curves = {(published_key(c), c.protocol): c for c in numbers.curves(*experiments)[::-1]}
    rows = []
    for key, theirs in PLOTTED.items():
        own = [curves[key, p] for p in PROTOCOL_TITLES if (key, p) in curves]
        for curve in own[:1]:
            rows.append([name(curve), "the authors", *(f"{u:.2f}" for u in theirs)])
        for curve in (curve for curve in own if not curve.is_borrowed):
            values = (
                f"{curve.at(n, 'energy').value:.2f}" if curve.reaches(n) else ""
                for n in PLOTTED_SIZES
            )
            rows.append(["", f"{PROTOCOL_TITLES[curve.protocol]}, {curve.setup.recipe}", *values])
    return pd.DataFrame(rows, columns=["U at N =", "", *(f"{n:,}" for n in PLOTTED_SIZES)])


def _sweeps(numbers: Numbers) -> Iterator[tuple[str, list[Curve]]]:
    for protocol, title in PROTOCOL_TITLES.items():
        if curves := numbers.curves("widths", protocol=protocol):
            yield title, curves


def slope_of_the_wider(numbers: Numbers) -> Iterator[str]:
    slopes = []
    for title, curves in _sweeps(numbers):
        table = across(curves, common_top(curves))
        wider = table[table.duplicated("hidden_layers")]
        if line := regress(wider["weights"], wider["capacity"]):
            slopes.append(f"{ranged(line.slope, '.2g')} {title}")
    if slopes:
        yield f"Without the narrowest network of each depth, the slope is {', and '.join(slopes)}."


def overconfident_peaks(numbers: Numbers) -> Iterator[str]:
    """Where U rises with the width although the calibrated loss falls."""
    for own in by_depth(numbers.curves("widths", protocol="halving")).values():
        pair = own[0], max(own, key=lambda curve: at_top(curve, "energy").value)
        losses = [
            one.calibrated_loss for c in pair if (one := c.record.diagnosis) and one.calibrated_loss
        ]
        if len(losses) == 2 and losses[1] < losses[0]:
            energy, accuracy = (
                [at_top(c, key).value for c in pair] for key in ("energy", "accuracy")
            )
            yield (
                f"From {pair[0].learner_label} to {pair[1].learner_label}, the rise of U without "
                f"the leak ({energy[0]:.3f} to {energy[1]:.3f}) is overconfidence: "
                f"the calibrated loss falls from {losses[0]:.3f} to {losses[1]:.3f}, and the "
                f"accuracy goes from {accuracy[0]:.1%} to {accuracy[1]:.1%}."
            )


def slopes_within_depths(numbers: Numbers) -> Iterator[str]:
    counts = []
    for title, curves in _sweeps(numbers):
        lines = [
            line
            for size in six_sizes(curves)[:-1]
            for _, part in across(curves, size).groupby("hidden_layers")
            if (line := regress(part["capacity"], part["energy"]))
        ]
        rising = sum(line.slope.value > 0 and line.p_value < PAPER_P_VALUE for line in lines)
        if lines:
            counts.append(f"{rising} of {len(lines)} cases {title}")
    if counts:
        yield (
            "The lines of U on C pool the depths. Within one depth, and below the largest size, U "
            f"rises with C at the paper's p in {', and in '.join(counts)}."
        )
