"""What the document says in its own words. Every number in it is read from the results."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ..numbers import PROTOCOL_TITLES, Curve, Numbers
from ..paper.curve_claims import at_top, name
from ..paper.findings_figures import LOSSES, each_loss
from ..paper.published import (
    CIFAR_READING_ERROR,
    PAPER_EPOCHS,
    PLOTTED,
    PLOTTED_SIZES,
    PUBLISHED,
    published_key,
)
from ..paper.recipe import lacking
from ..paper.sweep import common_top
from ..paper.table1 import ranged
from ..paper.verdicts import Verdict
from . import sweep_findings as sweep

_EXPERIMENTS = {
    "mnist-printed": "FC-1-100",
    "mnist": "LeNet, and FC-1-100 beside it",
    "widths": "the sweep of widths",
    "certified": "the networks of the PAC-Bayes bound",
    "cifar10": "ALLCNN and the Wide-ResNet",
    "synthetic": "FC-1-100 without BatchNorm",
    "forests": "forests",
    "small-forests": "forests with a leaf limit",
    "large-forest": "one larger forest",
    "knn": "k-NN",
}


def grouped(verdicts: Sequence[Verdict]) -> dict[str, list[Verdict]]:
    """Those that hold, those that some reading is against, and the rest by what they lack."""
    found: dict[str, list[Verdict]] = {"holds": [], "differs": []}
    for verdict in verdicts:
        is_opposed = verdict.turns_on or any(o.holds is False for o in verdict.readings.values())
        group = "holds" if verdict.holds else "differs" if is_opposed else verdict.lacks
        found.setdefault(group, []).append(verdict)
    return found


def remarks(numbers: Numbers) -> dict[str, list[str]]:
    """By the output that shows them, findings that are none of the paper's claims."""
    found = {
        "readings": _split_or_estimator(numbers),
        "table1": _accuracy_beside_the_authors(numbers),
        "figure1": [
            *sweep.narrowest_beside_the_authors(numbers),
            *sweep.slope_beside_the_authors(numbers),
        ],
        "figure2": _cifar_beside_the_authors(numbers),
        "memorisation": _memorisation(numbers),
        "figure4": [
            *sweep.slopes_by_size(numbers),
            *sweep.slopes_within_depths(numbers),
            *sweep.overconfident_peaks(numbers),
        ],
        "leak": _coin_flips(numbers),
        "figure7": _trees(numbers),
        "overconfidence": _overconfidence(numbers),
    }
    return {output: list(texts) for output, texts in found.items()}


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
            curve.at(size, "capacity") for curve in (printed, unleaked, printed.read_by("chords"))
        )
        if min(own.value, split.value, estimator.value) <= 0:
            continue
        by_split, by_estimator = (abs(np.log(one.value / own.value)) for one in (split, estimator))
        causes = ["the split", "the estimator"][:: 1 if by_split > by_estimator else -1]
        theirs = PUBLISHED.get(published_key(printed))
        beside = ", where the paper has {:,} ± {:,}".format(*theirs.capacity) if theirs else ""
        yield (
            f"{printed.data_label}, {printed.learner_label} ({printed.setup.recipe}): "
            f"{' moves C more than '.join(causes)} does. At N = {size:,.0f}, the paper's method "
            f"gives C = {ranged(own)}{beside}. Changing only the split gives {ranged(split)}, and "
            f"changing only the estimator gives {ranged(estimator)}."
        )
        yield from _flattens_early(printed)


def _flattens_early(curve: Curve) -> Iterator[str]:
    measured = at_top(curve, "energy")
    if curve.by_sigmoid and (fitted := curve.law("sigmoid")["energy"].iloc[-1]) > measured.high:
        yield (
            "The text does not say that the sigmoid's fit favours any sizes, so ours treats all "
            "alike. The large losses at small N then rule it, and the fitted U flattens early: it "
            f"ends at {fitted:.3f}, where we measure {measured.value:.3f}."
        )


def _accuracy_beside_the_authors(numbers: Numbers) -> Iterator[str]:
    for pair in _pairs(numbers, "mnist-printed"):
        if (theirs := PUBLISHED.get(published_key(pair[0]))) and not lacking(pair[0]):
            first, second = (at_top(curve, "accuracy").value for curve in pair)
            yield (
                f"Our {pair[0].learner_label} is right on {first:.1%} of {theirs.data} as printed, "
                f"and on {second:.1%} without the leak, where the paper has "
                f"{theirs.accuracy[0]:.1%}. A detail that the text omits may be the cause."
            )


def _cifar_beside_the_authors(numbers: Numbers) -> Iterator[str]:
    found = []
    for curve in numbers.curves("cifar10", protocol="halving"):
        theirs = zip(PLOTTED_SIZES, PLOTTED.get(published_key(curve), ()), strict=False)
        pairs = [(curve.at(n, "energy"), u) for n, u in theirs if curve.reaches(n)]
        if pairs and not lacking(curve, any_size=True):
            gaps = [ours.value / u - 1 for ours, u in pairs]
            agreeing = sum(
                ours.low - CIFAR_READING_ERROR <= u <= ours.high + CIFAR_READING_ERROR
                for ours, u in pairs
            )
            found.append(
                f"{curve.learner_label} agrees at {agreeing} of {len(pairs)} sizes up to N = "
                f"{curve.top:,.0f} (our U is {min(gaps):+.0%} to {max(gaps):+.0%} from theirs)"
            )
    if found:
        yield (
            "On CIFAR-10 we set U beside a figure in the paper's second version, allowing for our "
            f"intervals and for reading it off. {', and '.join(found)}. We have few models, and "
            "rebuilt the networks from a short description, so a gap may be ours."
        )


def _memorisation(numbers: Numbers) -> Iterator[str]:
    for run in (run for run in numbers.analyses("memorisation") if run.ok):
        accuracy, rows = (run.table.set_index("part")[key] for key in ("accuracy", "rows"))
        yield (
            f"We trained one {run.setup.learner_label} on {run.setup.data} as printed, for "
            f"{run.settings['epochs']} epochs. It is right on {accuracy['all']:.1%} of its test "
            f"fold: on {accuracy['seen']:.1%} of the rows that it had trained on, which are "
            f"{rows['seen'] / rows['all']:.0%} of the fold, and on {accuracy['unseen']:.1%} of the "
            f"others. So in our model the leak adds "
            f"{100 * (accuracy['all'] - accuracy['unseen']):.1f} points."
        )
        key = (run.settings["dataset"], run.setup.learner["kind"].replace("_", "-"))
        if key in PUBLISHED and run.setup.rows == run.setup.whole_rows:
            yield (
                f"That does not show whether the paper's {PUBLISHED[key].accuracy[0]:.1%}, "
                f"after {PAPER_EPOCHS} epochs, has any leak in it."
            )
            yield from _sign_of_no_leak(numbers)


def _sign_of_no_leak(numbers: Numbers) -> Iterator[str]:
    for _, unleaked in _pairs(numbers, "mnist-printed"):
        theirs = PUBLISHED.get(published_key(unleaked))
        if theirs and theirs.accuracy[0] < at_top(unleaked, "accuracy").low:
            yield (
                f"On {theirs.data} the authors' accuracy is under even ours without the leak, "
                "which speaks against one."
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
    for curve in numbers.curves("mnist-printed", "mnist", protocol="halving"):
        if (losses := each_loss(curve)).keys() != LOSSES.keys():
            continue
        exact, floored, calibrated = (losses[loss] for loss in LOSSES)
        whole, capped, left = map(at_top, (exact, floored, calibrated))
        share = f", so about {1 - left.value / whole.value:.0%} of it is overconfidence"
        most = np.max(1 - floored.measurement.levels / exact.measurement.levels)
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
            # Our name for it may hold our own learning rate.
            model = curve.learner_label if curve.experiment == "mnist" else name(curve)
            rows.append([model, "the authors", *(f"{u:.2f}" for u in theirs)])
        for curve in (curve for curve in own if not curve.is_borrowed):
            values = (
                f"{curve.at(n, 'energy').value:.2f}" if curve.reaches(n) else ""
                for n in PLOTTED_SIZES
            )
            run = f"{curve.setup.recipe}, {curve.models} models"
            rows.append(["", f"{PROTOCOL_TITLES[curve.protocol]}, {run}", *values])
    return pd.DataFrame(rows, columns=["U at N =", "", *(f"{n:,}" for n in PLOTTED_SIZES)])


def what_we_ran(numbers: Numbers) -> pd.DataFrame:
    rows = []
    for experiment, title in _EXPERIMENTS.items():
        if not (curves := [c for c in numbers.curves(experiment) if not c.is_borrowed]):
            continue
        models = [{c.models for c in curves if c.protocol == own} for own in PROTOCOL_TITLES]
        is_shared = any(curve.is_borrowed for curve in numbers.curves(experiment))
        absent = "the same models, as the leak would be slight" if is_shared else "none"
        tops = [curve.top for curve in curves]
        least, most = f"{min(tops):,.0f}", f"{max(tops):,.0f}"
        rows.append(
            [title]
            + ["; ".join(dict.fromkeys(curve.data_label for curve in curves))]
            + ["; ".join(dict.fromkeys(curve.setup.recipe for curve in curves))]
            + [f"{least} to {most}" if least != most else most]
            + [" or ".join(map(str, sorted(own))) or absent for own in models]
        )
    splits = (f"Models at that N, {title}" for title in PROTOCOL_TITLES.values())
    return pd.DataFrame(rows, columns=["Models", "Data", "Training", "Largest N", *splits])
