"""A model's description changes when its code does, wherever that code lies."""

import sys
import threading
import warnings
from types import ModuleType

import pytest
from sklearn.datasets import load_iris
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from learning_capacity import estimate_capacity
from learning_capacity.errors import CapacityWarning
from learning_capacity.store.fingerprint import describe

USES_F = "from my_helper import f\nmodel = lambda x: f(x)"


def described(monkeypatch, helper, model):
    module = ModuleType("my_helper")
    exec(helper, vars(module))
    monkeypatch.setitem(sys.modules, "my_helper", module)
    scope = {"__name__": "__main__"}
    exec(model, scope)
    return describe(scope["model"])


@pytest.mark.parametrize(
    ("helper", "model"),
    [
        ("def f(x): return x + {}", "import my_helper\nmodel = lambda x: my_helper.f(x)"),
        (
            "import functools as t\n@t.singledispatch\ndef f(x): 0\nf.register(int, lambda: {})",
            USES_F,
        ),
        ("SCALE = {}", "def model():\n import my_helper\n return my_helper.SCALE"),
        ("", "class model:\n COLUMNS = [0, {}]"),
        ("", "class model:\n @property\n def depth(self): return {}"),
        ("import functools\n@functools.cache\ndef f(): return {}", USES_F),
        ("import numpy\nf = numpy.vectorize(lambda x: x + {})", USES_F),
        ("import argparse\ndef g(): return {}\nf = argparse.Namespace(step=g)", USES_F),
        ("", "import functools\nclass model:\n @functools.cache\n def depth(self): return {}"),
        ("", "import functools\nclass model:\n @functools.cached_property\n def a(_): return {}"),
        ("", "class Settings: pass\nmodel = Settings()\nmodel.depth = {}"),
        ("", "from sklearn.svm import SVC\nclass model:\n inner = SVC(C={})"),
        ("", "WIDTHS = [{}]\ndef model():\n WIDTHS.append(2)\n return [w for w in WIDTHS]"),
    ],
)
def test_an_edit_changes_the_description(monkeypatch, helper, model):
    first, again, edited = (
        described(monkeypatch, helper.format(value), model.format(value)) for value in (1, 1, 2)
    )
    assert first == again != edited


def test_the_weights_of_a_pretrained_layer_count():
    torch = pytest.importorskip("torch")
    encoder = torch.nn.Linear(2, 2)

    def factory():
        return torch.nn.Sequential(encoder)

    before = describe(factory)
    torch.nn.init.zeros_(encoder.weight)
    assert describe(factory) != before


def test_a_library_outside_the_environment_is_not_followed(monkeypatch):
    monkeypatch.setattr(sys.modules[Ridge.__module__], "__file__", "/elsewhere/ridge.py")
    assert describe(Ridge) == "sklearn.Ridge"


def test_a_fitted_model_inside_another_counts():
    def frozen(slope):
        return describe(FrozenEstimator(Ridge().fit([[0], [1]], [0, slope])))

    assert frozen(1) == frozen(1) != frozen(2)


def test_closures_over_a_list_that_they_read_and_append_to_differ_and_a_log_does_not_count():
    def closures(start):
        widths, log = [start], [start]

        def reads():
            widths.append(2)
            return widths

        return describe(reads), describe(lambda: log.append(1))

    (first, logs), (second, logs_too) = closures(1), closures(5)
    assert first != second and logs == logs_too


def test_a_model_that_cannot_be_told_from_another_shares_no_key_and_says_why():
    class Opaque:
        def __init__(self, scale):
            self.scale, self.lock = scale, threading.Lock()

        def __repr__(self):
            return "Opaque"

    with pytest.warns(CapacityWarning, match="lock whose state cannot be read.*not reused"):
        assert describe(Opaque(1)) != describe(Opaque(1))


def test_an_edit_to_a_cached_helper_is_measured_and_not_served_from_the_store(
    monkeypatch, tmp_path
):
    x, y = load_iris(return_X_y=True)

    def loss(factor, cache):
        scope = {"__name__": "__main__"}
        exec(
            f"import functools\n@functools.cache\ndef k(): return {factor}\nf = lambda x: x * k()",
            scope,
        )
        model = make_pipeline(FunctionTransformer(scope["f"]), LogisticRegression())
        monkeypatch.setattr(sys.modules["__main__"], "k", scope["k"], raising=False)
        with warnings.catch_warnings(action="ignore"):
            result = estimate_capacity(model, x, y, replicates=1, n_jobs=1, cache=cache)
        return result.curve["energy"].iloc[-1]

    assert loss(1, tmp_path) < loss(0.01, tmp_path) == loss(0.01, None)
