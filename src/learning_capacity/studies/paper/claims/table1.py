"""The claims of Table 1.

U is the held-out loss, C the learning capacity, and p the number of weights. A `View` reads the
results by one method: the paper's, or the best evidence. A `Case` holds (True), fails (False) or
cannot tell (None), by 95% intervals.
"""

from dataclasses import replace
from functools import partial

from ....stats.interval import Interval
from ...comparisons import is_above, is_within, scaled
from ...curve import Curve, largest_common_size
from ...formatting import plus_minus, ranged
from .. import published
from ..methods import View, short_name
from ..recipe import Departure
from .claim import MORE_REPEATS, Case, Claim
from .shapes import NEAR, TINY, remark_on_collapsed_fits, share_of_weights

_ONE_PERCENT = 0.01
# Half of the last digit that the table prints.
_ROUNDING = {"accuracy": 0.0005, "loss": 0.005, "capacity": 0.5}
_TITLES = {"capacity": "C", "loss": "loss", "accuracy": "accuracy"}
_EXTRAPOLATION = Departure("that extrapolation against it", MORE_REPEATS)
_NEAR_RULE = f"At the largest N, C over the number of weights p is within a factor of {NEAR} of 1%."
_MATCH_RULE = (
    "Our interval must overlap the paper's, allowing for its rounding, and be narrower than twice "
    "the paper's upper limit. A better accuracy or loss than the paper's reaches it too. "
    "An extrapolated C fails only if the last measured slope does too."
)


def matches_table(curve: Curve, quantity: str, name: str) -> Case:
    """Test a curve's "accuracy", "loss" or "capacity" against its row of the table."""
    in_the_table = getattr(published.TABLE1[published.key_of(curve)], quantity)
    value, low, high = in_the_table
    theirs = Interval(value, low - _ROUNDING[quantity], high + _ROUNDING[quantity])
    case = _compare(curve, quantity, theirs, name)
    ours = getattr(curve, quantity)()
    if _overlap(ours, theirs) and not _overlap(ours, in_the_table):
        case = replace(case, remark="only within the table's rounding")
    if quantity != "capacity":
        return case
    if curve.fit:
        return replace(case, remark=remark_on_collapsed_fits([curve]) or case.remark)
    last_chord = curve.last_chord()
    text = f"{case.text}. It is extrapolated from a last measured slope of {ranged(last_chord)}"
    if _overlap(last_chord, theirs):
        return replace(case, text=text, departure=_EXTRAPOLATION)
    return replace(case, text=text)


def _overlap(ours: Interval, theirs: Interval) -> bool:
    return is_within(ours, theirs.low, theirs.high) is not False


def _compare(curve: Curve, quantity: str, theirs: Interval, name: str) -> Case:
    ours: Interval = getattr(curve, quantity)()
    shown = scaled(ours, 100) if quantity == "accuracy" else ours
    text = f"{ranged(shown)} at N = {curve.largest_size:,.0f}"
    if not curve.reaches(published.LARGEST_SIZE):
        return Case(name, text, None, [curve])

    if _overlap(ours, theirs):
        is_precise = ours.high - ours.low < 2 * theirs.high  # a wide interval overlaps anything
        return Case(name, text, is_precise or None, [curve])
    is_higher = ours.value > theirs.value
    if (quantity == "accuracy" and is_higher) or (quantity == "loss" and not is_higher):
        text += ", which is better than the paper's"
        return Case(name, text, True, [curve], remark="ours is better")
    side = "above" if is_higher else "under"
    return Case(name, f"{text}, which is {side} the paper's", False, [curve])


def _near_one_percent(curves: list[Curve]) -> list[Case]:
    return [
        share_of_weights(curve, low=_ONE_PERCENT / NEAR, high=_ONE_PERCENT * NEAR)
        for curve in curves
    ]


def _tiny_on_synthetic_data(view: View) -> list[Case]:
    return [share_of_weights(curve, high=TINY) for curve in view.curves("synthetic")]


def _row_matches(view: View, key: tuple[str, str], quantities: list[str]) -> list[Case]:
    """Test these quantities against the table's row for `key`, a dataset and a learner."""
    curves = [curve for curve in view.image_networks() if published.key_of(curve) == key]
    return [
        matches_table(curve, quantity, name=_TITLES[quantity])
        for curve in curves
        for quantity in quantities
    ]


def _synthetic_capacities_match(view: View) -> list[Case]:
    return [
        matches_table(curve, "capacity", name=short_name(curve))
        for curve in view.curves("synthetic")
        if published.key_of(curve) in published.TABLE1
    ]


def _larger_on_cifar(view: View) -> list[Case]:
    """Test whether each C on CIFAR-10 is above FC-1-100's on MNIST, at a size both reach."""
    cases = []
    for on_mnist in view.curves("mnist-printed"):
        for on_cifar in view.curves("cifar10"):
            pair = [on_cifar, on_mnist]
            size = largest_common_size(pair)
            larger, smaller = (curve.capacity(size) for curve in pair)
            text = f"at N = {size:,.0f}, C is {ranged(larger)} against {ranged(smaller)}"
            cases.append(Case(short_name(on_cifar), text, is_above(larger, smaller), pair))
    return cases


def _row_claim(key: tuple[str, str], quantities: list[str]) -> Claim:
    """Return the claim that one row of the table makes about some of its quantities."""
    row = published.TABLE1[key]
    stated = {
        "accuracy": f"{plus_minus(scaled(row.accuracy, 100), '.1f')}%",
        "loss": f"U = {plus_minus(row.loss, '.2f')}",
        "capacity": f"C = {plus_minus(row.capacity, ',.0f')}",
    }
    subject = _TITLES[quantities[0]] if len(quantities) == 1 else "row"
    text = f"Table 1's {subject} for {row.model} on {row.data}"
    if "capacity" not in quantities:
        text += " is reached"
    return Claim(
        text=text,
        output="table1",
        where="Table 1",
        stated="; ".join(stated[quantity] for quantity in quantities),
        rule=_MATCH_RULE,
        test=partial(_row_matches, key=key, quantities=quantities),
        about="a value",
    )


CLAIMS = [
    Claim(
        text="C/p is near 1% for Table 1's networks on MNIST",
        output="table1",
        where="Abstract, §3.1",
        stated="0.8% and 0.5%",
        rule=_NEAR_RULE,
        test=lambda view: _near_one_percent(view.mnist_networks()),
        about="a value",
    ),
    Claim(
        text="C/p is near 1% on CIFAR-10",
        output="table1",
        where="Abstract, §3.1",
        stated="1.7% and 1.9%",
        rule=_NEAR_RULE,
        test=lambda view: _near_one_percent(view.curves("cifar10")),
        about="a value",
    ),
    Claim(
        text="C/p is tiny on the synthetic data",
        output="table1",
        where="Table 1",
        stated="1.4% to 0.1%",
        rule=f"At the largest N, C is under {TINY:.0%} of the network's true number of weights.",
        test=_tiny_on_synthetic_data,
    ),
    *(
        _row_claim(("mnist", network), [quantity])
        for quantity in _TITLES
        for network in ("fc-1-100", "lenet")
    ),
    _row_claim(("cifar10", "allcnn"), list(_TITLES)),
    _row_claim(("cifar10", "wide-resnet"), list(_TITLES)),
    Claim(
        text="Table 1's C on the synthetic data",
        output="table1",
        where="Table 1",
        stated="1,117; 870; 112; 70",
        rule=_MATCH_RULE,
        test=_synthetic_capacities_match,
        about="a value",
    ),
    Claim(
        text="C is larger on CIFAR-10 than on MNIST",
        output="table1",
        where="Table 1",
        stated="4,571 and 5,805 against 609",
        rule="At the largest common N, each C on CIFAR-10 is above that of FC-1-100 on MNIST.",
        test=_larger_on_cifar,
        needs_full_size=False,
    ),
]
