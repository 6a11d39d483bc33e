"""Each side of the store loads only what it needs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
ANALYSIS = {"lmfit", "matplotlib", "pydantic", "snakemake", "typer"}


@pytest.mark.parametrize(
    ("modules", "barred"),
    [
        (
            ["workflow.steps.train_cells", "learners.networks.run", "learners.scikit.learner"],
            ANALYSIS,
        ),
        (
            [
                "workflow.steps.aggregate_energy",
                "workflow.steps.fit_capacity",
                "workflow.steps.draw_output",
            ],
            {"torch"},
        ),
        (["advisor.advise", "cli.estimate", "cli.fit", "workflow.launch.launcher"], {"torch"}),
        (["cli"], {"numpy", "pandas", "snakemake"}),  # so that --help answers at once
    ],
)
def test_what_a_part_imports(modules, barred):
    if "learners.networks.run" in modules:
        pytest.importorskip("torch")
    imports = "".join(f"import learning_capacity.{name}; " for name in modules)
    command = [sys.executable, "-c", f"{imports}import sys; print(*sys.modules)"]
    assert barred & set(subprocess.check_output(command, text=True).split()) == set()


def test_on_windows_a_curve_can_be_fitted_and_the_workflow_says_that_it_cannot_run(tmp_path):
    """Libraries choose their code as they load, so only our own is shown another platform."""
    (tmp_path / "curve.csv").write_text("n,loss\n100,0.9\n200,0.7\n400,0.6\n800,0.55\n")
    script = """
import sys
import learning_capacity.advisor.advise, learning_capacity.report.folder
from learning_capacity.cli import main, workflow
workflow.sys = type("sys", (), {"platform": "win32"})
main()
"""
    ran = [
        subprocess.run(
            [sys.executable, "-c", script, *words], cwd=tmp_path, capture_output=True, text=True
        )
        for words in (["fit", "curve.csv"], ["run"])
    ]
    assert [done.returncode for done in ran] == [0, 2]
    assert "run it under WSL" in ran[1].stderr


def test_no_source_imports_what_windows_lacks():
    posix = re.compile(r"^\s*(import|from) (fcntl|resource|termios|pwd|grp)\b|os\.fork", re.M)
    files = list((Path(__file__).parents[2] / "src").rglob("*.py"))
    assert files and [file for file in files if posix.search(file.read_text())] == []


def test_the_gpu_check_runs_with_what_a_bare_node_has():
    absent = sorted(
        {*ANALYSIS, "curvlinops", "torchvision", "hypothesis", "yaml", "rich", "jinja2", "psutil"}
    )
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
        "import pytest, benchmarks.training_speed\n"
        "sys.exit(pytest.main(['tests/gpu', 'tests/learners/test_stacked.py', '-k', 'fc']))"
    )
    variables = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    options = {"cwd": Path(__file__).parents[2], "env": variables, "text": True}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
