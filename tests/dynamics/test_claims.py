"""Verdicts on made-up tables whose answer is known, falling each way."""

import numpy as np
import pandas as pd
import pytest

from learning_capacity.studies.dynamics.claims import judge
from learning_capacity.studies.numbers import AnalysisResult
from learning_capacity.studies.setups import AnalysisSetup

MADE_UP = AnalysisSetup(settings={}, status="ok", data="made up")

STEPS = np.arange(11)
VARIANTS = [("unconstrained", 0), ("fixed_norm", 0), ("lagrange", 0)]
VARIANTS += [("penalty", penalty) for penalty in (1, 2, 3)]


def judge_circles(trend, status="separated", by_penalty=range(4)):
    runs = [
        pd.DataFrame(
            {
                "optimiser": "adam",
                "matrices": 4,
                "variant": variant,
                "penalty": penalty,
                "seed": 0,
                "status": status,
                "separated_at": 2 if status == "separated" else np.nan,
                "on_grid": True,
                "step": STEPS,
                "rho": 20 + by_penalty[penalty] + trend * STEPS * (variant != "fixed_norm"),
                **dict.fromkeys(["margin", "normalised_margin"], 20 + trend * STEPS),
                **dict.fromkeys(["distance", "lagrange_distance"], 1 - trend * STEPS / 10),
            }
        )
        for variant, penalty in VARIANTS
    ]
    return judge(
        AnalysisResult("dynamics/trajectories", MADE_UP, pd.concat(runs, ignore_index=True))
    )


def judge_images(part, **columns):
    return judge(AnalysisResult(f"dynamics/{part}", MADE_UP, pd.DataFrame(columns)))


def test_runs_that_follow_the_theory_support_every_claim():
    assert [claim.verdict for claim in judge_circles(1)] == ["supported"] * 8


def test_runs_that_go_the_other_way_support_none_of_the_trends():
    assert [claim.verdict for claim in judge_circles(-1)[1:7]] == ["not supported"] * 6


def test_runs_that_never_separate_are_counted_and_decide_nothing_else():
    separates, *others = judge_circles(1, "never separated")
    assert (separates.finding, separates.verdict) == (
        "0 of 6 runs; 6 never separated",
        "not supported",
    )
    assert {claim.verdict for claim in others} == {"untested"}


def test_a_line_needs_both_a_close_fit_and_the_right_slope():
    x = np.arange(5.0)
    raw, normalised, error = judge_images(
        "normalisation",
        train_loss=x,
        test_loss=[1, 3, 0, 3, 1],
        train_excess=x,
        test_excess=2 * x,
        test_error=-x,
    )
    assert (raw.verdict, raw.value) == ("not supported", pytest.approx(0))
    assert normalised.verdict == "supported"
    assert normalised.finding.startswith("slope 2 ")
    assert (error.verdict, error.value) == ("not supported", pytest.approx(1))


@pytest.mark.parametrize(
    ("shift", "verdict"), [(-0.05, "supported"), (0, "mixed"), (0.05, "not supported")]
)
def test_the_gap_is_compared_seed_by_seed_among_widths_that_fit(shift, verdict):
    gap = np.array([0.1, 0.2, 0.3])
    falls, informs, _ = judge_images(
        "width",
        width=np.repeat([2, 8, 32], 3),
        seed=[0, 1, 2] * 3,
        status=["not separated"] + ["separated"] * 8,
        gap=[0, 0, 0, *gap, *(gap + shift + [0.001, 0, -0.001])],
        hard_bound=np.arange(9.0) + 2,
        best_bound=1.2,
    )
    assert (falls.verdict, falls.value) == (verdict, pytest.approx(shift))
    assert "from width 8 to 32" in falls.finding
    assert informs.verdict == "not supported"


def test_rho_that_ignores_the_penalty_does_not_follow_it():
    assert judge_circles(1, by_penalty=[0, 1, 3, 2])[-1].verdict == "not supported"


@pytest.mark.parametrize(("sign", "verdict"), [(1, "supported"), (-1, "not supported")])
def test_the_bound_and_the_lines_fall_each_way(sign, verdict):
    x = np.arange(1.0, 6)
    bounds = {"hard_bound": x, "best_bound": 1 - sign / 2, "gap": sign * x}
    _, *on_width = judge_images("width", width=8, seed=x, status="separated", **bounds)
    losses = dict.fromkeys(["test_loss", "test_excess", "test_error"], sign * x)
    on_losses = judge_images("normalisation", train_loss=x, train_excess=x, **losses)
    assert [claim.verdict for claim in (*on_width, *on_losses)] == [verdict] * 5


@pytest.mark.parametrize(
    ("weights", "power", "verdict"), [(1000, -1, "supported"), (50, 1, "not supported")]
)
def test_the_capacity_against_the_weights_and_the_margin(weights, power, verdict):
    capacity = np.array([10.0, 20, 40])
    ends = {"capacity": capacity, "capacity_low": capacity - 1, "capacity_high": capacity + 1}
    found = judge_images(
        "link",
        width=8,
        n=[64, 128, 256],
        weights=weights,
        normalised_margin=capacity**power,
        **ends,
    )
    assert [claim.verdict for claim in found] == [verdict] * 2
