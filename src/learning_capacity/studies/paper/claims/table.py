"""All the claims, and the table of their verdicts."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from ...numbers import Numbers
from ..methods import METHODS, View
from . import bayes, curves, fits, table1, tabular, widths
from .claim import Claim
from .verdict import RULES, WORDS, Verdict, judge

_OUTPUTS_IN_ORDER = ["table1", *(f"figure{number}" for number in range(1, 11))]
CLAIMS = sorted(
    (claim for module in (table1, curves, widths, bayes, tabular, fits) for claim in module.CLAIMS),
    key=lambda claim: _OUTPUTS_IN_ORDER.index(claim.output),
)
QUESTIONS = (
    "Each claim gets two verdicts. The first says whether the paper's method gives its result: "
    "that is its protocol, with C from its unweighted sigmoid. The second says whether the best "
    "evidence supports it: that has no leak, and takes C from the chords, which follow the "
    "measured losses."
)


class JudgedClaim(NamedTuple):
    """A claim with its verdicts, by the names of the methods."""

    claim: Claim
    verdicts: dict[str, Verdict]


def judge_all(numbers: Numbers) -> list[JudgedClaim]:
    """Test every claim by both methods."""
    views = {name: View(numbers, method) for name, method in METHODS.items()}
    return [
        JudgedClaim(claim, {name: judge(claim, view) for name, view in views.items()})
        for claim in CLAIMS
    ]


def count_verdicts(judged: Sequence[JudgedClaim], method: str) -> dict[str, int]:
    """Count the claims that one method confirms, contradicts and leaves undecided."""
    counts = Counter(verdicts[method].word for _, verdicts in judged)
    return {word: counts[word] for word in WORDS}


def claims_table(numbers: Numbers) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """Return the table as it is shown, the same for a CSV file, and its footnote."""
    judged = judge_all(numbers)
    footnote = " ".join([QUESTIONS, *RULES, f"Scale {numbers.scale}. Intervals are 95%."])
    return pd.DataFrame(map(_shown_row, judged)), pd.DataFrame(map(_csv_row, judged)), footnote


def _csv_row(judged: JudgedClaim) -> dict[str, str]:
    """Return a claim with each method's verdict, cases, needs and measurements as columns."""
    claim, verdicts = judged
    row = {"where": claim.where, "claim": claim.text, "paper": claim.stated}
    row |= {method: verdict.word for method, verdict in verdicts.items()}
    for method, verdict in verdicts.items():
        row[f"{method}: cases"] = verdict.breakdown
        row[f"{method}: lacks"] = verdict.lacks
        row[f"{method}: measured"] = _measured(verdict)
    return row | {"rule": claim.rule}


def _shown_row(judged: JudgedClaim) -> dict[str, str]:
    """Return a claim as it is read: the short columns first, and then those of long text."""
    claim, verdicts = judged
    row = {"Claim": claim.text, "Where": claim.where}
    for method, verdict in verdicts.items():
        remarks = [verdict.breakdown, verdict.lacks and f"lacks {verdict.lacks}"]
        remark = "; ".join(filter(None, remarks))
        row[method.capitalize()] = f"{verdict.word} ({remark})" if remark else verdict.word
    row |= {"The paper": claim.stated, "Rule": claim.rule}
    for method, verdict in verdicts.items():
        row[f"By the {method}"] = _measured(verdict)
    return row


def _measured(verdict: Verdict) -> str:
    return ". ".join(map(str, verdict.findings))
