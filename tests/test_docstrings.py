"""All that the API reference shows documents each parameter, and has an example that holds."""

import doctest
import inspect
import re
from pathlib import Path

import pytest

import learning_capacity

PAGE = (Path(__file__).parents[1] / "docs/reference/api.md").read_text(encoding="utf-8")
ENTRIES = re.findall(r"^::: learning_capacity\.(\w+)(?:\n.*members: \[(.*)\])?", PAGE, re.M)
FUNCTIONS = {}
for name, members in ENTRIES:
    subject = getattr(learning_capacity, name)
    if inspect.isfunction(subject) or name == "TorchLearner":
        FUNCTIONS[name] = subject
    for member in filter(None, members.split(", ")):
        attribute = inspect.getattr_static(subject, member, None)
        if inspect.isfunction(attribute):
            FUNCTIONS[f"{name}.{member}"] = attribute


def test_the_reference_has_every_public_name():
    assert sorted(name for name, _ in ENTRIES) == sorted(learning_capacity.__all__)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_parameter_is_documented(name):
    documented = re.findall(r"^(\w+(?:, \w+)*) :", inspect.getdoc(FUNCTIONS[name]), re.M)
    parameters = set(inspect.signature(FUNCTIONS[name]).parameters) - {"self"}
    assert parameters <= set(", ".join(documented).split(", "))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::learning_capacity.CapacityWarning")
@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_example_holds(name, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    example = doctest.DocTestParser().get_doctest(FUNCTIONS[name].__doc__, {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > 0
    assert failed == 0
