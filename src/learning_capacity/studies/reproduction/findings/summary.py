"""The page's abstract and its main findings. Every number in them is read from the results.

A finding is left out unless the results bear out its heading.

`papers` is our results as read by the paper's method, and `best` as read by the best evidence. U is
the held-out loss, and C the learning capacity.
"""

from collections.abc import Sequence

from ....wording import counted, listed
from ...curve import Curve, largest_common_size
from ...formatting import number, ranged
from ...numbers import Numbers
from ...paper import published
from ...paper.claims.bayes import LIKE_PAC_BAYES
from ...paper.claims.shapes import SAME_ORDER, TINY
from ...paper.claims.table import JudgedClaim, count_verdicts
from ...paper.claims.verdict import Verdict
from ...paper.claims.widths import LOSS_RISES_WITH_CAPACITY
from ...paper.figures.findings import by_kind_of_loss
from ...paper.methods import BEST_EVIDENCE, METHODS, PAPERS_METHOD, View, short_name
from ...paper.sweep import capacity_on_weights, slopes_beside_the_authors, sweep_table
from .cifar import on_cifar
from .finding import Finding, percentages, shares_of_weights
from .freezing import capacity_has_not_frozen
from .leak import protocol_leaks

# Calibration counts as raising C if it adds this share.
_NOTABLE_RISE = 0.1


def main_findings(numbers: Numbers, judged: Sequence[JudgedClaim]) -> list[Finding]:
    """Return the findings that these results bear out. The quick scale's stand-ins have none."""
    if numbers.scale == "quick":
        return []
    papers = View(numbers, PAPERS_METHOD)
    best = View(numbers, BEST_EVIDENCE)
    verdicts = dict(judged)
    findings = [
        _few_weights_are_used(papers, best),
        on_cifar(papers, best),
        _like_pac_bayes(verdicts[LIKE_PAC_BAYES]),
        _no_double_descent(verdicts[LOSS_RISES_WITH_CAPACITY]),
        capacity_has_not_frozen(papers, best),
        protocol_leaks(papers, best),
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


def _few_weights_are_used(papers: View, best: View) -> Finding | None:
    """Report that C is a tiny share of the MNIST networks' weights, if both methods find it."""
    curves = papers.mnist_networks()
    ours = shares_of_weights(curves)
    by_best_evidence = shares_of_weights(best.mnist_networks())
    rows = [published.TABLE1.get(published.key_of(curve)) for curve in curves]
    if not (ours and by_best_evidence and all(rows)) or max(ours + by_best_evidence) > TINY:
        return None
    theirs = [row.capacity.value / row.weights for row in rows if row]
    exception = _exception_among_widths(best)
    return Finding(
        heading="A network uses few of its weights, as the paper says.",
        text=f"For {listed([curve.learner_label for curve in curves])} on MNIST, its method gives "
        f"us a C of {percentages(ours)} of the weights, where it has {percentages(theirs)}. The "
        "best evidence, which extends the measured slopes to the largest N, gives "
        f"{percentages(by_best_evidence)}.{exception}",
        output="table1",
        in_abstract="The central result stands: on MNIST, the capacity of their main networks is "
        f"{min(ours + by_best_evidence):.1%} to {max(ours + by_best_evidence):.1%} of their number "
        f"of weights{', though our narrowest networks use far more' if exception else ''}.",
    )


def _exception_among_widths(best: View) -> str:
    """Return a sentence on the network with the largest C per weight, unless that is tiny."""
    curves = best.curves("widths")
    shares = shares_of_weights(curves)
    if not curves or max(shares) <= TINY:
        return ""
    curve = curves[shares.index(max(shares))]
    text = f" Our narrow networks use far more: {max(shares):.0%} for {curve.learner_label}."
    slopes = slopes_beside_the_authors(curve)
    if slopes:
        text += (
            f" From N = {slopes.start:,} up, its slope is {slopes.ours:.0%}, and that of the "
            f"authors' model-read losses {slopes.theirs:.0%}, so our training may differ."
        )
    return text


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
    return Finding("On MNIST, much of our C is overconfidence.", text, "overconfidence")


def _last_chord_before_and_after_calibration(curve: Curve) -> tuple[float, float] | None:
    """Return the two values of C, or None if the curve has no calibrated loss."""
    calibrated = by_kind_of_loss(curve).get("calibrated")
    if calibrated is None:
        return None
    return curve.last_chord().value, calibrated.last_chord().value
