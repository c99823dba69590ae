"""Comparing a command's result with its result where the branch left its target. That excuses nothing."""

import posixpath
import re
from collections import Counter

from loopgate.checks.commands.result import AtTheBase, CommandResult
from loopgate.checks.evidence.failures import failure_hash
from loopgate.checks.weakened_tests import declared_tests
from loopgate.domain.change import ChangedFile
from loopgate.inputs.review import Review
from loopgate.policy.paths import (
    is_lock_file,
    is_prose,
    is_runner_setting,
    is_test,
    is_test_data,
    names_dependencies,
)
from loopgate.policy.settings import Command
from loopgate.workspace.setups import concerns

_ALSO_STEERS_TESTS = re.compile(
    r"conftest\.py|(GNUm|[Mm])akefile|[Jj]ustfile|noxfile\.py|vite\.config\.\w+|setup[-_.]?[Tt]ests?\.\w+|phpunit\.xml.*"
)


def may_drop_tests(review: Review, command: Command, result: CommandResult) -> bool:
    """Whether the command names its tests, and the change touches what decides which of them run."""
    files = (
        file for file in review.change.files if concerns(file.path, command.cwd) or file.path in command.run
    )
    return bool(result.cases) and any(_steers_tests(review, command, file) for file in files)


def compare_failures(head: CommandResult, base: CommandResult, commit: str) -> AtTheBase:
    now, before = (Counter(map(failure_hash, result.failed_cases)) for result in (head, base))
    # Two tests can share a name and a message, and then only their number tells that another has failed.
    new = now - before
    if head.cases and base.cases:
        is_same_failure = not new and bool(now) == bool(before) and head.was_cut_short == base.was_cut_short
    else:
        is_same_failure = head.was_killed == base.was_killed
    return AtTheBase(
        commit,
        fails_alike=head.fails and base.fails and is_same_failure and not head.has_analysis_errors,
        old_failures=tuple(failure for failure in now if failure not in new),
    )


def no_longer_run(head: CommandResult, base: CommandResult) -> tuple[str, ...]:
    return tuple((_that_ran(base) - _that_ran(head)).elements())


def _steers_tests(review: Review, command: Command, file: ChangedFile) -> bool:
    """Whether a file holds the runner's settings, is a script of the command, or is shared by tests."""
    for path in {file.path, file.old_path}:
        name = posixpath.basename(path)
        is_manifest = names_dependencies(path) and not is_lock_file(path)
        is_named = name in re.findall(r"[\w.-]+", command.run)
        if is_manifest or is_named or is_runner_setting(path) or _ALSO_STEERS_TESTS.fullmatch(name):
            return True
    if not is_test(file.path) or is_prose(file.path) or (is_test_data(file.path) and file.status == "added"):
        return False
    text = review.head.text(file.path) or review.base.text(file.old_path) or ""
    return not declared_tests(text) or "func TestMain(" in text


def _that_ran(result: CommandResult) -> Counter[str]:
    return Counter(case.name for case in result.cases if case.outcome != "skipped" and case.is_a_test)
