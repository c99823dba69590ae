"""Going through the candidates of a repository, so that each project's tests run, and run once."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from loopgate.init.candidates import Candidate, Line, in_folder
from loopgate.policy.globs import as_pattern
from loopgate.policy.settings import Command

MOST_COMMANDS = 24
# A name also becomes the name of a file.
_LONGEST_FOLDER_NAME = 48


@dataclass(frozen=True)
class Suggestion:
    """A command for the policy. `problem` says why it did not pass, and `places` name the tests that ran."""

    candidate: Candidate
    command: Command
    problem: str = ""
    places: frozenset[str] = field(default_factory=frozenset)


class Chosen(NamedTuple):
    """`left_out` are the candidates past the limit."""

    suggestions: list[Suggestion]
    left_out: list[Candidate]


# Given a candidate, its first form as a command, and an earlier command that installs its packages.
Attempt = Callable[[Candidate, Command, Command | None], Suggestion]


def untried(candidate: Candidate, command: Command, installer: Command | None) -> Suggestion:
    return Suggestion(candidate, command)


def choose(candidates: Sequence[Candidate], attempt: Attempt = untried) -> Chosen:
    """A candidate comes after those of the folders above it."""
    suggestions: list[Suggestion] = []
    left_out: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda found: (found.purpose == "lint", found.stands_for_others)):
        passed = [suggestion for suggestion in suggestions if not suggestion.problem]
        if any(_runs(suggestion, candidate) for suggestion in passed) or _is_needless(
            candidate, suggestions, left_out
        ):
            continue
        if len(suggestions) >= MOST_COMMANDS and not candidate.stands_for_others:
            left_out.append(candidate)
            continue
        installer = next((found.command for found in passed if _installs_for(found, candidate)), None)
        name = _new_name(candidate, candidates, {suggestion.command.name for suggestion in suggestions})
        suggestions.append(attempt(candidate, _first_form(candidate, name, installer), installer))
    return Chosen(suggestions, left_out)


def with_line(command: Command, line: Line) -> Command:
    report = f"{'junit' if line.report == 'xml' else 'report'}-{command.name}.{line.report}"
    update = {"run": line.run.replace("{report}", report), "evidence": (report,) if line.report else ()}
    return command.model_copy(update=update)


def _first_form(candidate: Candidate, name: str, installer: Command | None) -> Command:
    """A member of a workspace runs for a change to any member, since it may use that one."""
    folder, install_folder = candidate.folder, candidate.install_folder
    needs_setup = candidate.setup and installer is None
    command = Command.model_construct(
        name=name,
        # Reading `cwd` drops the white space around it.
        cwd=folder if folder == folder.strip() else f"./{folder}/",
        paths=(f"/{as_pattern(f'{install_folder}/')}",) if install_folder else (),
        setup=in_folder(folder, install_folder, candidate.setup) if needs_setup else None,
        prove=next(iter(candidate.proves), None),
    )
    return with_line(command, candidate.lines[0])


def _installs_for(earlier: Suggestion, candidate: Candidate) -> bool:
    first = earlier.candidate
    same_packages = (first.toolchain, first.install_folder) == (candidate.toolchain, candidate.install_folder)
    return same_packages and bool(earlier.command.setup)


def _runs(outer: Suggestion, inner: Candidate) -> bool:
    """Whether a command takes in a project below it. Its report tells, if it has one."""
    above = outer.candidate
    if (above.toolchain, above.purpose) != (inner.toolchain, inner.purpose) or not _is_below(inner, above):
        return False
    if outer.places:
        wanted = _dotted(str(PurePosixPath(inner.folder).relative_to(above.folder)))
        return any(wanted in _dotted(place) for place in outer.places)
    return above.runs_subfolders and above.install_folder == inner.install_folder


def _is_needless(candidate: Candidate, suggestions: list[Suggestion], left_out: list[Candidate]) -> bool:
    """Whether it only stands for other commands, all of which pass."""

    def stands_for(other: Candidate) -> bool:
        is_member = other.toolchain == candidate.toolchain and _is_below(other, candidate)
        return other.purpose == candidate.purpose and (is_member or other.folder == candidate.folder)

    others = [suggestion for suggestion in suggestions if stands_for(suggestion.candidate)]
    all_pass = not any(other.problem for other in others) and not any(map(stands_for, left_out))
    return candidate.stands_for_others and bool(others) and all_pass


def _is_below(inner: Candidate, outer: Candidate) -> bool:
    return inner.folder != outer.folder and PurePosixPath(inner.folder).is_relative_to(outer.folder)


def _dotted(path: str) -> str:
    return f".{path.replace('/', '.')}."


def _new_name(candidate: Candidate, candidates: Sequence[Candidate], taken: set[str]) -> str:
    """A name in lower case and with no punctuation, so that the names of reports differ too."""
    path = candidate.folder
    folder = re.sub(r"\W+", "-", path.lower())[-_LONGEST_FOLDER_NAME:].strip("-") or (path and "project")
    beside = {
        other.toolchain for other in candidates if (other.folder, other.purpose) == (path, candidate.purpose)
    }
    toolchain = candidate.toolchain if len(beside - {"make"}) > 1 else ""
    name = stem = "-".join(filter(None, [folder, toolchain, candidate.purpose]))
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name
