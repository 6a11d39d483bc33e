"""The estimate for the paper's protocol, against that protocol itself."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from learning_capacity.protocols.paper import PAPER_SIZES, Paper
from learning_capacity.results.leak_estimate import estimate_paper_protocol, unseen_share
from learning_capacity.results.record import CurveRecord
from learning_capacity.stats.unpaired import measure_unpaired

ROWS = 50_000
HALVES = 40_000 // 2 ** np.arange(9)[::-1]


def loss_on_new_rows(distinct_rows):
    return 20 * distinct_rows**-0.3


def leak_free(n=HALVES):
    losses = loss_on_new_rows(n)
    scores = {"n": n, "accuracy": 1 - losses / 10, "accuracy_stderr": 0.0, "models": 1}
    return CurveRecord(
        rows=ROWS,
        measurement=measure_unpaired(n, losses, 0.01 * losses),
        scores=pd.DataFrame(scores),
        protocol="halving",
    )


def test_it_is_what_the_protocol_measures_of_a_model_that_memorises():
    measured = {}
    for split in Paper(sizes=list(PAPER_SIZES), bootstraps=2, seeds=1).on(ROWS).splits():
        is_new = ~np.isin(split.test, split.train)
        loss = is_new.mean() * loss_on_new_rows(len(np.unique(split.train)))
        measured.setdefault(split.cell.n, []).append(loss)
    expected = pd.DataFrame(measured).mean()

    estimate = estimate_paper_protocol(leak_free())
    assert estimate.scores["nominal_n"].tolist() == list(PAPER_SIZES)
    assert estimate.loss.n.tolist() == expected.index.tolist()
    np.testing.assert_allclose(estimate.loss.levels, expected, rtol=0.01)
    np.testing.assert_allclose(estimate.scores["accuracy"], 1 - expected / 10, rtol=0.01)


def test_the_errors_of_the_measured_sizes_carry_over():
    rng = np.random.default_rng(0)
    exact = leak_free()
    draws = []
    for _ in range(300):
        noisy = exact.loss.levels * rng.normal(1, 0.01, len(HALVES))
        loss = measure_unpaired(HALVES, noisy, 0.01 * noisy)
        record = CurveRecord(rows=ROWS, measurement=loss, scores=exact.scores, protocol="halving")
        draws.append(estimate_paper_protocol(record).loss.values)
    stated = np.sqrt(np.diag(estimate_paper_protocol(exact).loss.between))
    np.testing.assert_allclose(np.std(draws, axis=0), stated, rtol=0.15)


@pytest.mark.parametrize(("sizes", "largest"), [(8, 30_000), (6, 6000)])
def test_it_stops_where_the_distinct_rows_pass_the_measured_ones(sizes, largest):
    estimate = estimate_paper_protocol(leak_free(HALVES[:sizes]))
    assert estimate.scores["nominal_n"].max() == largest


def test_a_curve_that_covers_too_few_of_the_papers_sizes_has_none():
    assert estimate_paper_protocol(leak_free(np.array([50, 100, 200]))) is None


def test_the_recorded_wide_resnet_bears_out_the_assumptions():
    path = Path(__file__).parents[2] / "figures/numbers/memorisation/wide-resnet.csv.gz"
    parts = pd.read_csv(path).set_index("part")
    share = unseen_share(40_000, ROWS)
    assert parts["rows"]["unseen"] / parts["rows"]["all"] == pytest.approx(share, abs=0.015)
    assert parts["energy"]["all"] == pytest.approx(share * parts["energy"]["unseen"], rel=0.03)
