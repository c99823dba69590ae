"""How often the proof finds something in real commits, what it adds in time, and whether it is right.

    python -m benchmarks.proof CLONE --prove LINE [--commits 30]

The clone has its dependencies installed. Each answer is compared with the exit status of the same line
in a plain clone, which Git alone has put into the version in question.
"""

import json
import posixpath
import re
import shlex
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import click

import loopgate
from loopgate.domain.proof import BROKEN_RULE, HOLLOW_RULE, ONLY_CHANGED_TESTS, PROOF_RULES, Proof, ProvedHunk
from loopgate.languages.parsing import language_of
from loopgate.policy.paths import is_test
from loopgate.repo.repository import Repository

PLAIN_SECONDS = 120


class Result(NamedTuple):
    proof: Proof
    rules: set[str]
    added_seconds: float
    one_run_seconds: float
    compared: int
    wrong: list[str]


class PlainClone:
    def __init__(self, source: Path, folder: Path, line: str) -> None:
        subprocess.run(["git", "clone", "--quiet", "--shared", source, folder], check=True)
        self.repo, self._line = Repository(folder), line
        self.output = ""
        if (source / "node_modules").exists():
            (folder / "node_modules").symlink_to(source.resolve() / "node_modules")

    def check_out(self, code: str, tests: str) -> None:
        self.repo.run("checkout", "--quiet", "--force", "--detach", code)
        self.repo.run("clean", "-dfxq", "--exclude=/node_modules")
        names = self.repo.lines("diff", "--name-only", "--no-renames", code, tests)
        if paths := list(filter(is_test, names)):
            self.repo.run("restore", f"--source={tests}", "--staged", "--worktree", "--", *paths)

    def undo(self, commit: str, hunk: ProvedHunk) -> None:
        patch = self.repo.run("diff", f"{commit}^", commit, "--", hunk.path).decode()
        header, *parts = re.split(r"(?m)^(?=@@ )", patch)
        starts = [int(part.split("+")[1].split()[0].partition(",")[0]) for part in parts]
        chosen = [part for part, start in zip(parts, starts, strict=True) if start <= hunk.start_line][-1]
        self.repo.run("apply", "--reverse", stdin=(header + chosen).encode())

    def passes(self, files: list[str]) -> bool:
        folders = sorted({f"./{posixpath.dirname(file)}" for file in files})
        line = self._line.replace("{files}", shlex.join(files)).replace("{folders}", shlex.join(folders))
        report = self.repo.root.parent / "report"
        report.write_text("")
        timed = ["timeout", str(PLAIN_SECONDS), "sh", "-c", line.replace("{junit}", str(report))]
        ended = subprocess.run(timed, cwd=self.repo.root, capture_output=True)
        self.output = (ended.stderr + report.read_bytes()).decode(errors="replace")
        return ended.returncode == 0


def commits_with_code_and_tests(repo: Repository) -> Iterator[str]:
    """Newest first. A merged branch counts as one commit."""
    for commit in repo.lines("rev-list", "--first-parent", "--min-parents=1", "HEAD"):
        sources = filter(language_of, repo.lines("diff", "--name-only", f"{commit}^", commit))
        if set(map(is_test, sources)) == {True, False}:
            yield commit


def comparisons(plain: PlainClone, commit: str, proof: Proof, files: list[str]) -> Iterator[tuple[str, bool]]:
    """Each answer's subject, and whether the plain run agrees."""
    base, results = f"{commit}^", {test.result for test in proof.tests}
    if "needs_change" in results or "unknown" not in results:
        plain.check_out(code=base, tests=commit)
        yield "without the change", plain.passes(files) != ("needs_change" in results)
    old_files = sorted(
        {*filter(plain.repo.tree(base).entries.get, files), *(one.path for one in proof.broken)}
    )
    plain.check_out(code=base, tests=base)
    if old_files and plain.passes(old_files):
        plain.check_out(code=commit, tests=base)
        yield "the old tests", plain.passes(old_files) != bool(proof.broken)
    for hunk in (hunk for hunk in proof.hunks if hunk.result != "not_run"):
        plain.check_out(code=commit, tests=commit)
        plain.undo(commit, hunk)
        is_noticed = not plain.passes(files)
        # Go refuses an unused or missing import. loopgate moves imports with a hunk, and Git does not.
        old_text = plain.repo.tree(base).text(hunk.path) or ""
        lacks_import = any(f'{name}"' in old_text for name in re.findall(r"undefined: (\w+)", plain.output))
        if not lacks_import and not re.search(r"imported (as \w+ )?and not used", plain.output):
            yield f"{hunk.path}:{hunk.start_line}", is_noticed == (hunk.result == "noticed")


def timed_review(clone: Path, commit: str, command: dict[str, str]) -> tuple[loopgate.Report, float]:
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as config:
        config.write(
            "[[commands]]\n" + "".join(f"{key} = {json.dumps(text)}\n" for key, text in command.items())
        )
        config.flush()
        options = loopgate.Options(checks_only=True, keep_going=True, no_cache=True, config=Path(config.name))
        started = time.monotonic()
        return loopgate.review(clone, f"{commit}^..{commit}", options), time.monotonic() - started


def attempt(clone: Path, plain: PlainClone, commit: str, line: str) -> Result:
    command = {"name": "tests", "run": "true"}
    report, seconds = timed_review(clone, commit, command | {"prove": line})
    added = seconds - timed_review(clone, commit, command)[1]
    # No whole suite runs here, so a hunk counts as unnoticed once the changed tests pass without it.
    hunks = [
        replace(hunk, result="unnoticed") if hunk.note == ONLY_CHANGED_TESTS else hunk
        for hunk in report.proof.hunks
    ]
    proof, rules = replace(report.proof, hunks=tuple(hunks)), {finding.rule for finding in report.findings}
    files = sorted({test.path for test in proof.tests if test.path and test.result != "unknown"})
    if not files:
        return Result(proof, rules, added, 0, 0, [])
    plain.check_out(code=commit, tests=commit)
    started = time.monotonic()
    is_green = plain.passes(files)
    one_run = time.monotonic() - started
    # An exit status tells nothing where a test fails anyway.
    compared = list(comparisons(plain, commit, proof, files)) if is_green else []
    return Result(
        proof, rules, added, one_run, len(compared), [what for what, agrees in compared if not agrees]
    )


def summary(results: list[Result]) -> dict[str, object]:
    ran = [result for result in results if result.one_run_seconds]
    tests = [[(test.result, test.weak) for test in result.proof.tests] for result in results]
    needing = [one for one in tests if any(result == "needs_change" for result, _ in one)]
    ratios = [result.added_seconds / result.one_run_seconds for result in ran]
    hunks = Counter(hunk.result for result in results for hunk in result.proof.hunks)
    return {
        "Commits": len(results),
        "With a result for a test": len(ran),
        "With a test that needs the change": len(needing),
        "Of those, on weak evidence alone": sum(("needs_change", False) not in one for one in needing),
        **{
            f"With `{rule}`": sum(rule in result.rules for result in results)
            for rule in (HOLLOW_RULE, BROKEN_RULE)
        },
        "With a hunk that the changed tests do not notice": sum(
            any(hunk.result == "unnoticed" for hunk in result.proof.hunks) for result in results
        ),
        "Hunks noticed, unnoticed, not run": ", ".join(
            str(hunks[one]) for one in ("noticed", "unnoticed", "not_run")
        ),
        "Median seconds of one run": f"{statistics.median(one.one_run_seconds for one in ran):.1f}",
        "Median seconds added": f"{statistics.median(one.added_seconds for one in ran):.1f}",
        "Median of added over one run": f"{statistics.median(ratios):.1f}",
        "Answers compared": sum(result.compared for result in results),
        "Answers that differ": sum(len(result.wrong) for result in results),
    }


@click.command(help=__doc__)
@click.argument("clone", type=click.Path(exists=True, path_type=Path))
@click.option("--prove", "line", required=True, help="The `prove` line.")
@click.option("--commits", "count", default=30, show_default=True, help="Commits that change code and tests.")
def main(clone: Path, line: str, count: int) -> None:
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        plain = PlainClone(clone, Path(scratch, clone.resolve().name), line)
        for commit in islice(commits_with_code_and_tests(Repository(clone)), count):
            results.append(result := attempt(clone, plain, commit, line))
            tests = dict(Counter(test.note or test.result for test in result.proof.tests))
            found = sorted(result.rules.intersection(PROOF_RULES))
            click.echo(
                f"{commit[:8]} +{result.added_seconds:.1f} s {tests} {found} {result.wrong or ''}", err=True
            )
    for name, value in summary(results).items():
        click.echo(f"| {name} | {value} |")


if __name__ == "__main__":
    main()
