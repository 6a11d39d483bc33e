"""The examples of docs/how-to/own-code.md, run as they are written."""

import json
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

PAGE = (Path(__file__).parents[1] / "docs/how-to/own-code.md").read_text(encoding="utf-8")
FUNCTION, MODULE, PROGRAM, ON_DASK = re.findall(r"```python\n(.*?)```", PAGE, re.S)


@pytest.mark.slow
@pytest.mark.parametrize("source", [FUNCTION, MODULE], ids=["function", "module"])
def test_an_example_in_python_learns(source, tmp_path):
    (tmp_path / "example.py").write_text(source)
    accuracy = runpy.run_path(str(tmp_path / "example.py"))["result"].metric().curve["value"]
    assert accuracy.iloc[0] < accuracy.iloc[-1] > 0.9


@pytest.mark.slow
def test_the_example_on_dask_learns(tmp_path):
    pytest.importorskip("distributed")
    small = ON_DASK.replace("n_workers=4", 'n_workers=2, dashboard_address="127.0.0.1:0"')
    check = "    assert result.scores['accuracy'].iloc[-1] > 0.9\n"
    definitions = FUNCTION[: FUNCTION.index("result = ")]
    (tmp_path / "example.py").write_text(definitions + small + check)
    subprocess.run([sys.executable, tmp_path / "example.py"], check=True, timeout=300)


@pytest.mark.slow
def test_the_program_scores_as_the_class_frequencies_do(tmp_path):
    (tmp_path / "fit.py").write_text(PROGRAM)
    table = pd.DataFrame({"x": [i % 7 for i in range(120)], "y": ["no", "no", "no", "yes"] * 30})
    table.to_csv(tmp_path / "table.csv", index=False)
    line = re.search(r"^learning-capacity (.*)", PAGE, re.M)[1].replace("python", sys.executable)
    command = [sys.executable, "-m", "learning_capacity", *shlex.split(line), "--replicates", "5"]
    (found,) = json.loads(subprocess.check_output([*command, "--json"], cwd=tmp_path))["results"]
    assert found["curve"][-1]["energy"] == pytest.approx(0.562, abs=0.03)  # the entropy of 1 in 4
    assert "finds no signal" in found["advice"]
