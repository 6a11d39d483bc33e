"""The three ways to bring training code: a function, a command, and a torch module."""

import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from support import kind_of, load

from learning_capacity import TorchLearner, estimate_capacity
from learning_capacity.errors import InputError
from learning_capacity.learners.own_code import CommandLearner, split_command
from learning_capacity.measure.cells import Cells
from learning_capacity.protocols.halving import Halving

pytestmark = pytest.mark.filterwarnings("ignore::learning_capacity.errors.CapacityWarning")
X, _codes = make_classification(300, 4, n_redundant=0, random_state=0)
Y = np.array(["no", "yes"])[1 - (_codes ^ _codes[0])]  # not met in sorted order
# The class frequencies, smoothed, in a script that starts at once.
FREQUENCIES = """
import csv, sys
train, test, out = (open(name, mode, newline="") for name, mode in zip(sys.argv[1:], "rrw"))
labels = [row["left"] for row in csv.DictReader(train)]
share = (labels.count("yes") + {prior}) / (len(labels) + 2)
rows = [[i, share, 1 - share] for i, _ in enumerate(csv.DictReader(test))]
csv.writer(out).writerows([["", "yes", "no"], *rows])
"""


def estimate(model, x=X, y=Y, **options):
    return estimate_capacity(model, x, y, **{"replicates": 2, "n_jobs": 1} | options)


def test_a_function_gives_what_its_estimator_gives_on_rows_of_any_kind():
    def fit_predict(paths, y, test_paths, seed):
        train, test = (X[[int(path.stem) for path in own]] for own in (paths, test_paths))
        model = LogisticRegression().fit(train, y)
        return pd.DataFrame(model.predict_proba(test), columns=model.classes_).iloc[:, ::-1]

    def in_sorted_order(x, y, x_test, seed, sample_weight=None):
        return LogisticRegression().fit(x, y, sample_weight).predict_proba(x_test)

    found = estimate(fit_predict, [Path(f"{row}.png") for row in range(300)])
    pd.testing.assert_frame_equal(found.curve, estimate(LogisticRegression()).curve)
    weighted = (
        estimate(m, sample_weight=X[:, 0] ** 2).curve
        for m in (in_sorted_order, LogisticRegression())
    )
    pd.testing.assert_frame_equal(*weighted)
    with pytest.raises(InputError, match="an argument sample_weight"):
        estimate(fit_predict, sample_weight=np.ones(300))


@pytest.mark.parametrize(
    ("gives", "message"),
    [
        (lambda rows: np.full((rows, 3), 0.5), r"the shape \(60, 3\), and must give \(60, 2\)"),
        (lambda rows: np.arange(rows) % 2, "probabilities, not labels"),
        (lambda rows: ["yes"] * rows, "probabilities, not labels"),
        (lambda rows: np.ones((rows, 2)), "a sum of 1"),
        (lambda rows: pd.DataFrame(np.full((rows, 2), 0.5)), "Name each by one of the labels"),
        (lambda rows: None, "the shape"),
    ],
)
def test_a_wrong_answer_names_the_cell(gives, message):
    with pytest.raises(InputError, match=rf"failed in the cell \(n=15.*{message}"):
        estimate(lambda x, y, x_test, seed: gives(len(x_test)))


def command(folder, source, **options):
    (script := folder / "my script.py").write_text(source)
    return CommandLearner(f"'{sys.executable}' -S '{script}' {{train}} {{test}} {{out}}", **options)


def test_a_command_gives_what_the_same_function_gives_and_an_edit_retrains_it(tmp_path):
    def frequencies(x, y, x_test, seed):
        share = ((y == "yes").sum() + 1) / (len(y) + 2)
        return np.tile([1 - share, share], (len(x_test), 1))

    def run(prior):
        learner = command(tmp_path, FREQUENCIES.format(prior=prior))
        return estimate(learner, y=pd.Series(Y, name="left"), replicates=1, cache=tmp_path).curve

    pd.testing.assert_frame_equal(run(1), estimate(frequencies, replicates=1).curve)
    assert not run(2).equals(run(1))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("print('a' * 9000, 'the end'); 1 / 0", "status 1. Its output ended:.*ZeroDivisionError"),
        ("import time; print('busy', flush=True); time.sleep(600)", "time-out of 3 s.*busy"),
        ("print('forgot')", "wrote no CSV file.*forgot"),
        ("import sys; open(sys.argv[3], 'w').write('0.5,0.5')", r"the shape \(1, 2\)"),
    ],
)
def test_a_command_that_fails_names_the_cell_and_shows_its_last_words(tmp_path, source, message):
    with pytest.raises(InputError, match=rf"(?s)failed in the cell \(n=15.*{message}") as caught:
        estimate(command(tmp_path, source, timeout=3 if "sleep" in source else None))
    assert len(str(caught.value)) < 2000


def network():
    from torch import nn

    return nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Tanh(), nn.Linear(8, 2))


def test_the_users_optimiser_a_dataset_and_equal_weights_give_what_the_engines_give():
    torch = pytest.importorskip("torch")
    usual = TorchLearner(network, epochs=3, lr=0.02)
    own = TorchLearner(
        network, epochs=3, optimizer=lambda p: torch.optim.SGD(p, 0.02, 0.9, nesterov=True)
    )
    dataset = torch.utils.data.TensorDataset(torch.tensor(X), torch.tensor(_codes))
    expected = estimate(usual).cells["energy"]
    for result in (
        estimate(own),
        estimate(usual, dataset),
        estimate(usual, sample_weight=np.full(300, 3)),
    ):
        np.testing.assert_allclose(result.cells["energy"], expected, atol=1e-4)


def test_weights_reach_a_networks_training():
    pytest.importorskip("torch")
    y, trusted = np.where(np.arange(300) % 3, Y[::-1], Y), np.arange(300) % 3 == 0
    result = estimate(TorchLearner(network, epochs=20), y=y, sample_weight=trusted)
    assert result.metric("accuracy").curve["value"].iloc[-1] > 0.8


def test_a_rate_that_would_be_ignored_is_refused():
    torch = pytest.importorskip("torch")
    with pytest.raises(InputError, match="give lr, momentum and weight_decay to it"):
        TorchLearner(network, lr=0.1, optimizer=torch.optim.AdamW)


@pytest.mark.parametrize(
    ("layers", "weights"),
    [
        ("nn.Conv2d(1, width, 2), nn.Flatten(), nn.Linear(width, 2)", 23),
        ("nn.Linear(4, width), nn.Linear(width, 2)", 23),
    ],
)
def test_a_configs_network_gets_its_arguments_and_its_images_as_it_wants_them(
    tmp_path, monkeypatch, layers, weights
):
    pytest.importorskip("torch")
    monkeypatch.setattr(sys, "path", list(sys.path))
    np.savez(tmp_path / "mine.npz", X=X.reshape(-1, 1, 2, 2), y=Y)
    (tmp_path / "net.py").write_text(
        "from torch import nn\nfrom learning_capacity import TorchLearner\n"
        f"def make(width): return TorchLearner(lambda: nn.Sequential({layers}))"
    )
    data = load({"source": "npz", "path": str(tmp_path / "mine.npz")}, tmp_path, False)
    kind = kind_of({"kind": "model", "model": f"{tmp_path}/net.py:make", "arguments": {"width": 3}})
    (outcome,) = Cells(kind.learner(data), data).obtain(Halving().on(300).splits()[:1]).values()
    assert outcome.weights == weights and outcome.right.mean() > 0.8


@pytest.mark.parametrize("frame", [pd.DataFrame, pa.table])
def test_columns_are_known_by_their_labels_in_any_frame_and_spelling(frame):
    def fit_predict(x, y, x_test, seed, sample_weight):
        p = LogisticRegression().fit(x, y, sample_weight).predict_proba(x_test)
        return frame({"02": p[:, 1], "01": p[:, 0]})

    found, expected = (estimate(m, y=1 + (Y == "yes")) for m in (fit_predict, LogisticRegression()))
    np.testing.assert_allclose(found.curve["energy"], expected.curve["energy"])


def test_a_metric_settles_the_task_of_a_function():
    stars = np.arange(len(X)) % 5
    result = estimate(lambda x, y, x_test, seed: np.full(len(x_test), 2.0), y=stars, metric="mae")
    assert result.metric().curve["value"].iloc[-1] == pytest.approx(1.2, abs=0.15)


@pytest.mark.slow
@pytest.mark.parametrize(
    "answer",
    [
        lambda p, index: p,
        lambda p, index: p[:, None],
        lambda p, index: pd.DataFrame({"no": 1 - p}),
        lambda p, index: pd.Series(p, index).sort_values(),
        lambda p, index: pd.DataFrame({"yes": p, "no": 1 - p}, index).iloc[::-1],
    ],
)
def test_one_probability_per_row_and_rows_in_another_order(answer):
    def fit_predict(x, y, x_test, seed):
        return answer(LogisticRegression().fit(x, y).predict_proba(x_test)[:, 1], x_test.index)

    found, expected = (estimate(m, pd.DataFrame(X)) for m in (fit_predict, LogisticRegression()))
    np.testing.assert_allclose(found.curve["energy"], expected.curve["energy"])


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.slow
def test_sigterm_ends_the_commands_and_removes_the_copies_of_the_rows(tmp_path, jobs):
    (scratch := tmp_path / "tmp").mkdir()
    (tmp_path / "fit.sh").write_text(
        "if [ $(wc -l < $1) -gt 20 ]; then touch $$.pid; exec sleep 600; fi\n"
        "tail -n +2 $2 | sed s/.*/0/ > $3"
    )
    script = (
        "import numpy as np\nfrom learning_capacity import estimate_capacity\n"
        "from learning_capacity.learners import one_by_one, own_code\n"
        "one_by_one.WORKER_START_SECONDS = 0\n"
        "command = own_code.CommandLearner('sh fit.sh {train} {test} {out}')\n"
        f"estimate_capacity(command, np.eye(60), np.arange(60) / 7, replicates=2, n_jobs={jobs})"
    )
    variables = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, env=variables) as run:
        while len(pids := list(tmp_path.glob("*.pid"))) < jobs:
            assert run.poll() is None
            time.sleep(0.05)
        commands = [psutil.Process(int(file.stem)) for file in pids]
        run.terminate()
        assert run.wait() == -signal.SIGTERM
    _, left = psutil.wait_procs(commands, timeout=5)
    assert [process for process in left if process.status() != psutil.STATUS_ZOMBIE] == []
    assert list(scratch.rglob("*.csv")) == []


@pytest.mark.slow
def test_one_probability_is_that_of_its_name_and_is_refused_where_it_has_two_readings():
    labels = np.where(X[:, 0] > np.quantile(X[:, 0], 0.85), "fraud", "normal")

    def of_fraud(name):
        return lambda x, y, x_test, seed: pd.Series(1 / (1 + np.exp(-x_test[:, 0])), name=name)

    found = estimate_capacity(of_fraud("fraud"), X, labels, metric="roc_auc", replicates=2)
    assert found.metric().curve["value"].iloc[-1] == 1
    with pytest.raises(InputError, match="Name the column by its label"):
        estimate_capacity(of_fraud(None), X, labels, replicates=2)


def test_a_windows_path_keeps_its_backslashes():
    command = r'"C:\Program Files\R\Rscript.exe" .\models\fit.R --dir=\\server\share\ {out}'
    assert split_command(command, "win32") == [
        r"C:\Program Files\R\Rscript.exe",
        r".\models\fit.R",
        "--dir=\\\\server\\share\\",
        "{out}",
    ]


def test_elsewhere_a_command_is_split_as_a_shell_splits_it():
    command = r"""python my\ fit.py -c 'a "b"' #1 "c\"d" {out}"""
    assert split_command(command, "linux") == shlex.split(command)
