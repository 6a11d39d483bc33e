"""The decision where many labels look wrong."""

from ..wording import figure
from .case import Case, Decision

# The number of suspect labels that the user is asked to check.
FIRST_CHECK = 50


def check_labels_first(case: Case, decision: Decision, score_sentence: str) -> Decision:
    """Put a small check of the labels before any purchase, if many look wrong.

    `decision` is the one that holds if the labels are right. A goal that is met stays met, and any
    other decision is replaced. `score_sentence` is the sentence on what the model scores now.
    """
    wrong_share = case.curve.pilot.wrong_labels
    if wrong_share is None:  # it is only set where it is clearly large
        return decision
    finding = f"about {wrong_share.value:.0%} of them look wrong"
    ceiling = (
        f"Against such labels, even a perfect model would score an accuracy of only about "
        f"{figure(1 - wrong_share.value, 2)}."
    )
    check = (
        f"A surprising label need not be an error, so check just the {FIRST_CHECK} likeliest "
        "first, which `estimate` lists in to_check.csv."
    )
    if decision.action == "goal met":
        return decision.with_reasons(f"As for the labels, {finding}.", ceiling, check)
    return case.decided(
        "cannot tell",
        f"Check the labels before you buy rows: {finding}.",
        score_sentence,
        ceiling,
        check,
        "Correct the errors and measure again. If they are nearly all right, pass --trust-labels.",
    )
