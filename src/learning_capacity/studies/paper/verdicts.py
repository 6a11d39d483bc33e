"""From a claim's four readings to one verdict, and the table of all verdicts."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import pandas as pd

from ..evidence import GPU, NOT_RUN, WORDS, Claim, Evidence, only_if
from ..numbers import ESTIMATORS, PROTOCOL_TITLES, Numbers
from .claims import paper_claims
from .published import PAPER_EPOCHS, PAPER_SIZE
from .recipe import FEWEST_TREES, by_recipe, is_faithful, nearest_the_paper

VERDICTS = {True: "holds", False: "does not hold", None: "not decidable at this scale"}
READINGS = [(protocol, estimator) for estimator, protocol in product(ESTIMATORS, PROTOCOL_TITLES)]
RULES = (
    "Each claim is read four ways: on the split as printed and without the leak, and with C from "
    "the paper's sigmoid and from the chords. The chords alone never give a verdict.",
    "A claim holds if the sigmoid is for it under either split, and no reading is against it.",
    "It fails if no reading is for it, and the sigmoid is against it under both splits. One split "
    "is enough if the chords are against it under both.",
    "Where two readings disagree, it turns on the split or the estimator, which is no "
    "contradiction.",
    f"A verdict needs {PAPER_EPOCHS} epochs up to N = {PAPER_SIZE:,} for a network, unless the "
    f"claim names smaller sizes or brief training, and {FEWEST_TREES} trees for a forest.",
    "Only runs with every printed setting, on all of the data, can make a claim fail. A run that "
    "departs from them can support a claim, or make it turn. One that rests on settings of our "
    "own, where the text has none, counts for neither side.",
    "'Clearly' means beyond the 95% interval; for two values, that of their difference. A claim "
    "about several cases holds if it does in all. N is the paper's nominal size.",
)


class Verdict(NamedTuple):
    """`figure` is the output that shows the evidence. `readings` is by protocol and estimator."""

    claim: Claim
    figure: str
    readings: dict[tuple[str, str], Evidence]

    @property
    def printed(self) -> Evidence:
        """By the paper's own method in full."""
        return self.readings["paper", "sigmoid"]

    @property
    def turns_on(self) -> str:
        # A run that counts for a claim where it agrees must not drop out where it does not.
        found = {
            key: bool(one.holds)
            for key, one in self.readings.items()
            if one.holds is not None or one.is_excused
        }
        clashes = [(a, b) for a, b in product(found, found) if found[a] != found[b]]
        split, estimator = (any(a[same] == b[same] for a, b in clashes) for same in (1, 0))
        if split != estimator:
            return "the split" if split else "the estimator"
        return "the split and the estimator" if clashes else ""

    @property
    def holds(self) -> bool | None:
        fitted, direct = ([self.readings[p, e].holds for p in PROTOCOL_TITLES] for e in ESTIMATORS)
        if self.turns_on:
            return None
        if True in fitted:
            return True
        return False if False in fitted and [False, False] in (fitted, direct) else None

    @property
    def lacks(self) -> str:
        if self.holds is not None or self.turns_on:
            return ""
        return next(one.lacks for one in self.readings.values() if one.holds is None)

    @property
    def words(self) -> str:
        if self.turns_on:
            return f"turns on {self.turns_on}"
        return f"lacks {self.lacks}" if self.lacks else VERDICTS[self.holds]

    @property
    def aside(self) -> str:
        """What the readings say that the verdict alone would hide."""
        fitted = {title: self.readings[own, "sigmoid"] for own, title in PROTOCOL_TITLES.items()}
        gists = {title: one.gist for title, one in fitted.items()}
        if len(set(gists.values())) == 1:
            said = [self.printed.gist]
        else:
            said = [f"{title}, {gist}" for title, gist in gists.items() if gist]
        if self.turns_on:
            said.append(f"by the paper's split and estimator, it {in_words(self.printed)}")
        elif self.holds is not None:
            unsaid = {t: one for t, one in fitted.items() if one.holds is None and not one.gist}
            said += [f"{title}, it {in_words(one)}" for title, one in unsaid.items()]
        else:
            said += self._leanings()
        return "; ".join(filter(None, said))

    def _leanings(self) -> Iterator[str]:
        subjects = {"sigmoid": "the sigmoid is", "chords": "the chords are"}
        for estimator, holds in product(ESTIMATORS, (True, False)):
            titles = PROTOCOL_TITLES.items()
            if splits := [t for own, t in titles if self.readings[own, estimator].holds == holds]:
                side = "for" if holds else "against"
                yield f"{subjects[estimator]} {side} it, {' and '.join(splits)}"

    def shown(self) -> dict[str, Evidence]:
        """The readings by title. What both splits, or both estimators, share stands once."""
        said = {key: one[:2] for key, one in self.readings.items()}
        one_split = all(said["paper", e] == said["halving", e] for e in ESTIMATORS)
        one_estimator = all(said[p, "sigmoid"] == said[p, "chords"] for p in PROTOCOL_TITLES)
        return {
            ("Under both splits" if one_split else PROTOCOL_TITLES[protocol].capitalize())
            + ("" if one_estimator else f", by the {estimator}"): one
            for (protocol, estimator), one in self.readings.items()
        }


def judged(claim: Claim, numbers: Numbers, protocol: str, estimator: str) -> Evidence:
    sources = (numbers.curves(*names, protocol=protocol) for names in claim.sources)
    groups = [
        [curve.read_by(estimator) for curve in nearest_the_paper(curves) if claim.concerns(curve)]
        for curves in sources
    ]
    found = claim.judge(*groups)
    if found is NOT_RUN and ("cifar10",) in claim.sources:
        return found._replace(lacks=GPU)
    found = by_recipe([curve for group in groups for curve in group], found, claim.any_size)
    faults_the_words = found.holds is None and found.lacks == WORDS
    if found.holds is not False and not faults_the_words:
        return found
    faithful = claim.judge(*(list(filter(is_faithful, group)) for group in groups))
    if in_words(faithful) == in_words(found):
        return found
    why = "this run departs from the paper's, so it cannot refute it"
    return only_if(False, found, why)._replace(is_excused=not faults_the_words)


def verdicts(numbers: Numbers) -> list[Verdict]:
    return [
        Verdict(claim, figure, {key: judged(claim, numbers, *key) for key in READINGS})
        for figure, claim in paper_claims(numbers)
    ]


def in_words(evidence: Evidence) -> str:
    return f"lacks {evidence.lacks}" if evidence.holds is None else VERDICTS[evidence.holds]


def claims(numbers: Numbers) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    found, rows, shown = verdicts(numbers), [], []
    for verdict in found:
        claim, words = verdict.claim, verdict.words
        row = {"where": claim.where, "claim": claim.text, "paper": claim.stated}
        row |= {"verdict": words if verdict.turns_on else VERDICTS[verdict.holds]}
        row |= {"lacks": verdict.lacks, "turns on": verdict.turns_on}
        for (protocol, estimator), one in verdict.readings.items():
            title = PROTOCOL_TITLES[protocol] + (
                "" if estimator == "sigmoid" else ", by the chords"
            )
            row |= {title: one.text, f"verdict {title}": VERDICTS[one.holds]}
        rows.append(row | {"rule": claim.rule})
        each = (f"{title}, {in_words(one)}: {one.text}." for title, one in verdict.shown().items())
        shown.append(
            {"Claim": claim.text, "Where": claim.where, "Verdict": words}
            | {"By the paper's own method": in_words(verdict.printed), "The paper": claim.stated}
            | {"Rule": claim.rule, "Measured": " ".join(each)}
        )
    experiments = dict.fromkeys(curve.experiment for curve in numbers.all_curves)
    footnote = " ".join([*RULES, numbers.footnote(*experiments)])
    return pd.DataFrame(shown), pd.DataFrame(rows), footnote
