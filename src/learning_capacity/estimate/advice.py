"""More data, or another model? The decision, and its wording."""

from typing import Literal

from .fit_result import Interval
from .measurement import Measurement
from .regime import Regime

Finding = Literal[
    "too small",
    "no loss",
    "no signal",
    "too noisy",
    "too little data",
    "diminishing returns",
    "more data pays",
    "more data buys little",
    "cannot tell",
]
WORTHWHILE_SHARE = 0.01  # of U, gained by doubling the data
_FEWEST_ROWS = 48
_NEGLIGIBLE_SHARE = 1e-9  # of the baseline's loss
_WELL_UNDER = 0.7  # of it: a loss this low is no sign of a lack of signal, however unsure


def decide(measurement: Measurement, regime: Regime, gain: Interval) -> Finding:
    """The first finding that applies."""
    top = len(measurement.n) - 1
    if measurement.has_baseline:
        if measurement.n[top] < _FEWEST_ROWS:
            return "too small"
        if measurement.energy[top] <= _NEGLIGIBLE_SHARE * measurement.values[-1]:
            return "no loss"
        if measurement.interval(measurement.weights([top, -1], [1, -1])).high >= 0:
            if measurement.energy[top] < _WELL_UNDER * measurement.values[-1]:
                return "too noisy"
            return "too little data" if _recent_fall(measurement).low > 0 else "no signal"
    worthwhile = WORTHWHILE_SHARE * abs(measurement.energy[top])
    if regime in ("flat", "falling"):
        return "diminishing returns"
    if regime == "growing" or gain.low > worthwhile:
        return "more data pays"
    return "more data buys little" if gain.high < worthwhile else "cannot tell"


def advise(measurement: Measurement, regime: Regime, gain: Interval, *, from_cells: bool) -> str:
    """`from_cells` says that we trained the models, and so could train more of them."""
    n, energy = measurement.n[-1], measurement.energy[-1]
    share = f", or {gain.value / abs(energy):.1%} of it" if abs(gain.value) < abs(energy) else ""
    doubling = (
        f"Doubling the data from {n:,.0f} to {2 * n:,.0f} rows should lower the loss by "
        f"{gain.value:.2g} nats (95% interval {gain.low:.2g} to {gain.high:.2g}){share}."
    )
    beaten = f"its loss is {energy:.3g} nats, and ignoring the features gives"
    match decide(measurement, regime, gain):
        case "too small":
            return (
                f"Too little data to tell: the largest training set has only {n:,.0f} rows. "
                "Only more rows would settle it; a few hundred are a start."
            )
        case "no loss":
            return (
                "The model already predicts the held-out rows exactly, so more data cannot help. "
                "If that is a surprise, look for a column that gives the target away."
            )
        case "no signal":
            return (
                f"This model finds no signal here: {beaten} {measurement.values[-1]:.3g}. The loss "
                "is not clearly falling either. Change the features or the model."
            )
        case "too noisy":
            return (
                f"Cannot tell yet: {beaten} {measurement.values[-1]:.3g}, but the "
                "measurement is too "
                f"noisy to be sure even of that. {_remedy(measurement, from_cells)}"
            )
        case "too little data":
            return (
                f"Too little data for this model: {beaten} {measurement.values[-1]:.3g}, so it is "
                "not yet clearly better, but the loss is falling. Get more data, or use a simpler "
                f"model. {doubling}"
            )
        case "diminishing returns":
            left = max(measurement.capacity(n).value / n, gain.value)
            left = min(left, energy) if energy > 0 else left
            return (
                f"Diminishing returns: the capacity is {regime}, so about "
                f"{left:.2g} nats are left to gain, however much data "
                f"is added. To do better than that, change the model. {doubling}"
            )
        case "more data pays":
            growing = ": the capacity is still growing" if regime == "growing" else ""
            return f"More data pays{growing}. {doubling}"
        case "more data buys little":
            rising = " The loss has been rising." if _recent_fall(measurement).high < 0 else ""
            return f"More data buys little.{rising} {doubling} To do better, change the model."
        case _:
            remedy = _remedy(measurement, from_cells)
            return f"Cannot tell whether more data would pay. {doubling} {remedy}"


def replicates_would_help(measurement: Measurement) -> bool:
    """Whether replicates, and not the finite data set, limit the precision of C at the top."""
    between, rows = measurement.variances(
        measurement.weights(*measurement.capacity_weights(measurement.n[-1]))
    )
    return between > rows


def _remedy(measurement: Measurement, from_cells: bool) -> str:
    if not from_cells:
        return "Measuring more sizes, larger ones or each more precisely would settle it."
    if replicates_would_help(measurement):
        return "More replicates may settle it: most of the noise comes from training."
    return "Only more rows would settle it: more replicates would change little."


def _recent_fall(measurement: Measurement) -> Interval:
    """How far U fell over the top two chords."""
    small, large = measurement.spans[-2:].T
    weights = measurement.weights(measurement.chord_index[-2:], 1 / small - 1 / large)
    return measurement.interval(weights)
