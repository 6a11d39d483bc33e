"""The finding that sets our CIFAR-10 curves beside the authors'.

`papers` is our results as read by the paper's method, and `best` as read by the best evidence. U is
the held-out loss, and C the learning capacity.
"""

from collections.abc import Sequence

from ....wording import listed
from ...comparisons import is_above
from ...curve import Curve, largest_common_size
from ...formatting import number
from ...paper import published
from ...paper.methods import View
from .finding import Finding, percentages, shares_of_weights

_GAP_MAY_BE_OURS = "We have neither their code nor all their settings, so a gap may be ours."
# Our losses count as falling later if, at this size, they are so many times the authors'.
_MIDDLE_SIZE = 10_000
_FAR_ABOVE = 1.25


def on_cifar(papers: View, best: View) -> Finding | None:
    """Set our CIFAR-10 values beside Table 1, or beside the authors' figure if we stop short."""
    curves = [
        curve for curve in papers.curves("cifar10") if published.key_of(curve) in published.TABLE1
    ]
    leak_free = best.curves("cifar10")
    if not (curves and leak_free):
        return None
    size = largest_common_size(curves)
    names = listed([curve.learner_label for curve in curves])
    source = (
        "Our estimate for the paper's method" if curves[0].is_estimate else "The paper's method"
    )
    losses = listed([f"{curve.loss(size).value:.2f}" for curve in curves])
    capacities = listed([number(curve.capacity(size).value) for curve in curves])
    text = f"{source} gives {names} U = {losses} at N = {size:,.0f}, and C = {capacities}."

    if round(size) < published.LARGEST_SIZE:
        their_losses = listed([f"{published.plotted_loss(curve, size):.1f}" for curve in curves])
        heading = f"Our CIFAR-10 curves stop at N = {size:,.0f} of {published.LARGEST_SIZE:,}."
        text += (
            f" Read off a figure, the authors' U is about {their_losses} there. {_GAP_MAY_BE_OURS}"
        )
        return Finding(heading, text, "figure2")

    rows = [published.TABLE1[published.key_of(curve)] for curve in curves]
    leaky_source = "that estimate" if curves[0].is_estimate else "its protocol"
    text += (
        f" The paper has U = {listed([f'{row.loss.value:.2f}' for row in rows])}, and C = "
        f"{listed([number(row.capacity.value) for row in rows])}. Its accuracies are "
        f"{percentages([row.accuracy.value for row in rows])}. Ours are "
        f"{percentages([curve.accuracy().value for curve in curves])} by {leaky_source}, and "
        f"{percentages([curve.accuracy().value for curve in leak_free])} without the leak."
        f" C is then {listed([number(curve.capacity().value) for curve in leak_free])}."
        f"{_gap_on_the_way(curves)} {_GAP_MAY_BE_OURS}"
    )
    pairs = zip(curves, rows, strict=True)
    if not all(is_above(curve.capacity(), row.capacity) for curve, row in pairs):
        return Finding("CIFAR-10, at the paper's full size.", text, "table1")
    shares = shares_of_weights(leak_free)
    leaky_shares = shares_of_weights(curves)
    verb = "estimate" if curves[0].is_estimate else "get"
    their_share = max(row.capacity.value / row.weights for row in rows)
    return Finding(
        heading="On CIFAR-10, our capacities are larger than the paper's.",
        text=text,
        output="table1",
        in_abstract=f"On CIFAR-10, where they have about {their_share:.0%}, we find "
        f"{min(shares):.0%} to {max(shares):.0%}, and {verb} {min(leaky_shares):.0%} to "
        f"{max(leaky_shares):.0%} for their method. Our networks may differ from theirs.",
    )


def _gap_on_the_way(curves: Sequence[Curve]) -> str:
    """Return a sentence on our losses at a middle size, if they are far above the authors'."""
    ours = [curve.loss(_MIDDLE_SIZE).value for curve in curves]
    theirs = [published.plotted_loss(curve, _MIDDLE_SIZE) for curve in curves]
    if any(our < _FAR_ABOVE * their for our, their in zip(ours, theirs, strict=True)):
        return ""
    kind = "estimated losses" if curves[0].is_estimate else "losses"
    return (
        f" Our {kind} fall later, which raises C: at N = {_MIDDLE_SIZE:,} they are "
        f"{listed([f'{loss:.1f}' for loss in ours])}, and theirs about "
        f"{listed([f'{loss:.1f}' for loss in theirs])}."
    )
