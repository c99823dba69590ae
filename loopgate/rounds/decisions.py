"""From a report and a person's words to a decision, or a refusal that says what to do instead."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta

from loopgate.domain.decisions import Decision, DecisionKind, rejections_in_force, ruling_on
from loopgate.domain.digest import digest
from loopgate.domain.errors import UsageError
from loopgate.domain.findings import Finding
from loopgate.domain.report import Report
from loopgate.domain.text import squeeze
from loopgate.repo.repository import Repository
from loopgate.repo.tree import Tree
from loopgate.rounds.anchors import Range
from loopgate.rounds.decided_edits import contains_edits, edits_to_keep
from loopgate.rounds.next_step import Action, terminal_command
from loopgate.store.ledger import Ledger

EXTRA_ROUNDS, MOST_EXTRA_ROUNDS = 2, 100
EXTRA_COST, MOST_EXTRA_COST = 5.0, 1000.0
TEST_WAIVER_DAYS = 14
_HOLDS = ("reject", "send_back", "defer", "stop")


class NotApprovable(UsageError):
    """The change is to be revised. Each front end words the `instead` as a command of its own."""

    PROBLEM = (
        "Only an escalated or incomplete change can be approved, and this one is to be revised. "
        "Fix its blockers, or accept them one by one:"
    )

    def __init__(self, instead: Action) -> None:
        super().__init__(f"{self.PROBLEM} {terminal_command(instead)}")
        self.instead = instead


def waiver_hash(finding: Finding, tree: Tree, task: str, change: str) -> str:
    """The files that it cites as `tree` has them, and the task if it cites that. With neither, the change."""
    paths = sorted({item.path for item in finding.evidence if item.side in ("head", "base", "history")})
    blobs = [tree.entries[path].blob if path in tree.entries else None for path in paths]
    on_task = any(item.side == "task" for item in finding.evidence)
    return digest(finding.id, blobs, task if on_task else blobs or change)


def waiver(
    report: Report, finding_id: str, *, who: str, when: datetime, reason: str, expires: datetime | None = None
) -> Decision:
    finding = next((finding for finding in report.findings if finding.id == finding_id), None)
    if finding is None:
        raise UsageError(f"The review has no finding {finding_id}.")
    if finding.status == "allowed":
        raise UsageError(f"Finding {finding_id} needs no waiver: a marker in the change allows it.")
    if not finding.subject:
        raise UsageError(f"Finding {finding_id} cannot be waived: it has nothing to bind a waiver to.")
    if expires and expires <= when:
        raise UsageError(f"The expiry, {expires:%Y-%m-%d %H:%M} UTC, is not in the future.")
    # A test that keeps failing should not be forgotten.
    if expires is None and any(anchor.names_tests_for_any_change for anchor in finding.anchors):
        expires = when + timedelta(days=TEST_WAIVER_DAYS)
    decision = Decision(
        "waive", report.span.branch, finding.subject, who, when, _given(reason), (finding.id,)
    )
    return replace(
        decision, expires=expires, rule=finding.rule, wording=finding.wording, anchors=finding.anchors
    )


def ruling(
    repo: Repository, report: Report, kind: DecisionKind, *, who: str, when: datetime, reason: str
) -> Decision:
    """An approval, rejection, sending back, deferral or stop. `report.decisions` are the earlier ones."""
    if not report.subject:
        raise UsageError("That review has nothing to bind a decision to. Run it again.")
    change = _reviewed_range(repo, report)
    rejections = [
        one for one in rejections_in_force(report.decisions) if change and contains_edits(change, one.edits)
    ]
    if kind == "approve" and not rejections:
        _require_approvable(report, when)
    blockers = tuple(finding.id for finding in report.blockers)
    cycle = report.handoff.memory.cycle if report.handoff else ""
    branch = report.span.branch
    decision = Decision(kind, branch, report.subject, who, when, _given(reason), blockers, cycle=cycle)
    follows_its_code = kind == "reject" or (kind == "approve" and blockers)
    return replace(
        decision,
        guidance_hash=report.guidance_hash,
        edits=edits_to_keep(change) if change and follows_its_code else (),
        lifts=tuple(dict.fromkeys(one.subject for one in rejections)),
    )


def _reviewed_range(repo: Repository, report: Report) -> Range | None:
    """None once Git has pruned the reviewed commit."""
    span = report.span
    return Range.read(repo, span.base, span.head) if repo.commit(span.head) else None


def extension(
    repo: Repository,
    report: Report,
    *,
    who: str,
    when: datetime,
    reason: str,
    rounds: int = EXTRA_ROUNDS,
    cost: float = EXTRA_COST,
) -> Decision:
    if not (0 <= rounds <= MOST_EXTRA_ROUNDS and 0 <= cost <= MOST_EXTRA_COST and (rounds or cost)):
        raise UsageError(
            f"An extension adds 0 to {MOST_EXTRA_ROUNDS} rounds and $0 to ${MOST_EXTRA_COST:,.0f}, "
            "and more than nothing."
        )
    decision = ruling(repo, report, "extend", who=who, when=when, reason=reason)
    earlier = ruling_on(report.subject, report.decisions, when)
    stopped = earlier is not None and earlier.kind == "stop"
    if not decision.cycle and not stopped and all(gap.kind != "limit" for gap in report.gaps):
        raise UsageError(
            "This change has spent no round and met no cost limit, so there is no budget to extend."
        )
    return replace(decision, rounds=rounds, cost=cost)


def parse_expiry(text: str, now: datetime) -> datetime:
    """A number of days from now, as in 30d, or a date, which lasts to its end in UTC."""
    if days := re.fullmatch(r"(\d{1,5}) ?d(?:ays?)?", text.strip().lower()):
        return now + timedelta(days=int(days[1]))
    try:
        return datetime.combine(date.fromisoformat(text.strip()), time.max, UTC)
    except ValueError:
        raise UsageError(f"The expiry {text!r} is neither a date (YYYY-MM-DD) nor days (30d).") from None


def _require_approvable(report: Report, now: datetime) -> None:
    # A person may always take back what a person has held.
    earlier = ruling_on(report.subject, report.decisions, now)
    if earlier and earlier.kind in _HOLDS:
        return
    if report.verdict == "pass":
        raise UsageError("That review passed, so there is nothing to approve.")
    if report.verdict == "revise":
        example = report.blockers[0].id if report.blockers else "ID"
        raise NotApprovable(Action("waive", example))


def _given(reason: str) -> str:
    # Reports print the command with "..." in the reason's place.
    if not any(character.isalnum() for character in reason):
        raise UsageError("Give the reason in words: it is kept with the decision.")
    return squeeze(reason)


def choose(
    repo: Repository,
    ledger: Ledger,
    reports: Sequence[Report],
    branch: str | None,
    undecided: Callable[[Report], bool],
) -> Report:
    """One of an id's runs on several branches: the one still waiting, then the checked out, then the latest.

    It comes with its own decisions and all of its branch's, since some may be newer than the run.
    """
    on_branch = [report for report in reports if branch in (None, report.span.branch)]
    if not on_branch:
        raise UsageError(f"That id was never recorded on the branch {branch!r}.")
    checked_out = repo.current_branch()

    def rank(report: Report) -> tuple[bool, bool, bool]:
        last = ledger.last_run(report.span.branch)
        return bool(last and last.id == report.id), undecided(report), report.span.branch == checked_out

    def with_decisions(report: Report) -> Report:
        decisions = dict.fromkeys((*report.decisions, *ledger.decisions(report.span.branch)))
        return replace(report, decisions=tuple(sorted(decisions, key=lambda decision: decision.when)))

    return max(map(with_decisions, on_branch), key=rank)
