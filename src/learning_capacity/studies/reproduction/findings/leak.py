"""The finding that the printed protocol tests a model on rows that it trained on.

`papers` is our results as read by the paper's method, and `best` as read by the best evidence. U is
the held-out loss, and C the learning capacity.
"""

from ...comparisons import is_above
from ...paper import published
from ...paper.methods import View
from ...paper.recipe import leaves_at_full_size
from .finding import Finding


def protocol_leaks(papers: View, best: View) -> Finding | None:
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
    text += _leak_and_the_leaves(papers, best)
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


def _leak_and_the_leaves(papers: View, best: View) -> str:
    """Return a sentence on a forest's C per leaf, if the best evidence is lower on every table."""
    with_leak, without_leak = (
        [
            curve.capacity().value / leaves_at_full_size(curve).iloc[-1]
            for curve in view.large_tables("forests")
        ]
        for view in (papers, best)
    )
    if not (with_leak and without_leak) or max(without_leak) >= min(with_leak):
        return ""
    return (
        f" Counted as for {published.TREES:,} trees, a forest's C is {min(with_leak):.2%} to "
        f"{max(with_leak):.2%} of its leaves by the paper's method, and {min(without_leak):.2%} to "
        f"{max(without_leak):.2%} by the best evidence."
    )
