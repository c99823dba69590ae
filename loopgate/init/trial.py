"""Trying a candidate in the copy, to find the form in which it passes."""

import math
import posixpath
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date

from loopgate.checks.commands.result import CommandResult
from loopgate.checks.commands.running import CommandRunner, how_it_failed
from loopgate.checks.proof.changed_tests import FileOfTests
from loopgate.checks.proof.findings import error_line
from loopgate.checks.proof.ownership import Ownership
from loopgate.checks.proof.runner import Runner
from loopgate.checks.proof.sides import is_program
from loopgate.checks.weakened_tests import declared_tests
from loopgate.domain.change import Span
from loopgate.domain.text import counted, listed
from loopgate.domain.timing import Deadline, no_progress
from loopgate.init.candidates import Candidate
from loopgate.init.choosing import Suggestion, choose, with_line
from loopgate.inputs.host import Host
from loopgate.inputs.review import Request, Review
from loopgate.policy.globs import as_pattern
from loopgate.policy.paths import (
    is_named_like_a_test,
    is_runner_setting,
    is_test,
    is_test_data,
    names_dependencies,
)
from loopgate.policy.policy import parse_policy
from loopgate.policy.settings import RUN_NOTHING, Command
from loopgate.repo.diff import read_change
from loopgate.repo.repository import Repository
from loopgate.repo.snapshot import snapshot_checkout
from loopgate.workspace.versions import CopyVersions
from loopgate.workspace.workspace import open_workspace

MOST_BORROWED = 8
_PROVED_FILES = 3
_SECONDS_FOR_ALL = 6 * 3600.0
# A command that passed in a third of its time has room on a slower machine.
_ROOM = 3


@contextmanager
def open_trial(
    repo: Repository, host: Host, candidates: Sequence[Candidate], say: Callable[[str], None]
) -> Iterator["Trial"]:
    """A trial on the last commit, or on the files as they are if there is none. Raises OSError."""
    head = repo.commit("HEAD") or snapshot_checkout(repo, staged_only=False)
    span, deadline = Span(head, head, head, "", ""), Deadline.after(_SECONDS_FOR_ALL)
    request = Request(repo, span, parse_policy({}, "built-in", date.today()), host, deadline)
    review = Review(request, read_change(repo, span), task=None, mode=request.mode)
    commands = [suggestion.command for found in candidates for suggestion in choose([found]).suggestions]
    with open_workspace(repo, review.ignored, commands, host.environment, host.cache_dir) as workspace:
        workspace.describe_change(head, ())
        yield Trial(CommandRunner(review, workspace, deadline, no_progress), say)


@dataclass(frozen=True)
class Trial:
    runner: CommandRunner
    say: Callable[[str], None]

    def attempt(self, candidate: Candidate, first_form: Command, installer: Command | None) -> Suggestion:
        """The first form of the candidate that passes, or else its first form with the problem."""
        # Only its `setup` is needed.
        before = [installer.model_copy(update={"run": RUN_NOTHING, "evidence": ()})] if installer else []
        command = self._with_working_setup(first_form)
        suggestion = self._first_passing_line(candidate, command, before)
        if suggestion.problem and command.setup and self.runner.workspace.ignored.packages:
            self.say(f"  {command.name}: trying the installed packages, which may have what `setup` lacks.")
            without_setup = self._first_passing_line(
                candidate, command.model_copy(update={"setup": None}), before
            )
            suggestion = suggestion if without_setup.problem else without_setup
        return suggestion

    def _first_passing_line(
        self, candidate: Candidate, command: Command, before: list[Command]
    ) -> Suggestion:
        problem = ""
        for line in candidate.lines:
            plain = with_line(command, line)
            tried, result = self._with_what_it_lacks(candidate, plain, before)
            if result.passes:
                return self._passed(candidate, tried, result, build=tried.run.removesuffix(plain.run))
            # A line that runs tests is the right one, even if they fail or take too long.
            if any(case.outcome == "passed" for case in result.cases) or _timed_out(result):
                return Suggestion(candidate, plain, _problem(tried, result))
            problem = problem or _problem(tried, result)
        return Suggestion(candidate, command, problem)

    def _with_working_setup(self, command: Command) -> Command:
        """The command without a `setup` that fails, since the installed packages may do."""
        if not command.setup:
            return command
        self.say(f"  {command.name}: {command.setup}")
        if missing := self._run(command.model_copy(update={"run": RUN_NOTHING, "evidence": ()}), []).missing:
            self.say(f"  {command.name}: trying the installed packages, because {missing}.")
        return command.model_copy(update={"setup": None}) if missing else command

    def _with_what_it_lacks(
        self, candidate: Candidate, command: Command, before: list[Command]
    ) -> tuple[Command, CommandResult]:
        """The command with a build, or with the fewest borrowed files, if it passes only so."""
        first = self._run(command, before)
        if first.passes or _timed_out(first):
            return command, first
        # A runner's local settings could make a failing suite pass, and build output may be of other code.
        lendable = [as_pattern(path) for path in first.left_out if not _steers_the_runner(path)][
            :MOST_BORROWED
        ]
        # Every build comes before any borrowing, since a file that a build writes is its output.
        for borrow in dict.fromkeys([(), tuple(lendable)]):
            for run in (command.run, *(f"{build} && {command.run}" for build in candidate.builds)):
                tried = command.model_copy(update={"run": run, "borrow": borrow})
                if tried != command and (result := self._run(tried, before)).passes:
                    return self._with_fewest_borrowed(tried, result, before)
        return command, first

    def _with_fewest_borrowed(
        self, command: Command, result: CommandResult, before: list[Command]
    ) -> tuple[Command, CommandResult]:
        for pattern in reversed(command.borrow):
            fewer = command.model_copy(
                update={"borrow": tuple(kept for kept in command.borrow if kept != pattern)}
            )
            if fewer.borrow and (without := self._run(fewer, before)).passes:
                command, result = fewer, without
        return command, result

    def _passed(
        self, candidate: Candidate, command: Command, result: CommandResult, build: str
    ) -> Suggestion:
        """`build` is what the `run` line needed before it, which a `prove` line needs too."""
        proves = (command.model_copy(update={"prove": build + line}) for line in candidate.proves)
        prove = next((tried.prove for tried in proves if self._can_prove(tried, result)), None)
        if candidate.proves and not prove:
            self.say(f"  {command.name}: no `prove` line passed, so it gets none.")
        timeout = max(command.timeout, math.ceil(result.seconds * _ROOM / 60) * 60)
        places = frozenset(place for case in result.cases for place in case.places)
        return Suggestion(
            candidate, command.model_copy(update={"prove": prove, "timeout": timeout}), places=places
        )

    def _can_prove(self, command: Command, result: CommandResult) -> bool:
        """Whether the `prove` line passes on a few test files, and names their tests."""
        review, workspace, own = self.runner.review, self.runner.workspace, Ownership(command, ())
        paths = [
            path
            for path in review.head.entries
            if is_test(path) and is_program(path) and not is_test_data(path)
        ]
        texts = review.head.texts(path for path in paths if own.has_test(path) and own.can_run(path))
        files = [FileOfTests(path, text) for path, text in texts.items() if _holds_tests(path, text)]
        reported = " ".join({place for case in result.cases for place in case.places})
        files.sort(
            key=lambda file: (
                posixpath.splitext(posixpath.basename(file.path))[0] not in reported,
                len(file.text),
            )
        )
        if not files:
            return False
        self.say(f"  {command.name}: {command.prove}")
        runner = Runner(review, workspace, CopyVersions(workspace), command)
        outcomes = {
            found.case.outcome
            for found in runner.run({}, files[:_PROVED_FILES], command.timeout).cases.values()
        }
        return "passed" in outcomes and "failed" not in outcomes

    def _run(self, command: Command, before: list[Command]) -> CommandResult:
        if command.run != RUN_NOTHING:
            borrowing = f" (borrowing {listed(command.borrow, 3)})" if command.borrow else ""
            self.say(f"  {command.name}: {command.run}{borrowing}")
        review = self.runner.review
        return self.runner.run_at(review.change.span.head, [*before, command], review.head)[-1]


def _holds_tests(path: str, text: str) -> bool:
    return bool(declared_tests(text)) or (is_named_like_a_test(path) and not _steers_the_runner(path))


def _timed_out(result: CommandResult) -> bool:
    return result.fails and result.status is None


def _steers_the_runner(path: str) -> bool:
    return is_runner_setting(path) or names_dependencies(path) or posixpath.basename(path) == "conftest.py"


def _problem(command: Command, result: CommandResult) -> str:
    if result.missing:
        problem = result.missing
    elif failed := [case.name for case in result.failed_cases]:
        problem = f"{counted(len(failed), 'test')} failed: {listed(failed, 3)}"
        problem += f" ({error_line(result.failed_cases[0].detail)})"
    else:
        problem = ": ".join(
            filter(None, [f"it {how_it_failed(command, result.status)}", error_line(result.output)])
        )
    builds = listed(result.left_out_builds, 3)
    return f"{problem}. If it needs {builds}, build that in `run`" if builds else problem
