"""What the commands job says in its log. It succeeds even if a command fails, so it has to say so."""

from collections.abc import Iterator, Sequence

from loopgate.checks.commands.result import CommandResult
from loopgate.github.publishing import annotation
from loopgate.report.plain import printable


def command_log(results: Sequence[CommandResult]) -> Iterator[str]:
    """The results' secrets are masked already. The review lists the failing tests."""
    for result in results:
        command = f"The command `{result.name}`"
        if result.missing:
            yield annotation("warning", "loopgate", f"{command} has no result: {result.missing}.")
        elif result.fails:
            output = result.output or "".join(case.detail for case in result.failed_cases[:1])
            how = "was stopped" if result.status is None else f"exited with {result.status}"
            yield printable(f"{command} failed. `{result.run}` {how}.\n{output}\n")
        else:
            yield printable(f"{command} passed.\n")
