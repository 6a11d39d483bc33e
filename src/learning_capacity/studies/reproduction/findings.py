"""What the document says in its own words. Every number in it is read from the results."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ..evidence import NOT_RUN, above, regress
from ..numbers import PROTOCOL_TITLES, Curve, Numbers
from ..paper.claims import Verdict
from ..paper.curve_claims import at_top, freezes, name, top_chord
from ..paper.findings_figures import LOSSES, each_loss
from ..paper.network_claims import sgld_against_sgd
from ..paper.published import PLOTTED, PLOTTED_SIZES, PUBLISHED, published_key
from ..paper.recipe import nearest_the_paper
from ..paper.sweep import across, by_depth, common_top, six_sizes
from ..paper.sweep_claims import PAPER_P_VALUE
from ..paper.table1 import EXPERIMENTS, ranged

GROUPS = {
    (True, True): "Reproduce as printed, and survive without the leak",
    (None, True): "Hold without the leak; no verdict as printed",
    (False, True): "Hold without the leak, but not as printed",
    (True, None): "Reproduce as printed; no verdict without the leak",
    (True, False): "Reproduce as printed, but not without the leak",
    (False, False): "Hold neither way",
    (None, False): "Do not hold without the leak; no verdict as printed",
    (False, None): "Do not reproduce as printed; no verdict without the leak",
    (None, None): "No verdict either way",
}


def grouped(verdicts: Sequence[Verdict]) -> dict[str, list[Verdict]]:
    found = {
        title: [v for v in verdicts if (v.printed.holds, v.unleaked.holds) == pair]
        for pair, title in GROUPS.items()
    }
    return {title: own for title, own in found.items() if own}


def remarks(numbers: Numbers) -> dict[str, str]:
    """By the output that shows it, a finding that is none of the paper's claims."""
    found = {
        "table1": _main_network(numbers),
        "figure1": slope_of_the_wider(numbers),
        "figure2": _small_sizes(numbers),
        "figure4": [*overconfident_peaks(numbers), *slopes_within_depths(numbers)],
        "figure6": [
            *_printed_sigmoid(numbers, "tables under a forest", "forests"),
            *_printed_sigmoid(numbers, "tables under k-NN", "knn"),
        ],
        "leak": _coin_flips(numbers),
        "figure7": _trees(numbers),
        "figure8": _printed_sigmoid(numbers, "networks", *EXPERIMENTS),
        "figure9": _gentler_descent(numbers),
        "overconfidence": _overconfidence(numbers),
    }
    return {output: text for output, parts in found.items() if (text := " ".join(parts))}


def _pairs(numbers: Numbers, experiment: str) -> Iterator[tuple[Curve, ...]]:
    """The experiment's first curve under each protocol, if it has both."""
    found = [numbers.curves(experiment, protocol=protocol)[:1] for protocol in PROTOCOL_TITLES]
    return zip(*found, strict=False)


def _main_network(numbers: Numbers) -> Iterator[str]:
    for printed, unleaked in _pairs(numbers, "mnist-printed"):
        if theirs := PUBLISHED.get(published_key(printed)):
            yield (
                f"For {name(printed)} on {printed.data_label}, the printed protocol gives C = "
                f"{ranged(at_top(printed))} at N = {printed.top:,.0f}, where the paper has "
                f"{theirs.capacity[0]:,} ± {theirs.capacity[1]:,}. Without the leak, C = "
                f"{ranged(at_top(unleaked))} at the same "
                f"{unleaked.measurement.n[-1]:,} training rows."
            )


def _second_rate(numbers: Numbers) -> list[Curve]:
    """Without the leak, the networks that no verdict uses where the printed rate has been run."""
    curves = numbers.curves("mnist-printed", "mnist", protocol="halving")
    return [curve for curve in curves if curve not in nearest_the_paper(curves)]


def _small_sizes(numbers: Numbers) -> Iterator[str]:
    for curve in _second_rate(numbers):
        if (found := freezes(curve, at_large_sizes=False)).holds is False:
            yield f"Without the leak, not every recipe gives a plateau at small N. {found.text}."


def _gentler_descent(numbers: Numbers) -> Iterator[str]:
    energy, capacity = (
        sgld_against_sgd(numbers, _second_rate(numbers), column)
        for column in ("energy", "capacity")
    )
    if energy is not NOT_RUN and capacity is not NOT_RUN:
        yield f"Compare a lower rate. U for {energy.text}. C for {capacity.text}."


def _printed_sigmoid(numbers: Numbers, subjects: str, *experiments: str) -> Iterator[str]:
    curves = nearest_the_paper(numbers.curves(*experiments, protocol="paper"))
    misfits = [curve for curve in curves if curve.sigmoid_misfits]
    missed = [
        f"{name(curve)}: {at_top(curve).value:,.0f} against {ranged(chord)}"
        for curve in misfits
        if (chord := top_chord(curve)) and above(chord, at_top(curve))
    ]
    if missed:
        yield (
            f"The printed sigmoid misses U by more than its error for {len(misfits)} of "
            f"{len(curves)} {subjects}. For {len(missed)}, its C at the largest N is clearly under "
            f"the chord of the same U over the last threefold range of N ({'; '.join(missed)}). "
            "So a verdict as printed on the size of C says what the paper's fit gives."
        )


def _coin_flips(numbers: Numbers) -> Iterator[str]:
    for pair in _pairs(numbers, "coin-flips"):
        first, second = (at_top(curve, "accuracy").value for curve in pair)
        yield (
            f"On {pair[0].data_label}, a forest is right on {first:.0%} of the test rows as "
            f"printed, and on {second:.0%} without the leak. Its C is {ranged(at_top(pair[0]))} "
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
                    f"{at_top(large, 'energy').value:.3f}, and C from {ranged(at_top(usual))} to "
                    f"{ranged(at_top(large))}."
                )


def _overconfidence(numbers: Numbers) -> Iterator[str]:
    for curve in nearest_the_paper(numbers.curves("mnist-printed", "mnist", protocol="halving")):
        if (losses := each_loss(curve)).keys() != LOSSES.keys():
            continue
        exact, floored, calibrated = (losses[loss] for loss in LOSSES)
        whole, capped, left = (own.capacity(own.n[-1]) for own in (exact, floored, calibrated))
        share = f", so {1 - left.value / whole.value:.0%} of it is overconfidence"
        most = np.max(1 - floored.energy / exact.energy)
        lowered = "less than 1%" if most < 0.01 else f"up to {most:.0%}"
        yield (
            f"Calibration takes the C of {name(curve)} from {ranged(whole)} to {ranged(left)}"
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
        for curve in own:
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
