"""loopgate waive"""

from datetime import UTC, datetime

import click

from loopgate.cli.confirm import branch_option, confirm_and_record, reason_option
from loopgate.domain.decisions import waiver_for
from loopgate.domain.report import Report
from loopgate.repo.repository import open_repository
from loopgate.rounds.decisions import choose, parse_expiry, waiver
from loopgate.store.ledger import Ledger, look_up


@click.command("waive")
@click.argument("finding", metavar="ID")
@reason_option
@click.option(
    "--expires", metavar="DATE|30d", help="The waiver's last day (YYYY-MM-DD), or a number of days."
)
@branch_option
def command(finding: str, reason: str, expires: str | None, branch: str | None) -> None:
    """Accept one finding, as a person.

    It asks for confirmation at a terminal. The waiver lasts, on any branch, until the code that it is
    about changes. One for failing tests lasts 14 days unless you give --expires, while they fail alike.
    """
    repo, now = open_repository(), datetime.now(UTC)
    ledger = Ledger.of(repo)
    match = look_up(ledger, finding, ["findings"])

    def undecided(report: Report) -> bool:
        return any(
            blocker.id == match.value and not waiver_for(blocker, report.decisions, now)
            for blocker in report.blockers
        )

    report = choose(repo, ledger, match.reports, branch, undecided)
    until = None if expires is None else parse_expiry(expires, now)
    decision = waiver(report, match.value, who="", when=now, reason=reason, expires=until)
    confirm_and_record(repo, ledger, report, decision, match.reports)
