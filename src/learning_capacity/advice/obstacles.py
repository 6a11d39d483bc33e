"""The decision where a run cannot say what more rows would bring.

A curve's `rows` are those in hand, `top` is its largest training set, and `reach` is the largest
size at which its forecast is tested.
"""

from collections.abc import Callable

from .case import Case, Decision
from .findings import Obstacle, find_obstacle
from .phrases import a_metric_of, about, standing_now


def decide_on_obstacle(case: Case) -> Decision | None:
    """Return the decision that an obstacle forces, if there is one."""
    obstacle = find_obstacle(case.curve)
    return _DECISIONS[obstacle](case) if obstacle else None


def use_your_rows_first(case: Case) -> Decision:
    """Decide on a run that a limit on its cost kept far under the rows in hand."""
    curve = case.curve
    shown = case.familiar or curve  # such as the accuracy, in place of a loss in nats
    with_all = ""
    if curve.rows <= curve.reach:
        with_all = (
            f"With all of them it should have {a_metric_of(shown, about(shown, curve.rows))}."
        )
    return case.decided(
        "do not buy",
        f"Don't buy more rows yet: no model was trained on more than {curve.top:,.0f} of the "
        f"{curve.rows:,.0f} that you have.",
        standing_now(case),
        with_all,
        "Measure with more of them first.",
    )


def _did_not_train(case: Case) -> Decision:
    diagnosis = case.curve.pilot.diagnosis
    assert diagnosis
    return case.decided(
        "cannot tell",
        "Training failed, so there is no telling yet.",
        f"Of the largest models, {diagnosis.untrained:.0%} did not train: they diverged, or do no "
        "better than chance on their own training rows.",
        "Scale the features, or change the learning rate or the epochs. A linear model shows "
        "whether there is anything to learn.",
    )


def _too_small(case: Case) -> Decision:
    """Blame the user's own test set if it is the smaller, and else the training rows."""
    diagnosis = case.curve.pilot.diagnosis
    held_out = diagnosis and diagnosis.own_held_out
    if held_out and held_out < case.curve.top:
        return case.decided(
            "cannot tell",
            f"Too little data to tell: only {held_out:,} rows are held out.",
            "Score the models on more.",
        )
    return case.decided(
        "cannot tell",
        f"Too little data to tell: the largest training set has only {case.curve.top:,.0f} rows.",
        "Only more rows to train on would settle it; a few hundred are a start.",
    )


def _no_signal(case: Case) -> Decision:
    subject = "the models find" if case.chosen_from > 1 else "the model finds"
    return case.decided(
        "do not buy",
        f"Don't buy more rows: {subject} no signal here.",
        "The predictions follow the target no better than guessing does, and more rows of the same "
        "kind are unlikely to change that.",
        "Try new features or another kind of model, and check the labels.",
    )


def _signal_unknown(case: Case) -> Decision:
    return case.decided(
        "cannot tell",
        "Cannot tell yet: these rows are too few to show whether there is any signal.",
        "The predictions are not clearly better than guessing, so a good score may be luck.",
        "A few hundred more rows would settle it. Stronger features or a simpler model may show a "
        "signal with these.",
    )


_DECISIONS: dict[Obstacle, Callable[[Case], Decision]] = {
    "did not train": _did_not_train,
    "too small": _too_small,
    "no signal": _no_signal,
    "signal unknown": _signal_unknown,
}
