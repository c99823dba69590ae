"""What people decide. Each decision is bound to a hash of its subject."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from loopgate.domain.anchors import Anchor, FileEdits
from loopgate.domain.findings import Finding

DecisionKind = Literal["waive", "approve", "reject", "send_back", "defer", "stop", "extend"]
WAIVER_HIDES_MORE = (
    "A waiver also hides any other failure of that command, such as lint, coverage, "
    "or a test that the failure keeps from running."
)


@dataclass(frozen=True)
class Decision:
    """`subject` is the finding's for a waiver, and the report's for every other kind.

    `findings` holds the waived id, or the ids of the blockers that the person saw and released.
    An extension adds `rounds` and `cost` to the budget of the cycle that it was given in.
    `guidance_hash` is the report's, and binds the decision to the guidance files that `subject` leaves out.
    A waiver has the `rule`, `wording` and `anchors` of its finding. A rejection or an approval has the
    `edits` of its change. `lifts` holds the subjects of the rejections that a decision takes back.
    """

    kind: DecisionKind
    branch: str
    subject: str
    who: str
    when: datetime
    reason: str
    findings: tuple[str, ...] = ()
    expires: datetime | None = None
    cycle: str = ""
    rounds: int = 0
    cost: float = 0.0
    guidance_hash: str | None = None
    rule: str = ""
    wording: str = ""
    anchors: tuple[Anchor, ...] = ()
    edits: tuple[FileEdits, ...] = ()
    lifts: tuple[str, ...] = ()

    def holds_under(self, guidance_hash: str | None) -> bool:
        """A decision from a release that did not read those files holds whatever they say."""
        return self.guidance_hash in (None, guidance_hash)

    def in_force(self, now: datetime) -> bool:
        return self.expires is None or now < self.expires


def waiver_for(finding: Finding, decisions: Iterable[Decision], now: datetime) -> Decision | None:
    waivers = [
        decision
        for decision in decisions
        if decision.kind == "waive" and decision.subject == finding.subject and decision.in_force(now)
    ]
    return waivers[-1] if waivers else None


def rejections_in_force(decisions: Iterable[Decision]) -> list[Decision]:
    """Those that no later approval or sending back has lifted. `decisions` come oldest first."""
    rejections: list[Decision] = []
    for decision in decisions:
        if decision.kind == "reject":
            rejections.append(decision)
        elif decision.kind in ("approve", "send_back"):
            rejections = [one for one in rejections if one.subject not in (decision.subject, *decision.lifts)]
    return rejections


def ruling_on(subject: str, decisions: Iterable[Decision], now: datetime) -> Decision | None:
    """The latest decision on this very change, task and policy. `decisions` come oldest first."""
    rulings = [
        decision
        for decision in decisions
        if decision.kind != "waive" and decision.subject == subject and decision.in_force(now)
    ]
    return rulings[-1] if rulings else None
