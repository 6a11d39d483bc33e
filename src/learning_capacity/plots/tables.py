"""Tables as CSV, Markdown and LaTeX, in which text stays text."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "\n": " ",
    "†": r"$\dagger$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "²": r"$^2$",
    "¼": r"$1/4$",
    "κ": r"$\kappa$",
    "γ": r"$\gamma$",
    "ρ": r"$\rho$",
    "λ": r"$\lambda$",
    "ε": r"$\epsilon$",
    "−": "$-$",
    "§": r"\S{}",
}
_NUMBER = re.compile(r"[-+][0-9][0-9.,]*([eE][-+]?[0-9]+)?%?")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# In LaTeX, a column wraps if it has a cell of more characters than this.
_LONGEST_UNWRAPPED = 40


def write_csv(table: pd.DataFrame, path: Path) -> None:
    path.write_bytes(csv_text(table).encode())


def csv_text(table: pd.DataFrame, float_format: str | None = "%.6g", separator: str = ",") -> str:
    """Return a table as CSV, in which a spreadsheet finds no formula."""
    safe = table.rename(columns=_quote_formula)
    for position, dtype in enumerate(safe.dtypes):  # by position, as a user's names may repeat
        if dtype.kind not in "biufmM":  # not a boolean, a number or a time
            cells = safe.iloc[:, position].astype(object)
            safe.isetitem(position, cells.map(_quote_formula).array)
    return safe.to_csv(sep=separator, index=False, float_format=float_format, lineterminator="\n")


def markdown_text(text: object) -> str:
    """Escape text for one line of Markdown."""
    return re.sub(r"([\\`*_|<>$\[&])", r"\\\1", str(text)).replace("\n", " ")


def markdown(table: pd.DataFrame) -> str:
    """Return a table as Markdown."""
    header = [markdown_text(name) for name in table.columns]
    rule = ["---"] * len(header)
    body = [[markdown_text(cell) for cell in row] for row in table.to_numpy()]
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *body])


def latex_text(text: object) -> str:
    """Escape text for LaTeX."""
    return "".join(_LATEX.get(character, character) for character in str(text))


def latex(table: pd.DataFrame) -> str:
    """Return a table as a booktabs tabular, in which columns of long text wrap."""
    layout = ""
    for name in table:
        is_long = table[name].astype(str).str.len().max() > _LONGEST_UNWRAPPED
        layout += "p{4.5cm}" if is_long else "l"
    lines = [
        rf"\begin{{tabular}}{{{layout}}}",
        r"\toprule",
        _latex_row(table.columns),
        r"\midrule",
        *map(_latex_row, table.to_numpy()),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def save_table(
    shown: pd.DataFrame,
    numbers: pd.DataFrame,
    stem: Path,
    footnote: str,
    brief_columns: int | None = None,
) -> None:
    """Write the table `shown` as STEM.md and STEM.tex, and its `numbers` as STEM.csv.

    Any columns after the first `brief_columns` hold long text. They follow the table, as a part
    for each row.
    """
    table = shown.iloc[:, :brief_columns]
    as_markdown = f"{markdown(table)}\n{markdown_text(footnote)}\n"
    as_latex = latex(table) + rf"\par\smallskip{{\footnotesize {latex_text(footnote)}}}" + "\n"
    if brief_columns:
        for _, row in shown.iterrows():
            as_markdown += f"\n### {markdown_text(row.iloc[0])}\n\n"
            as_latex += rf"\paragraph{{{latex_text(row.iloc[0])}}}" + "\n"
            for name, text in row.iloc[brief_columns:].items():
                as_markdown += f"- **{name}:** {markdown_text(text)}\n"
                as_latex += rf"\emph{{{name}:}} {latex_text(text)}\par" + "\n"

    stem.parent.mkdir(parents=True, exist_ok=True)
    write_csv(numbers, Path(f"{stem}.csv"))
    Path(f"{stem}.md").write_text(as_markdown, "utf-8")
    Path(f"{stem}.tex").write_text(as_latex, "utf-8")


def _latex_row(cells: Iterable[object]) -> str:
    return " & ".join(map(latex_text, cells)) + r" \\"


def _quote_formula(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run."""
    if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
