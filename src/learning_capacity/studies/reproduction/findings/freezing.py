"""The finding on whether the capacity levels off at large N.

`papers` is our results as read by the paper's method, and `best` as read by the best evidence. U is
the held-out loss, and C the learning capacity.
"""

from ....wording import listed
from ...comparisons import is_positive
from ...curve import Curve
from ...formatting import number, plus_minus, ranged
from ...paper import published
from ...paper.claims.shapes import freezes, freezes_at_small_sizes, last_step
from ...paper.methods import View, short_name
from .finding import Finding


def capacity_has_not_frozen(papers: View, best: View) -> Finding | None:
    """Report that C still grows at the largest N, if the weighted fit and the losses show it.

    A step's `excess_rise` is how much more C rises over it than it would on a plateau.
    """
    curves = papers.curves("mnist-printed")[:1] + best.curves("mnist-printed")[:1]
    if len(curves) < 2:
        return None
    unweighted, leak_free = curves
    weighted = unweighted.read_by("weighted sigmoid")
    theirs = published.TABLE1.get(published.key_of(unweighted))
    fitted_step = last_step(weighted)
    measured_step = last_step(leak_free)
    if not (unweighted.fit and weighted.fit and theirs and fitted_step and measured_step):
        return None
    if fitted_step.excess_rise.value <= 0 or not is_positive(measured_step.excess_rise):
        return None

    name = unweighted.learner_label
    rise = fitted_step.after.value / fitted_step.before.value
    unweighted_end = unweighted.fit.table["energy"].iloc[-1]  # the fitted U at the largest size
    weighted_end = weighted.fit.table["energy"].iloc[-1]
    return Finding(
        heading="On MNIST, the capacity has not frozen at large N.",
        text=f"At N = {unweighted.largest_size:,.0f}, the paper's method gives our {name} a C of "
        f"{ranged(unweighted.capacity())}, where the paper has "
        f"{plus_minus(theirs.capacity, ',.0f')}. But the large losses at small N dominate that "
        f"fit: it ends at U = {unweighted_end:.3f}, where we measure "
        f"{unweighted.loss().value:.3f}. "
        f"Weighted by standard errors, the same law ends at {weighted_end:.3f}. Its C is "
        f"{ranged(weighted.capacity())}, which is {rise:.1f} times its C at a third of that N. "
        f"Without the leak and with no fit at all, {measured_step}."
        f"{_weighted_fit_without_the_leak(leak_free)}{_authors_own_slopes(leak_free)}"
        f"{_where_it_freezes(leak_free, best)}",
        output="two_fits",
        in_abstract="The paper also finds that the capacity levels off, or “freezes”, at large "
        "N. On MNIST that does not stand. For a fully connected network, scored only on rows that "
        "are new to it, we measure a C of "
        f"{number(measured_step.before.value)} {measured_step.place_before}, and "
        f"{number(measured_step.after.value)} {measured_step.place_after}.",
    )


def _weighted_fit_without_the_leak(leak_free: Curve) -> str:
    """Return a sentence on the weighted sigmoid's C, if that fit ends above the measured U."""
    weighted = leak_free.read_by("weighted sigmoid")
    if not weighted.fit:
        return ""
    fitted_end = weighted.fit.table["energy"].iloc[-1]
    measured_end = weighted.loss()
    if fitted_end <= measured_end.high:
        return ""
    return (
        f" A weighted fit there gives {ranged(weighted.capacity())}, but it ends at U = "
        f"{fitted_end:.3f}, where we measure {measured_end.value:.3f}."
    )


def _authors_own_slopes(curve: Curve) -> str:
    """Return a sentence on the last two chords of the losses in the authors' figure."""
    chords = published.plotted_chords(published.key_of(curve)).iloc[-2:]
    earlier, later = (number(float(f"{chord:.2g}")) for chord in chords)
    first, middle, last = published.PLOTTED_SIZES[-3:]
    return (
        f" The authors' own losses, model-read from their second version, give about {earlier} "
        f"from N = {first:,} to {middle:,}, and {later} from there to {last:,}."
    )


def _where_it_freezes(on_mnist: Curve, best: View) -> str:
    """Return a sentence on the plateaus that the best evidence does show, if there are any."""
    places = []
    at_small_sizes = freezes_at_small_sizes(on_mnist)
    if at_small_sizes.holds and not at_small_sizes.remark:
        places.append("at small N on MNIST")
    frozen = [short_name(curve) for curve in best.curves("synthetic") if freezes(curve).holds]
    if frozen:
        others = "" if len(frozen) == len(best.curves("synthetic")) else ", though not with every κ"
        places.append(f"at large N on our synthetic data with {listed(frozen)}{others}")
    return f" C does freeze {', and '.join(places)}." if places else ""
