"""All the runs of a review's commands: on the commit, at the merge base where needed, and for the proof."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from loopgate.checks.commands.at_the_base import compare, may_drop_tests
from loopgate.checks.commands.findings import CommandFindings
from loopgate.checks.commands.result import CommandResult
from loopgate.checks.commands.running import CommandRunner
from loopgate.domain.findings import Finding
from loopgate.domain.timing import Deadline, Progress, no_progress
from loopgate.inputs.review import Review
from loopgate.policy.globs import matches
from loopgate.policy.settings import Command
from loopgate.repo.ranges import merge_base_with_target
from loopgate.workspace.lasting import VARIABLE
from loopgate.workspace.versions import CopyVersions
from loopgate.workspace.workspace import open_workspace


def applicable_commands(review: Review) -> list[Command]:
    return [
        command
        for command in review.commands
        if not command.paths or any(matches(command.paths, path) for path in review.change.paths)
    ]


def run_all(
    review: Review,
    commands: Sequence[Command],
    progress: Progress = no_progress,
    is_waived: Callable[[Finding], bool] = lambda _: False,
    proved: Collection[Command] = (),
) -> list[CommandResult]:
    """A result for each command. Those in `proved` have a proof already."""
    if not commands:
        return []
    host = review.request.host
    # A command's output may show a password that only such a file names as one.
    review.masked(review.ignored.small_texts([pattern for command in commands for pattern in command.borrow]))
    try:
        with open_workspace(
            review.repo, review.ignored, commands, host.environment, host.cache_dir
        ) as workspace:
            workspace.describe_change(review.change.span.base, review.change.paths)
            runner = CommandRunner(review, workspace, review.request.deadline, progress)
            return _run_in(runner, commands, is_waived, proved)
    except OSError as error:
        reason = f"its copy of the commit cannot be made ({error}). {VARIABLE} can name another folder for it"
        return [CommandResult(command.name, command.run, missing=reason) for command in commands]


def _run_in(
    runner: CommandRunner,
    commands: Sequence[Command],
    is_waived: Callable[[Finding], bool],
    proved: Collection[Command],
) -> list[CommandResult]:
    review, head = runner.review, runner.review.change.span.head
    results = runner.run_at(head, commands, review.base)

    def has_open_failure(command: Command, result: CommandResult) -> bool:
        failures = CommandFindings(review, command, result).failures if result.fails else ()
        return any(finding.blocks and not is_waived(finding) for finding in failures)

    is_open = [has_open_failure(command, result) for command, result in zip(commands, results, strict=True)]
    results = _with_the_base(runner, commands, results, is_open)

    def can_be_proved(place: int) -> bool:
        """Whether it passes, or has tests that do beside a failure that is not the author's to fix."""
        result = results[place]
        is_not_the_authors = not is_open[place] or (result.base is not None and result.base.fails_alike)
        return result.passes or (
            is_not_the_authors and any(case.outcome == "passed" for case in result.cases)
        )

    unproved = (place for place, command in enumerate(commands) if command.prove and command not in proved)
    to_prove = list(filter(can_be_proved, unproved))
    if to_prove:
        from loopgate.checks.proof.prover import Prover

        if runner.workspace.commit != head:
            runner.workspace.prepare(head, commands, runner.deadline, runner.progress)
        versions = CopyVersions(runner.workspace)
        for place in to_prove:
            proof, is_final = Prover(runner, commands[place], results[place], versions).prove()
            results[place] = replace(results[place], proof=proof, proof_is_final=is_final)
    return results


def _with_the_base(
    runner: CommandRunner, commands: Sequence[Command], results: list[CommandResult], is_open: list[bool]
) -> list[CommandResult]:
    """The results, compared with the merge base where a failure is open or tests may have been dropped."""
    review = runner.review
    drops = [
        may_drop_tests(review, command, result) for command, result in zip(commands, results, strict=True)
    ]
    # A task's own commands are not compared, since the task is to make them pass.
    teams = [command.required and command in review.policy.settings.commands for command in commands]
    wanted = [place for place in range(len(commands)) if drops[place] or (is_open[place] and teams[place])]
    if not wanted or (commit := merge_base_with_target(review.repo, review.change.span)) is None:
        return results
    if not any(is_open):
        # The run is only for advice, and the reviewers need the other half of the time.
        runner = replace(runner, deadline=Deadline.after(runner.deadline.remaining / 2))
    # The earlier commands run too, since a later one may need what they build.
    at_the_base = runner.run_at(commit, commands[: wanted[-1] + 1], review.head)
    compared = list(results)
    for place in (place for place in wanted if not at_the_base[place].missing):
        base = compare(results[place], at_the_base[place], commit, with_dropped_tests=drops[place])
        is_comparable = is_open[place] and teams[place]
        compared[place] = replace(
            results[place], base=base if is_comparable else replace(base, fails_alike=False, old_failures=())
        )
    return compared
