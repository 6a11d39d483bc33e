"""The conda environments follow pyproject.toml, and hold what their scripts import."""

import ast
import getpass
import os
import re
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

from learning_capacity.workflow.config.load import resolve

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src"
ENVIRONMENTS = ("analysis", "train-cpu", "train-cuda")
CONDA_TO_PYPI = {"matplotlib-base": "matplotlib", "pytorch-cpu": "torch", "pytorch-gpu": "torch"}
MODULE_TO_PYPI = {
    "curvlinops": "curvlinops-for-pytorch",
    "llvmlite": "numba",  # which pins it
    "PIL": "pillow",
    "python_calamine": "python-calamine",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}
NOT_IN_JOBS = (
    "rich",
    "IPython",
    "pydantic",
    "pydantic_core",
    "yaml",
)  # for a terminal, or a config
RUNS_IN = {
    "prepare_data": ["train-cpu"],
    "check_study": ["train-cpu"],
    "train_cells": ["train-cpu", "train-cuda"],
    "run_analysis": ["train-cpu", "train-cuda"],
    "aggregate_energy": ["analysis"],
    "fit_capacity": ["analysis"],
    "draw_output": ["analysis"],
}


def environment_file(name):
    return yaml.safe_load((ROOT / "envs" / f"{name}.yaml").read_text())


def versions(lines):
    return {CONDA_TO_PYPI.get(r.name, r.name): r.specifier for r in map(Requirement, lines)}


def packages(name):
    entries = environment_file(name)["dependencies"]
    lines = (e["pip"] if isinstance(e, dict) else [e] for e in entries if e != "pip")
    return versions(line for group in lines for line in group)


def imports(path, in_functions):
    """Every module that a file names, in a table of kinds too, but not for type checking alone."""
    waiting = [ast.parse(path.read_bytes())]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = path.relative_to(SOURCE).parts[: -node.level] if node.level else ()
            module = ".".join([*above, *filter(None, [node.module])])
            yield from [module, *(f"{module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Constant) and re.fullmatch(r"[\w.]+:\w+", str(node.value)):
            yield ".".join([*path.relative_to(SOURCE).parts[:-1], node.value.partition(":")[0]])
        elif isinstance(node, ast.FunctionDef) and not in_functions:
            continue
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            waiting += ast.iter_child_nodes(node)


def needs(script):
    """The packages that a script can come to import, each with a file that imports it."""
    found, seen, waiting = {}, set(), [ROOT / "scripts" / f"{script}.py"]
    while waiting:
        path = waiting.pop()
        if path in seen or not path.exists():
            continue
        seen.add(path)
        for module in imports(path, in_functions=RUNS_IN[script] != ["analysis"]):
            top, *below = module.split(".")
            if top == "learning_capacity":
                own = SOURCE.joinpath(top, *below)
                waiting += [own.with_suffix(".py"), own / "__init__.py"]
            elif top not in {*sys.stdlib_module_names, *NOT_IN_JOBS}:
                found[MODULE_TO_PYPI.get(top, top)] = str(path.relative_to(ROOT))
    return found


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_versions_are_pinned_alike_and_within_those_of_pyproject(name):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    python = f"python{project['requires-python']}"
    declared = versions(
        [python, *project["dependencies"], *project["optional-dependencies"]["torch"]]
    )
    for package, (pin,) in packages(name).items():
        assert pin.operator == "==" and pin.version.removesuffix(".*") in declared[package]
        assert all({pin} == {*packages(other).get(package, [pin])} for other in ENVIRONMENTS)
    assert environment_file(name)["channels"] == ["conda-forge"]


def test_the_training_environments_differ_in_the_build_of_torch_alone():
    cpu, cuda = (environment_file(name)["dependencies"] for name in ("train-cpu", "train-cuda"))
    assert str(cpu).replace("pytorch-cpu", "pytorch-gpu") == str(cuda) != str(cpu)


@pytest.mark.parametrize("script", RUNS_IN)
def test_an_environment_holds_what_its_scripts_import(script):
    needed = needs(script)
    assert "numpy" in needed
    for name in RUNS_IN[script]:
        assert {p: file for p, file in needed.items() if p not in packages(name)} == {}, name


def test_the_rules_run_each_script_in_the_environments_listed_here():
    found = {}
    for path in (ROOT / "rules").glob("*.smk"):
        pairs = re.findall(r"conda:\s+(\S+)(?:(?!conda:).)*?scripts/(\w+)", path.read_text(), re.S)
        for environment, script in pairs:
            either = environment == "TRAINING_ENV"
            names = ["train-cpu", "train-cuda"] if either else [Path(environment.strip('"')).stem]
            found.setdefault(script, set()).update(names)
    assert found == {script: set(names) for script, names in RUNS_IN.items()}


def test_the_image_names_its_user_even_if_the_system_does_not(monkeypatch):
    (line,) = re.findall(r"^ENV (.*)", (ROOT / "Dockerfile").read_text(), re.M)
    monkeypatch.setattr(os, "environ", dict(word.split("=") for word in line.split()))
    monkeypatch.setattr(os, "getuid", lambda: 54321)
    assert getpass.getuser()


def test_the_workflow_catalogue_finds_the_readme_that_it_requires():
    assert (ROOT / ".snakemake-workflow-catalog.yml").exists()
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "config/README.md").read_text(), re.S)
    assert resolve(yaml.safe_load(example[1])).targets == ["churn-study"]
