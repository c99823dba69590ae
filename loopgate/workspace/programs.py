"""Finding the programs that a command's line starts, without running it."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

from loopgate.repo.repository import Repository
from loopgate.repo.work_trees import lending_work_tree
from loopgate.workspace.environment import with_project_environment

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
# What follows one of these may be found in another place, or by another PATH.
_CHANGES_THE_SEARCH = ("cd", ".", "source", "export", "eval", "if", "for", "while", "case")


def missing_programs(repo: Repository, cwd: str, line: str, variables: Mapping[str, str]) -> list[str]:
    """The programs of a line that the shell would not find, as far as the line's text tells."""
    folder = repo.root / cwd
    lender = lending_work_tree(repo)
    environment = with_project_environment(dict(variables), lender, cwd) if lender else dict(variables)
    environment = with_project_environment(environment, repo.root, cwd)
    missing = []
    for step, program in enumerate(_programs(line)):
        # An earlier step may build a program that is named by its path.
        if "/" in program and (step or os.access(Path(lender or repo.root, cwd, program), os.X_OK)):
            continue
        search = ["/bin/sh", "-c", 'command -v -- "$1"', "sh", program]
        if subprocess.run(search, cwd=folder, env=environment, capture_output=True).returncode:
            missing.append(program)
    return missing


def _programs(line: str) -> Iterator[str]:
    words = shlex.shlex(line.replace("\\\n", " ").replace("\n", ";"), posix=True, punctuation_chars=True)
    words.whitespace_split, starts_a_step = True, True
    try:
        for word in words:
            if word in ("&&", ";", "|", "("):
                starts_a_step = True
            elif starts_a_step and (word in _CHANGES_THE_SEARCH or re.search(r"[$`]|^PATH=", word)):
                return
            elif starts_a_step and not _ASSIGNMENT.match(word):
                starts_a_step = False
                yield os.path.expanduser(word)  # noqa: PTH111
    except ValueError:
        return
