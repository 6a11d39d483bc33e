"""Each side of the store loads only what it needs."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ANALYSIS = {"lmfit", "matplotlib", "pydantic", "snakemake", "typer"}


@pytest.mark.parametrize(
    ("modules", "barred"),
    [
        (["workflow.train_cells", "learners.networks.run", "learners.scikit.learner"], ANALYSIS),
        (["workflow.aggregate_energy", "workflow.fit_capacity", "workflow.draw_output"], {"torch"}),
        (["api", "cli.estimate", "cli.fit", "cli.launcher"], {"torch"}),
        (["cli"], {"numpy", "pandas", "snakemake"}),  # so that --help answers at once
    ],
)
def test_what_a_part_imports(modules, barred):
    if "learners.networks.run" in modules:
        pytest.importorskip("torch")
    imports = "".join(f"import learning_capacity.{name}; " for name in modules)
    command = [sys.executable, "-c", f"{imports}import sys; print(*sys.modules)"]
    assert barred & set(subprocess.check_output(command, text=True).split()) == set()


def test_the_gpu_check_runs_with_what_a_bare_node_has():
    absent = sorted(
        {*ANALYSIS, "curvlinops", "torchvision", "hypothesis", "yaml", "rich", "jinja2"}
    )
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
        "import pytest, benchmarks.training_speed\n"
        "sys.exit(pytest.main(['tests/gpu', 'tests/learners/test_stacked.py', '-k', 'on_gpu']))"
    )
    variables = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    options = {"cwd": Path(__file__).parents[2], "env": variables, "text": True}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
