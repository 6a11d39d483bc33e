"""From the cases of a claim to a verdict, in a way that is fair to the authors.

A *case* is what one network, table or size says of a claim. A *departure* is a way in which our run
differs from the paper's recipe. A *stand-in* is a small dataset in place of the paper's.
"""

from dataclasses import dataclass, replace
from typing import Literal

from ....wording import listed
from ...curve import Curve
from .. import published
from ..methods import View
from ..recipe import AUTHORS_SETTINGS, departures, is_calibrated
from .claim import Case, Claim

Word = Literal["confirmed", "contradicted", "undecided"]
WORDS: tuple[Word, ...] = ("confirmed", "contradicted", "undecided")
# "leans against" is a clear failure in a run that is too unlike the paper's to contradict it.
Status = Literal["holds", "fails", "leans against", "open"]
_BEFORE_NAMES: dict[Status, str] = {
    "holds": "holds for",
    "fails": "fails for",
    "leans against": "leans against for",
    "open": "open for",
}
RULES = (
    "A claim has one or more cases, such as its networks or tables. A case holds, or fails, only "
    "beyond its 95% interval. There is one exception, in the authors' favour. They read growth, "
    "plateaus and likenesses off their fitted lines. So by their method, the lines alone can "
    "confirm those. A fit that has collapsed to one C at every N says nothing of a curve's shape.",
    "A claim is confirmed if it holds in more than half of its cases, and no case is against it. "
    "It is contradicted if a case fails. Otherwise it is undecided, and says what it lacks.",
    "A run that departs from the printed recipe can confirm a claim, but cannot contradict it: "
    "such a case only leans against. Two departures are slight, bfloat16 and fewer trees. Those "
    "runs can contradict the shape of a curve, but none of the authors' values.",
    "If the loss of our narrowest network falls more steeply than the authors' does, our training "
    "may differ from theirs. Figure 1's networks then cannot contradict the claim that C is a "
    "small fraction of the weights.",
)


@dataclass(frozen=True)
class Finding:
    """A case, once the way in which it was run has been weighed."""

    case: Case
    status: Status

    def __str__(self) -> str:
        name = f"{self.case.name}: " if self.case.name else ""
        return f"{name}{self.case.text} [{self.status}]"


@dataclass(frozen=True)
class Verdict:
    """What one method finds of one claim."""

    findings: list[Finding]

    @property
    def word(self) -> Word:
        if self.names("fails"):
            return "contradicted"
        holding = sum(finding.case.count for finding in self.findings if finding.status == "holds")
        is_majority = 2 * holding > sum(finding.case.count for finding in self.findings)
        if is_majority and not self.names("leans against"):
            return "confirmed"
        return "undecided"

    @property
    def lacks(self) -> str:
        """What an undecided claim would need. It is empty for a decided one."""
        if self.word != "undecided":
            return ""
        needs = [finding.case.lacks for finding in self.findings if finding.status != "holds"]
        return listed(list(dict.fromkeys(needs)))

    @property
    def breakdown(self) -> str:
        """Which cases hold and which do not. It is empty where the word says it all."""
        statuses = {finding.status for finding in self.findings}
        if statuses == {"leans against"}:
            return "leans against"
        if statuses == {"holds"}:
            remarks = [finding.case.remark for finding in self.findings]
            if self.rests_on_an_estimate:
                remarks.append("by an estimate")
            return "; ".join(dict.fromkeys(filter(None, remarks)))
        if len(statuses) == 1:
            return ""
        return "; ".join(
            f"{opening} {listed(self.names(status))}"
            for status, opening in _BEFORE_NAMES.items()
            if status in statuses
        )

    @property
    def rests_on_an_estimate(self) -> bool:
        """Whether a case has a curve by the paper's protocol that was estimated, and not run."""
        return any(curve.is_estimate for finding in self.findings for curve in finding.case.curves)

    def names(self, status: Status) -> list[str]:
        """Return the names of the cases that have this status."""
        return [finding.case.name for finding in self.findings if finding.status == status]


def judge(claim: Claim, view: View) -> Verdict:
    """Test a claim by one method."""
    cases = claim.test(view) or [Case("", "not run", None, lacks="a run of its experiment")]
    return Verdict([_weigh(case, claim) for case in cases])


def _weigh(case: Case, claim: Claim) -> Finding:
    """Turn one case into a finding: open, holds, fails or leans against.

    A failure only leans against the claim if our run departs from the paper's in a way that could
    explain it.
    """
    for curve in case.curves:
        need = _unmet_need(curve, claim)
        if need:
            return Finding(replace(case, lacks=need), "open")
    if case.holds is None:
        return Finding(case, "open")
    if case.holds:
        # Data that was tuned to match the paper cannot confirm its values.
        if claim.about == "a value" and any(map(is_calibrated, case.curves)):
            text = f"{case.text}, but our settings were calibrated to the paper's losses"
            return Finding(replace(case, text=text, lacks=AUTHORS_SETTINGS), "open")
        return Finding(case, "holds")

    excuses = [departure for curve in case.curves for departure in departures(curve)]
    if case.departure:
        excuses.insert(0, case.departure)
    if claim.about == "a shape":
        excuses = [departure for departure in excuses if not departure.is_slight]
    if not excuses:
        return Finding(case, "fails")
    descriptions = listed(list(dict.fromkeys(departure.description for departure in excuses)))
    text = f"{case.text}; we have only {descriptions}"
    return Finding(replace(case, text=text, lacks=excuses[0].remedy), "leans against")


def _unmet_need(curve: Curve, claim: Claim) -> str:
    """Return what a curve lacks to say anything of this claim, or "" if nothing."""
    if curve.setup.stand_in:
        return "real data"
    epochs = curve.learner_settings.get("epochs")
    if epochs is None:  # it is no network
        return ""
    # The PAC-Bayes bound needs briefly trained networks, and their C goes with it.
    if epochs < published.EPOCHS and curve.experiment != "certified":
        return f"{published.EPOCHS} epochs"
    if claim.needs_full_size and not curve.reaches(published.LARGEST_SIZE):
        return f"training up to N = {published.LARGEST_SIZE:,}"
    return ""
