"""A result in a notebook, on the user's own axes, and saved from Python."""

import json
import re
from pathlib import Path

import nbformat
import pytest
from matplotlib.figure import Figure
from nbclient import NotebookClient
from sklearn.datasets import load_wine
from sklearn.naive_bayes import GaussianNB

from learning_capacity import estimate_capacity

TUTORIAL = Path(__file__).parents[2] / "examples" / "how_many_labels.ipynb"


@pytest.fixture(scope="module")
def result():
    wine = load_wine(return_X_y=True)
    return estimate_capacity(GaussianNB(), *wine, replicates=5, metric="f1", name="<b>$x$")


@pytest.mark.slow
def test_the_tutorial_ends_in_a_number_of_labels_and_its_forecast_comes_true(tmp_path):
    notebook = nbformat.read(TUTORIAL, as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = [output.data for output in outputs if output.output_type == "execute_result"]
    printed = "".join(output.get("text", "") for output in outputs)

    assert any("an accuracy of 0.98" in data.get("text/html", "") for data in shown)
    assert sum("image/png" in data for data in shown) == 2  # though nothing imported pyplot
    assert sum(output.output_type == "display_data" for output in outputs) == 2  # progress bars
    assert 0 < int(re.search(r"Label ([\d,]+) more rows", printed)[1].replace(",", "")) < 1200
    low, high, found = map(float, re.search(r"\((\S+) to (\S+)\); found (\S+)\.", printed).groups())
    assert low <= found <= high


@pytest.mark.slow
def test_a_name_stays_text_in_a_notebook(result):
    page = result._repr_html_()
    assert "&lt;b&gt;$x$" in page and "<b>$x$" not in page


def test_a_plot_goes_on_the_users_axes(result):
    first, second = (figure := Figure()).subplots(1, 2)
    assert result.plot(first) is figure
    assert first.lines[0].get_ydata().tolist() == result.metric().curve["value"].tolist()
    assert not second.lines
    result.plot([first, second])
    assert second.lines[0].get_ydata().tolist() == result.curve["capacity"].tolist()
    with pytest.raises(ValueError, match="ax must be a matplotlib Axes"):
        result.plot(figure)


def test_save_writes_the_report(result, tmp_path):
    assert result.save(tmp_path / "out") == tmp_path / "out" / "report.html"
    (saved,) = json.loads((tmp_path / "out" / "result.json").read_text())["results"]
    assert saved["metric"]["curve"] == result.metric().curve.to_dict("records")
