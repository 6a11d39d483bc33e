"""Tables as CSV, Markdown and LaTeX, in which text stays text."""

import re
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
}


def write_csv(table: pd.DataFrame, path: Path) -> None:
    path.write_bytes(csv_text(table).encode())


def csv_text(table: pd.DataFrame, float_format: str | None = "%.6g") -> str:
    """No cell of it is a formula to a spreadsheet."""
    safe = table.rename(columns=_defuse)
    for column in safe.select_dtypes(exclude=["number", "bool"]):
        safe[column] = safe[column].map(_defuse)
    return safe.to_csv(index=False, float_format=float_format, lineterminator="\n")


def markdown_text(text: object) -> str:
    return re.sub(r"([\\`*_|<>$\[&])", r"\\\1", str(text)).replace("\n", " ")


def markdown(table: pd.DataFrame) -> str:
    rows = [[markdown_text(cell) for cell in row] for row in [table.columns, *table.to_numpy()]]
    rows.insert(1, ["---"] * table.shape[1])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def latex_text(text: object) -> str:
    return "".join(_LATEX.get(character, character) for character in str(text))


def latex(table: pd.DataFrame) -> str:
    """A booktabs tabular; columns of long text wrap."""
    long = [table[name].astype(str).str.len().max() > 40 for name in table]
    header, *body = (
        " & ".join(map(latex_text, row)) + r" \\" for row in [table.columns, *table.to_numpy()]
    )
    layout = "".join("p{4.5cm}" if wraps else "l" for wraps in long)
    lines = [rf"\begin{{tabular}}{{{layout}}}", r"\toprule", header, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def save_table(
    shown: pd.DataFrame, numbers: pd.DataFrame, stem: Path, footnote: str, brief: int | None = None
) -> None:
    """Write the formatted table as STEM.md and STEM.tex, and its numbers as STEM.csv.

    The columns after the first `brief` hold long text, and follow the table as a part for each row.
    """
    stem.parent.mkdir(parents=True, exist_ok=True)
    write_csv(numbers, Path(f"{stem}.csv"))
    table = shown.iloc[:, :brief]
    page = f"{markdown(table)}\n{markdown_text(footnote)}\n"
    source = latex(table) + rf"\par\smallskip{{\footnotesize {latex_text(footnote)}}}" + "\n"
    for _, row in shown.iterrows() if brief else ():
        details = list(row.iloc[brief:].items())
        page += f"\n### {markdown_text(row.iloc[0])}\n\n"
        page += "".join(f"- **{name}:** {markdown_text(text)}\n" for name, text in details)
        source += rf"\paragraph{{{latex_text(row.iloc[0])}}}" + "\n"
        source += "".join(
            rf"\emph{{{name}:}} {latex_text(text)}\par" + "\n" for name, text in details
        )
    Path(f"{stem}.md").write_text(page, "utf-8")
    Path(f"{stem}.tex").write_text(source, "utf-8")


def _defuse(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell
