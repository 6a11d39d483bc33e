"""The tables that only the page has, in its folds.

U is the held-out loss at the sample size N, and C = -N² dU/dN is the learning capacity.
The leak is that the paper's protocol tests a model on some rows that it trained on.
A curve `is_estimate` if it stands in for that protocol, from models without the leak.
"""

from collections.abc import Sequence

import pandas as pd

from ...results.leak_estimate import estimate_paper_protocol
from ..curve import Curve
from ..formatting import plus_minus, ranged
from ..numbers import Numbers
from ..paper import published
from ..paper.methods import METHODS, PAPERS_METHOD, PROTOCOL_TITLES, View, data_name

_EXPERIMENT_TITLES = {
    "mnist-printed": "FC-1-100",
    "mnist": "LeNet, and FC-1-100 at its learning rate",
    "ten-classes": "FC-1-100 and LeNet",
    "widths": "the sweep of widths",
    "certified": "the networks of the PAC-Bayes bound",
    "cifar10": "ALLCNN and the Wide-ResNet",
    "synthetic": "FC-1-100 without BatchNorm",
    "forests": "forests",
    "small-forests": "forests with a leaf limit",
    "large-forest": "one larger forest",
    "knn": "k-NN",
    "coin-flips": "a forest",
    "coin-flips-knn": "k-NN",
}


def what_we_ran(numbers: Numbers) -> pd.DataFrame:
    """Return a row for each experiment, with its data, its training and its numbers of models."""
    rows = []
    for experiment, title in _EXPERIMENT_TITLES.items():
        curves = numbers.curves(experiment)
        if not curves:
            continue
        sizes = sorted(round(curve.largest_size) for curve in curves)
        row = {
            "Models": title,
            "Data": "; ".join(dict.fromkeys(curve.data_label for curve in curves)),
            "Training": "; ".join(dict.fromkeys(curve.setup.recipe for curve in curves)),
            "Largest N": " to ".join(dict.fromkeys([f"{sizes[0]:,}", f"{sizes[-1]:,}"])),
        }
        for protocol, protocol_title in PROTOCOL_TITLES.items():
            counts = _model_counts(numbers.curves(experiment, protocol=protocol))
            row[f"Models at that N, {protocol_title}"] = counts
        rows.append(row)
    return pd.DataFrame(rows)


def _model_counts(curves: Sequence[Curve]) -> str:
    """Say how many models these curves have at their largest sizes."""
    if any(curve.is_estimate for curve in curves):
        return "none: it is estimated"
    return " or ".join(map(str, sorted({curve.models for curve in curves}))) or "none"


def losses_beside_the_authors(numbers: Numbers, *experiments: str) -> pd.DataFrame:
    """Return U at the sizes that were read off the authors' figure: theirs, and then ours."""
    rows = []
    for key, their_losses in published.PLOTTED_LOSSES.items():
        ours: dict[str, Curve] = {}
        for curve in numbers.curves(*experiments):
            if published.key_of(curve) == key:
                ours.setdefault(curve.protocol, curve)  # the first has the printed learning rate
        if not ours:
            continue
        curve = next(iter(ours.values()))
        name = f"{curve.learner_label}, {data_name(curve)}"
        rows.append([name, "the authors", *(f"{loss:.2f}" for loss in their_losses)])
        rows += [_our_losses(ours[protocol]) for protocol in PROTOCOL_TITLES if protocol in ours]
    sizes = [f"{size:,}" for size in published.PLOTTED_SIZES]
    return pd.DataFrame(rows, columns=["U at N =", "", *sizes])


def _our_losses(curve: Curve) -> list[str]:
    source = PROTOCOL_TITLES[curve.protocol] + (" (estimated)" if curve.is_estimate else "")
    row = ["", source]
    for size in published.PLOTTED_SIZES:
        row.append(f"{curve.loss(size).value:.2f}" if curve.reaches(size) else "")
    return row


def check_of_the_estimate(numbers: Numbers) -> pd.DataFrame:
    """Set the estimate for the paper's protocol beside every run by that protocol that tests it."""
    rows = []
    for measured in numbers.curves("mnist-printed", "mnist", protocol="paper"):
        for leak_free in numbers.curves(measured.experiment, protocol="halving"):
            estimate = estimate_paper_protocol(leak_free.record)
            if leak_free.learner != measured.learner or estimate is None:
                continue
            if estimate.loss.n[-1] == measured.measurement.n[-1]:  # the same largest size
                name = f"{measured.learner_label} on {measured.data_label}, {measured.setup.recipe}"
                last_index = len(estimate.loss.n) - 1
                estimated = plus_minus(estimate.loss.level(last_index), ".3f")
                rows.append([name, estimated, plus_minus(measured.loss(), ".3f")])

    # On CIFAR-10, the memorisation analysis's one model is a run by the paper's protocol.
    view = View(numbers, PAPERS_METHOD)
    for result in view.analyses("memorisation"):
        whole_fold = result.table.set_index("part").loc["all"]
        for curve in view.curves("cifar10", kind=result.setup.learner["kind"]):
            if curve.is_estimate and curve.reaches(result.settings["size"]):
                name = (
                    f"{curve.learner_label} on {curve.data_label}; the measured one had "
                    f"{result.settings['epochs']} epochs"
                )
                estimated = plus_minus(curve.loss(result.settings["size"]), ".3f")
                half_width = 2 * whole_fold["energy_stderr"]
                rows.append([name, estimated, f"{whole_fold['energy']:.3f} ± {half_width:.3f}"])
    return pd.DataFrame(rows, columns=["U at the largest N", "Estimated", "Measured"])


def effect_of_the_trees(numbers: Numbers) -> pd.DataFrame:
    """Return the C of a table's forest with fewer trees and with as many as the paper's."""
    rows = []
    for method in METHODS.values():
        view = View(numbers, method)
        for large in view.curves("large-forest"):
            usual = [curve for curve in view.curves("forests") if curve.dataset == large.dataset]
            row = {f"C on {large.data_label}, by the": method.name}
            rows.append(row | {c.setup.recipe: ranged(c.capacity()) for c in [*usual, large]})
    return pd.DataFrame(rows)
