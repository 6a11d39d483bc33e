"""Someone else's text stays text in every format."""

import pandas as pd
import pytest

from learning_capacity.plots.style import house_style, panels, plain, save_figure
from learning_capacity.plots.tables import save_table

AWKWARD = ["=1+1", "<b>", "$x_$", "a|b", "50% & #1", r"\input{x}"]


@pytest.fixture
def saved(tmp_path):
    table = pd.DataFrame({"@name": AWKWARD, "value": -1.5})
    save_table(table, table, tmp_path / "t", "$note_$")
    return lambda suffix: (tmp_path / f"t.{suffix}").read_text().splitlines()


def test_csv_holds_no_formula_and_keeps_negative_numbers(saved):
    assert saved("csv")[:3] == ["'@name,value", "'=1+1,-1.5", "<b>,-1.5"]


def test_markdown_holds_no_markup(saved):
    assert saved("md")[3:6] == [r"| \<b\> | -1.5 |", r"| \$x\_\$ | -1.5 |", r"| a\|b | -1.5 |"]
    assert saved("md")[-1] == r"\$note\_\$"


def test_latex_holds_no_command(saved):
    assert [line.removesuffix(r" & -1.5 \\") for line in saved("tex")[5:10]] == [
        r"\textless{}b\textgreater{}",
        r"\$x\_\$",
        r"a\textbar{}b",
        r"50\% \& \#1",
        r"\textbackslash{}input\{x\}",
    ]


def test_a_plot_neither_parses_nor_hides_a_label(tmp_path):
    labels = [*AWKWARD, "_private"]
    with house_style():
        figure, ((axes,),) = panels(1, 1)
        for label in labels:
            axes.plot([0, 1], label=plain(label))
        legend = axes.legend()
        save_figure(figure, pd.DataFrame(), tmp_path / "f")
    assert [text.get_text().replace(r"\$", "$").strip() for text in legend.get_texts()] == labels
