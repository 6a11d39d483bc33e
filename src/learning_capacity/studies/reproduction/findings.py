"""The page's abstract and its main findings. Every number in them is read from the results.

A finding is left out unless the results bear out its heading.

`papers` is our results as read by the paper's method, and `best` as read by the best evidence. U is
the held-out loss, and C the learning capacity.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ...wording import counted, listed
from ..comparisons import is_above, is_positive
from ..curve import Curve, largest_common_size
from ..formatting import number, plus_minus, ranged
from ..numbers import Numbers
from ..paper import published
from ..paper.claims.bayes import LIKE_PAC_BAYES
from ..paper.claims.shapes import SAME_ORDER, TINY, freezes, freezes_at_small_sizes, last_step
from ..paper.claims.table import JudgedClaim, count_verdicts
from ..paper.claims.verdict import Verdict
from ..paper.claims.widths import LOSS_RISES_WITH_CAPACITY
from ..paper.figures.findings import by_kind_of_loss
from ..paper.methods import BEST_EVIDENCE, METHODS, PAPERS_METHOD, View, short_name
from ..paper.sweep import capacity_on_weights, sweep_table

_GAP_MAY_BE_OURS = "We have neither their code nor all their settings, so a gap may be ours."
# Calibration counts as raising C if it adds this share.
_NOTABLE_RISE = 0.1
_MIDDLE_SIZE = 10_000
_FAR_ABOVE = 1.25


class Finding(NamedTuple):
    """A heading, a few sentences, and the name of the output that shows the evidence."""

    heading: str
    text: str
    output: str
    # One sentence for the abstract, if the finding belongs there.
    in_abstract: str = ""


def main_findings(numbers: Numbers, judged: Sequence[JudgedClaim]) -> list[Finding]:
    """Return the findings that these results bear out. The quick scale's stand-ins have none."""
    if numbers.scale == "quick":
        return []
    papers = View(numbers, PAPERS_METHOD)
    best = View(numbers, BEST_EVIDENCE)
    verdicts = dict(judged)
    findings = [
        _few_weights_are_used(papers, best),
        _on_cifar(papers, best),
        _like_pac_bayes(verdicts[LIKE_PAC_BAYES]),
        _no_double_descent(verdicts[LOSS_RISES_WITH_CAPACITY]),
        _capacity_has_not_frozen(papers, best),
        _protocol_leaks(papers, best),
        _wider_is_smaller(papers, best),
        _overconfidence(best),
    ]
    return [finding for finding in findings if finding]


def abstract(findings: Sequence[Finding], judged: Sequence[JudgedClaim]) -> str:
    """Return the sentences that follow the abstract's fixed opening."""
    papers, best = (count_verdicts(judged, method) for method in METHODS)
    by_papers_method = [verdicts[PAPERS_METHOD.name] for _, verdicts in judged]
    estimated = sum(
        verdict.word == "confirmed" and verdict.rests_on_an_estimate for verdict in by_papers_method
    )
    remark = f" ({estimated} of them by an estimate)" if estimated else ""
    counts = (
        f"Of the paper's {len(judged)} claims, its own method confirms {papers['confirmed']}"
        f"{remark} and contradicts {papers['contradicted'] or 'none'}. The best "
        "evidence, which has no leak and follows the measured slopes, confirms "
        f"{best['confirmed']} and contradicts {best['contradicted'] or 'none'}. Our runs leave the "
        "rest undecided."
    )
    results = [finding.in_abstract for finding in findings if finding.in_abstract]
    return " ".join([*results, counts])


def _percentages(shares: Sequence[float]) -> str:
    return listed([f"{share:.1%}" for share in shares])


def _shares_of_weights(curves: Sequence[Curve]) -> list[float]:
    return [curve.capacity_per_weight().value for curve in curves]


def _few_weights_are_used(papers: View, best: View) -> Finding | None:
    """Report that C is a tiny share of the MNIST networks' weights, if both methods find it."""
    curves = papers.mnist_networks()
    ours = _shares_of_weights(curves)
    by_best_evidence = _shares_of_weights(best.mnist_networks())
    rows = [published.TABLE1.get(published.key_of(curve)) for curve in curves]
    if not (ours and by_best_evidence and all(rows)) or max(ours + by_best_evidence) > TINY:
        return None
    theirs = [row.capacity.value / row.weights for row in rows if row]
    exception = _exception_among_widths(best)
    return Finding(
        heading="A network uses few of its weights, as the paper says.",
        text=f"For {listed([curve.learner_label for curve in curves])} on MNIST, its method gives "
        f"us a C of {_percentages(ours)} of the weights, where it has {_percentages(theirs)}. The "
        "best evidence, which extends the measured slopes to the largest N, gives "
        f"{_percentages(by_best_evidence)}.{exception}",
        output="table1",
        in_abstract="The central result stands: on MNIST, the capacity of their main networks is "
        f"{min(ours + by_best_evidence):.1%} to {max(ours + by_best_evidence):.1%} of their number "
        f"of weights{', though very narrow networks use far more' if exception else ''}.",
    )


def _exception_among_widths(best: View) -> str:
    """Return a sentence on the network with the largest C per weight, unless that is tiny."""
    curves = best.curves("widths")
    shares = _shares_of_weights(curves)
    if not curves or max(shares) <= TINY:
        return ""
    curve = curves[shares.index(max(shares))]
    return (
        f" Our narrow networks use far more: the last measured slope of {curve.learner_label} is "
        f"{curve.last_chord().value / curve.weights:.0%} of its weights."
    )


def _both_confirm(verdicts: dict[str, Verdict]) -> bool:
    return all(verdict.word == "confirmed" for verdict in verdicts.values())


def _like_pac_bayes(verdicts: dict[str, Verdict]) -> Finding | None:
    """Report that C agrees with the PAC-Bayes dimension, if both methods find it."""
    if not _both_confirm(verdicts):
        return None
    return Finding(
        heading="C is of the order of the PAC-Bayes dimension, as the paper says.",
        text=f"By both methods, the two are within a factor of {SAME_ORDER} at every size.",
        output="figure5",
        in_abstract="As they report, the capacity is of the order of the PAC-Bayes dimension.",
    )


def _no_double_descent(verdicts: dict[str, Verdict]) -> Finding | None:
    """Report that the loss rises with C across the widths, if both methods find it."""
    if not _both_confirm(verdicts):
        return None
    verdict = verdicts[BEST_EVIDENCE.name]
    return Finding(
        heading="Against C, the loss shows no double descent, as the paper says.",
        text="By the best evidence, networks with a larger C clearly have a larger loss at "
        f"{len(verdict.names('holds'))} of {len(verdict.findings)} sizes, and a smaller one at "
        "none.",
        output="figure4",
        in_abstract="Against the capacity, the loss shows no double descent.",
    )


def _capacity_has_not_frozen(papers: View, best: View) -> Finding | None:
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
    points = published.plotted_table(published.key_of(curve)).iloc[-3:]
    chords = (points["energy"].diff() / (1 / points["N"]).diff()).dropna()
    earlier, later = (number(float(f"{chord:.2g}")) for chord in chords)
    first, middle, last = points["N"]
    return (
        f" The authors' own losses, read off their figure, give about {earlier} from N = "
        f"{first:,} to {middle:,}, and {later} from there to {last:,}."
    )


def _where_it_freezes(on_mnist: Curve, best: View) -> str:
    """Return a sentence on the plateaus that the best evidence does show, if there are any."""
    places = []
    if freezes_at_small_sizes(on_mnist).holds:
        places.append("at small N on MNIST")
    frozen = [short_name(curve) for curve in best.curves("synthetic") if freezes(curve).holds]
    if frozen:
        places.append(f"at large N on the synthetic data with {listed(frozen)}")
    return f" C does freeze {', and '.join(places)}." if places else ""


def _protocol_leaks(papers: View, best: View) -> Finding | None:
    """Report the leak, if the paper's protocol clearly inflates the accuracy on coin flips."""
    pair = papers.curves("coin-flips")[:1] + best.curves("coin-flips")[:1]
    if len(pair) < 2 or not is_above(pair[0].accuracy(), pair[1].accuracy()):
        return None
    with_leak, without_leak = (curve.accuracy().value for curve in pair)
    text = (
        "It cuts test folds from a bootstrap, so duplicates of training rows are among the test "
        f"rows. On labels that are nearly coin flips, a forest scores {with_leak:.0%} with that "
        f"leak and {without_leak:.0%} without."
    )
    text += _leak_on_higgs(papers, best)
    for result in papers.analyses("memorisation")[:1]:
        accuracy = result.table.set_index("part")["accuracy"]
        text += (
            f" One {result.setup.learner_label} of ours, trained for {result.settings['epochs']} "
            f"epochs on {result.setup.data}, scores {accuracy['all']:.0%}, but "
            f"{accuracy['unseen']:.0%} on the images that are new to it."
        )
    return Finding(
        heading="Followed as printed, the protocol puts training rows into the test folds.",
        text=f"{text} Whether the authors' code did so is not known.",
        output="leak",
        in_abstract="The protocol, as printed, also leaks training rows into the test folds. We "
        "have not seen the authors' code, so their own runs may not have leaked.",
    )


def _leak_on_higgs(papers: View, best: View) -> str:
    """Return a sentence on a forest's C with and without the leak, both read off the chords."""
    pair = [
        curve.read_by("chords")
        for view in (papers, best)
        for curve in view.curves("forests")
        if curve.dataset == "higgs"
    ]
    if len(pair) < 2:
        return ""
    size = largest_common_size(pair)
    with_leak, without_leak = (number(curve.capacity(size).value) for curve in pair)
    return (
        f" On {pair[0].data_label}, the slopes give a forest a C of {with_leak} at N = "
        f"{size:,.0f}, in place of {without_leak}."
    )


def _on_cifar(papers: View, best: View) -> Finding | None:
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
    text += (
        f" The paper has U = {listed([f'{row.loss.value:.2f}' for row in rows])}, and C = "
        f"{listed([number(row.capacity.value) for row in rows])}. Its accuracies are "
        f"{_percentages([row.accuracy.value for row in rows])}. Ours are "
        f"{_percentages([curve.accuracy().value for curve in curves])} by its protocol, and "
        f"{_percentages([curve.accuracy().value for curve in leak_free])} without the leak."
        f"{_gap_on_the_way(curves)} {_GAP_MAY_BE_OURS}"
    )
    pairs = zip(curves, rows, strict=True)
    if not all(is_above(curve.capacity(), row.capacity) for curve, row in pairs):
        return Finding("CIFAR-10, at the paper's full size.", text, "table1")
    shares = _shares_of_weights(curves + leak_free)
    their_share = max(row.capacity.value / row.weights for row in rows)
    return Finding(
        heading="On CIFAR-10, our capacities are larger than the paper's.",
        text=text,
        output="table1",
        in_abstract=f"On CIFAR-10 we find {min(shares):.0%} to {max(shares):.0%} of the weights, "
        f"where they have about {their_share:.0%}, but our networks may differ from theirs.",
    )


def _gap_on_the_way(curves: Sequence[Curve]) -> str:
    """Return a sentence on our losses at a middle size, if they are far above the authors'."""
    ours = [curve.loss(_MIDDLE_SIZE).value for curve in curves]
    theirs = [published.plotted_loss(curve, _MIDDLE_SIZE) for curve in curves]
    if any(our < _FAR_ABOVE * their for our, their in zip(ours, theirs, strict=True)):
        return ""
    return (
        f" Our losses fall later, which raises C: at N = {_MIDDLE_SIZE:,} they are "
        f"{listed([f'{loss:.1f}' for loss in ours])}, and theirs about "
        f"{listed([f'{loss:.1f}' for loss in theirs])}."
    )


def _wider_is_smaller(papers: View, best: View) -> Finding | None:
    """Report that C falls with the number of weights, if it clearly does by both methods."""
    slopes = []
    for view in (papers, best):
        curves = view.curves("widths")
        line = curves and capacity_on_weights(sweep_table(curves, largest_common_size(curves)))
        if not line or line.slope.high >= 0:
            return None
        slopes.append(ranged(line.slope, ".2g"))
    return Finding(
        heading="Wider networks have the smaller capacity, as the paper says.",
        text=f"The slope of C on the number of weights is {slopes[0]} by its method, where it has "
        f"{number(published.FIGURE1_SLOPE.value)}. By the best evidence it is {slopes[1]}.",
        output="figure1",
    )


def _overconfidence(best: View) -> Finding | None:
    """Report how much of C calibration removes, if it lowers C for every MNIST network."""
    curves = best.curves("mnist-printed", "mnist")
    pairs = filter(None, map(_last_chord_before_and_after_calibration, curves))
    shares = [(before - after) / abs(before) for before, after in pairs]
    if not shares or len(shares) < len(curves) or min(shares) <= 0:
        return None
    text = (
        f"Rescaling the probabilities to match the accuracy removes {min(shares):.0%} to "
        f"{max(shares):.0%} of the last measured slope, in the {counted(len(curves), 'network')} "
        "that we checked."
    )
    rises = []
    for curve in best.curves("synthetic"):
        chords = _last_chord_before_and_after_calibration(curve)
        if chords and 0 < (1 + _NOTABLE_RISE) * chords[0] < chords[1]:
            rises.append(f"from {number(chords[0])} to {number(chords[1])} at {short_name(curve)}")
    if rises:
        text += (
            f" That is not general: on the synthetic data, it raises that slope {listed(rises)}."
        )
    return Finding("On MNIST, much of C is overconfidence.", text, "overconfidence")


def _last_chord_before_and_after_calibration(curve: Curve) -> tuple[float, float] | None:
    """Return the two values of C, or None if the curve has no calibrated loss."""
    calibrated = by_kind_of_loss(curve).get("calibrated")
    if calibrated is None:
        return None
    return curve.last_chord().value, calibrated.last_chord().value
