"""The four experiments at a tiny size, from the settings to the figures."""

import json
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from sklearn.datasets import load_digits

torch = pytest.importorskip("torch")

from learning_capacity.data.dataset import Dataset  # noqa: E402
from learning_capacity.errors import InputError  # noqa: E402
from learning_capacity.settings import checked  # noqa: E402
from learning_capacity.store.folder import Store  # noqa: E402
from learning_capacity.studies.analyses import ANALYSES, Dynamics, Training  # noqa: E402
from learning_capacity.studies.dynamics import (  # noqa: E402
    images,
    network,
)
from learning_capacity.studies.dynamics.descriptions import RUN_COLUMNS  # noqa: E402
from learning_capacity.studies.dynamics.normalisation import measure_losses  # noqa: E402
from learning_capacity.studies.dynamics.trajectories import circles, separation  # noqa: E402
from learning_capacity.studies.outputs import DYNAMICS, TARGETS  # noqa: E402
from learning_capacity.workflow.steps.draw_output import draw_output  # noqa: E402

SHORT = {"dataset": "digits", "training": {"steps": 40, "rate": 0.03}}
GIVEN = {
    "trajectories": {
        "seeds": 2,
        "train_rows": 60,
        "matrices": [4],
        "penalties": [0.5],
        "records": 10,
        "adam": {"steps": 150},
        "descent": {"steps": 10},  # too few to separate
    },
    "normalisation": {**SHORT, "seeds": 1, "train_rows": 100, "width": 16},
    "width": {**SHORT, "seeds": 2, "train_rows": 100, "widths": [16, 4]},
    "link": {**SHORT, "replicates": 2, "max_rows": 128, "widths": [8]},
}
SETTINGS = {part: one.plain() for part, one in vars(checked(Dynamics, GIVEN)).items()}
PARTS, FIGURES = list(GIVEN), [name for name, output in DYNAMICS.items() if not output.is_table]
_digits = load_digits()
DIGITS = Dataset((_digits.images[:, None] / 6 - 0.8).astype(np.float32), _digits.target, 10)


def run(part, seed=0, data=DIGITS, **changes):
    return checked(ANALYSES[part], SETTINGS[part] | changes).run(data=data, seed=seed)


@pytest.fixture(scope="module")
def tables():
    return {part: run(part) for part in PARTS}


def draw(folder, tables):
    (numbers := folder / "out/numbers/dynamics").mkdir(parents=True)
    for part, table in tables.items():
        about = {"status": "unavailable" if table.empty else "ok", "data": "digits"}
        table.to_csv(numbers / f"{part}.csv.gz", index=False, float_format="%.6g")
        (numbers / f"{part}.json").write_text(json.dumps(about | {"settings": SETTINGS[part]}))
    draw_output("dynamics", "tiny", [], [f"dynamics/{part}" for part in tables], folder / "out")
    return pd.read_csv(folder / "out/dynamics_claims.csv")


@pytest.mark.parametrize("part", PARTS)
def test_the_seed_alone_decides_the_table(tables, part):
    pd.testing.assert_frame_equal(run(part), tables[part])
    assert not run(part, seed=1).equals(tables[part])


def test_the_circles():
    x, y = circles(100, 0)
    np.testing.assert_allclose(x[:2].norm(dim=0), np.where(y > 0, 0.8, 1), rtol=1e-6)
    assert x[2].eq(1).all()


@pytest.mark.parametrize(
    ("margins", "expected"),
    [
        ([-1, 1, 0, 1, 2], ("separated", 3)),
        ([1, 1], ("separated", 0)),
        ([-1, 1, -1], ("lost separation", np.nan)),
        ([-1, 0, 0], ("never separated", np.nan)),
        ([-1, 1, np.nan], ("diverged", np.nan)),
    ],
)
def test_separation_must_last(margins, expected):
    np.testing.assert_equal(separation(np.array(margins, float)), expected)


def test_every_run_is_kept_whether_or_not_it_separates(tables):
    table = tables["trajectories"]
    assert table[table.on_grid].groupby(RUN_COLUMNS).size().tolist() == [11] * (2 * 5 * 2)
    final = table.drop_duplicates(RUN_COLUMNS, keep="last")
    assert set(final.status[final.optimiser == "descent"]) == {"never separated"}
    assert (final.status == "separated").tolist() == (final.margin > 0).tolist()
    assert (final.status == "separated").any()
    assert (final.distance == 0).tolist() == (final.variant == "unconstrained").tolist()
    starts = table[table.step == 0].groupby(["optimiser", "seed"]).distance
    assert (starts.max() - starts.min()).max() < 1e-6


def test_a_traced_run_has_a_row_for_each_change_of_support_vector(tables):
    table = tables["trajectories"]
    changes = table[table.traced & (table.optimiser == "adam")].support_changes
    assert set(changes.diff().dropna()) <= {0, 1}
    assert changes.max() > 10


def test_a_binary_network_is_measured_as_by_hand():
    weights = [torch.tensor([[[3.0], [-4.0]]]), torch.tensor([[[2.0, 0.0]]])]  # f = 6 max(x, 0)
    x, signs = torch.tensor([[1.0, 2.0, 0.5, -1.0]]), torch.tensor([1.0, 1.0, -1.0, 1.0])
    facts, loss = images.measure_binary(weights, x, signs, np.array([0, 1]), np.array([2, 3]))
    assert (facts["status"], facts["rho"], facts["normalised_margin"]) == ("separated", 10, 0.6)
    assert (facts["train_error"], facts["test_error"]) == (0, 1)  # f = 0 counts as wrong
    np.testing.assert_allclose(loss, [math.log(1 + math.exp(6)), math.log(2)])


def test_the_normalised_loss_is_that_of_the_network_of_directions():
    x, labels = images.image_inputs(DIGITS, 2, "cpu"), torch.tensor(DIGITS.y)
    unit, rows = network.random_directions([17, 8, 10], [(0,)]), np.arange(50)
    facts = measure_losses([3 * unit[0], 7 * unit[1]], x, labels, rows, rows + 50)
    loss = torch.nn.functional.cross_entropy(network.forward(unit, x)[0].T[50:100], labels[50:100])
    assert facts["test_excess"] == pytest.approx(loss.item() - math.log(10), abs=1e-6)


def test_minibatch_training_learns_and_does_not_depend_on_the_stack():
    x, signs = images.image_inputs(DIGITS, 1, "cpu"), images.parity_signs(DIGITS, "cpu")
    training = Training(**SHORT["training"], batch_size=32)
    rows = [np.arange(100), np.arange(100, 200)]
    starts = [images.Start(rows[0], 1, seed=(0,)), images.Start(rows[1], 2, seed=(1,))]
    _, stacked = images.train_networks([65, 8, 1], starts, x, signs[None], training)
    (alone,) = images.train_networks([65, 8, 1], starts[1:], x, signs[None], training)
    torch.testing.assert_close(stacked, alone, atol=1e-4, rtol=0)
    assert images.measure_binary(alone, x, signs, rows[1], rows[0])[0]["train_error"] < 0.1


def test_the_link_keeps_its_networks_in_the_store(tables, tmp_path, monkeypatch):
    link = checked(ANALYSES["link"], SETTINGS["link"])
    trained = link.run(data=DIGITS, seed=0, store=Store(tmp_path))
    monkeypatch.setattr("learning_capacity.studies.dynamics.link.train_networks", None)
    for table in (trained, link.run(data=DIGITS, seed=0, store=Store(tmp_path))):
        pd.testing.assert_frame_equal(table, tables["link"])


def test_a_small_data_set_keeps_a_fifth_for_testing():
    train, test = images.hold_out(100, 40_000, 0)
    assert (len(train), sorted([*train, *test])) == (80, list(range(100)))


@pytest.mark.slow
def test_every_output_is_drawn(tables, tmp_path):
    claims = draw(tmp_path, tables)
    assert {path.stem for path in (tmp_path / "out").glob("*.png")} == set(FIGURES)
    assert set(claims.verdict) <= {"supported", "mixed", "not supported", "untested"}
    assert claims.value.isna().tolist() == (claims.verdict == "untested").tolist()


@pytest.mark.slow
def test_diverged_networks_and_absent_data_are_reported(tables, tmp_path, monkeypatch):
    on_images = {name: DYNAMICS[name] for name in DYNAMICS if name not in FIGURES[:-3]}
    monkeypatch.setitem(TARGETS, "dynamics", on_images)
    wild = SETTINGS["link"]["training"] | {"rate": 1e30}
    broken = {part: run(part, training=wild) for part in ("normalisation", "link")}
    for part, table in broken.items():
        assert table.status.tolist() == ["diverged"] * len(tables[part])
    claims = draw(tmp_path, tables | broken | {"width": pd.DataFrame({"status": []})})
    assert claims.verdict.tolist()[-8:] == ["untested"] * 3 + ["missing"] * 3 + ["untested"] * 2
    assert "8 diverged" in (tmp_path / "out/dynamics_claims.md").read_text("utf-8")
    assert "digits was unavailable" in (tmp_path / "out/dynamics_width.csv").read_text("utf-8")


def test_bad_input_names_its_remedy():
    with pytest.raises(InputError, match="Did you mean 'width'"):
        ANALYSES["widht"]
    with pytest.raises(ValidationError, match="dataset"):
        checked(Dynamics, GIVEN | {"width": {}})
    with pytest.raises(InputError, match="need images"):
        run("width", data=Dataset(_digits.data, _digits.target, 10))
    with pytest.raises(InputError, match="pool is 9"):
        run("width", pool=9)
    with pytest.raises(ValidationError, match="none twice"):
        checked(Dynamics, GIVEN | {"trajectories": {"penalties": [1, 1]}})


@pytest.mark.parametrize(
    ("module", "banned"), [("link", "pydantic matplotlib"), ("claims", "torch")]
)
@pytest.mark.slow
def test_training_and_drawing_keep_their_imports_apart(module, banned):
    code = f"import sys, learning_capacity.studies.dynamics.{module}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert set(loaded.stdout.split()).isdisjoint(banned.split())
