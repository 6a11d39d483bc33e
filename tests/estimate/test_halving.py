import numpy as np
import pytest
from scipy import stats

from learning_capacity.data.dataset import Dataset
from learning_capacity.errors import InputError
from learning_capacity.estimate.evaluation import Evaluation
from learning_capacity.estimate.metrics.losses import LARGEST_LOSS
from learning_capacity.outcome import Outcome
from learning_capacity.protocols.estimators.chords import measure_halving
from learning_capacity.protocols.halving import Halving
from learning_capacity.protocols.paper import Paper
from learning_capacity.stats.measurement import Measurement
from learning_capacity.store.spill import Outcomes
from learning_capacity.store.typed_json import as_plain, typed
from learning_capacity.tasks import Classification

ROWS = 640
DATA = Dataset(np.zeros((ROWS, 1)), np.arange(ROWS) % 2, 2)
PROTOCOL = Halving(replicates=10, min_rows=16).on(ROWS)
SPLITS = PROTOCOL.splits()
CELLS, TESTS = [split.cell for split in SPLITS], [split.test for split in SPLITS]


def noisy_losses(splits=SPLITS):
    rng = np.random.default_rng(0)
    return [1 + 30 / s.cell.n * (1 + 0.2 * rng.standard_normal(len(s.test))) for s in splits]


def outcomes(splits=SPLITS):
    return {
        s.cell: Outcome(s.test, -loss, loss < 1.2, np.zeros(len(loss), int), decisions=loss)
        for s, loss in zip(splits, noisy_losses(splits), strict=True)
    }


def test_a_chord_and_its_interval_equal_a_plain_computation():
    losses = noisy_losses()
    loss_of = {
        (c.bootstrap, c.fold, c.n, c.block): loss for c, loss in zip(CELLS, losses, strict=True)
    }
    test_of = {(c.bootstrap, c.fold): test for c, test in zip(CELLS, TESTS, strict=True)}
    chords, per_row, parent_rows = [], *({row: [] for row in range(ROWS)} for _ in range(2))
    expected = 0  # the variance that the held-out rows alone cause between replicates
    for key, test in test_of.items():
        children = np.mean([loss_of[*key, 32, block] for block in range(8)], axis=0)
        parents = np.mean([loss_of[*key, 64, block] for block in range(4)], axis=0)
        contributions = (children - parents) / (1 / 32 - 1 / 64)
        chords.append(contributions.mean())
        expected += np.var(contributions, ddof=1) / len(test) / 10**2
        level = np.mean([loss_of[*key, 64, block] for block in range(8)], axis=0)
        for row, contribution, loss in zip(test, contributions, level, strict=True):
            per_row[row].append(contribution)
            parent_rows[row].append(loss)
    seen = np.var(chords, ddof=1) / 10
    across = np.var([np.mean(values) for values in per_row.values()], ddof=1) / ROWS
    measured = measure_halving(CELLS, losses, TESTS)
    level = np.var([np.mean(values) for values in parent_rows.values()], ddof=1) / ROWS
    across += level * (np.mean(chords) / measured.levels[1]) ** 2  # the training rows' luck
    row_freedom = measured.row_freedom[measured.chord_index[1]]
    assert 0.5 * ROWS < row_freedom < ROWS  # normal errors are worth about all their rows
    between = (9 * seen + 6 * expected) / 15  # the expected counts as 6 degrees of freedom
    freedom = (between + across) ** 2 / (between**2 / 15 + across**2 / row_freedom)
    half = stats.t.ppf(0.975, freedom) * np.sqrt(between + across)

    chord = measured.chords().set_index("n_large").loc[64]
    assert chord["n"] == pytest.approx(0.68 * 64)
    assert chord["capacity"] == pytest.approx(np.mean(chords))
    assert chord["capacity_high"] - chord["capacity"] == pytest.approx(half, rel=0.01)


def test_replicates_with_only_the_top_sizes_sharpen_those_and_leave_the_other_chords():
    losses = noisy_losses()

    def measured(keep):
        kept = [each for each in zip(CELLS, losses, TESTS, strict=True) if keep(each[0])]
        return measure_halving(*zip(*kept, strict=True))

    few, whole = measured(lambda cell: not cell.bootstrap), measured(lambda cell: True)
    mixed = measured(lambda cell: not cell.bootstrap or cell.n >= 256)
    *lower, top = mixed.chord_index
    np.testing.assert_allclose(mixed.values[lower], few.values[lower])
    np.testing.assert_allclose(mixed.levels[-2:], whole.levels[-2:])
    np.testing.assert_allclose(np.diff(mixed.levels)[:-1], np.diff(few.levels)[:-1])
    assert mixed.between[top, top] == pytest.approx(whole.between[top, top], rel=0.01)
    assert mixed.freedom[mixed.chord_index].tolist() == [
        10,
        10,
        10,
        10,
        15,
    ]  # 6 over the replicates less 1


def test_a_steep_capacity_is_not_extrapolated_faster_than_n():
    losses = [np.full(len(s.test), 2 - s.cell.n**0.5 / 20) for s in SPLITS]  # C goes as N^1.5
    measured = measure_halving(CELLS, losses, TESTS)
    last, top = measured.values[measured.chord_index[-1]], measured.capacity(512)
    assert top.value == pytest.approx(last / 0.68)
    assert top.low < last < 512**1.5 / 40 < top.high


def test_the_top_three_chords_are_extrapolated():
    _, shares = measure_halving(CELLS, noisy_losses(), TESTS).capacity_chords(512)
    np.testing.assert_allclose(shares, [-0.445, 0.333, 1.112], atol=1e-3)


def test_a_measurement_survives_json():
    before = measure_halving(CELLS, noisy_losses(), TESTS)
    assert typed(Measurement, as_plain(before)).curve().equals(before.curve())


def test_rows_of_one_group_count_as_one():
    groups = np.arange(ROWS) // 8
    protocol = Halving().on(ROWS, groups=groups)
    splits = protocol.splits()
    effect = np.random.default_rng(0).standard_normal(ROWS // 8)[groups]
    given = protocol.cells, [effect[s.test] for s in splits], [s.test for s in splits]
    ratio = measure_halving(*given, groups=groups).rows[0, 0] / measure_halving(*given).rows[0, 0]
    assert ratio == pytest.approx(8, rel=0.02)


def test_equation_15_is_the_mean_over_all_held_out_rows():
    protocol = Paper(sizes=[50, 100, 200], bootstraps=2, seeds=2).on(ROWS)
    given = outcomes(protocol.splits())
    found = Evaluation(protocol.protocol, DATA, Outcomes(given.items()))
    total = sum(-o.score.sum() for cell, o in given.items() if cell.nominal_n == 100)
    assert found.loss.levels[1] == pytest.approx(total / (2 * 2 * 100))
    assert found.scores[["n", "nominal_n"]].to_numpy().tolist() == [[40, 50], [80, 100], [160, 200]]


def test_votes_are_smoothed_and_other_probabilities_floored():
    score = np.array([-np.inf, np.log(0.3), -np.inf, np.log(0.3)])
    outcome = Outcome(np.arange(4), score, voters=np.array([10, 10, 0, 0]))
    losses = Classification(np.arange(4)).losses(outcome, LARGEST_LOSS)
    np.testing.assert_allclose(np.exp(-losses), [0.25 / 11, 3.25 / 11, 1e-15, 0.3])


def test_without_the_floor_the_loss_is_exact_or_refused():
    def top_loss(score, floored):
        given = outcomes()
        for cell in (cell for cell in given if cell.n == 512):
            given[cell].score[:] = score
        return Evaluation(
            PROTOCOL.protocol, DATA, Outcomes(given.items()), floored=floored
        ).loss.levels[-1]

    assert top_loss(-80, floored=True) == pytest.approx(15 * np.log(10))
    assert top_loss(-80, floored=False) == pytest.approx(80)
    with pytest.raises(InputError, match="probability of 0"):
        top_loss(-np.inf, floored=False)


def test_diverged_models_are_counted_and_left_out():
    given = outcomes()
    lost = [CELLS[0], next(cell for cell in CELLS if cell.n == 64 and cell.fold == 3)]
    given |= {cell: Outcome(status="diverged") for cell in lost}
    found = Evaluation(PROTOCOL.protocol, DATA, Outcomes(given.items()))
    assert np.isfinite(found.loss.curve()).all(axis=None)
    assert found.scores.set_index("n")["failed"].to_dict() == {
        16: 0,
        32: 0,
        64: 1,
        128: 0,
        256: 0,
        512: 1,
    }
    assert found.scores["models"].iloc[-1] == 9
    assert "1 of 80 models at n = 64 diverged" in " ".join(found.warnings)
    assert (found.cells["status"] == "diverged").sum() == 2


def test_a_curve_of_diverged_models_is_an_error():
    given = {cell: Outcome(status="diverged") for cell in CELLS}
    with pytest.raises(InputError, match="models diverged"):
        Evaluation(PROTOCOL.protocol, DATA, Outcomes(given.items()))
