"""Writing one commit into a folder, as a repository of its own."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from loopgate.repo.repository import Repository

_PARTIAL_CHECKOUT = ("core.sparseCheckout", "core.splitIndex", "core.fsmonitor", "submodule.recurse")
# Options with which the user's repository writes every file of the copy, and runs none of its hooks.
WHOLE_CHECKOUT = (
    *(word for name in _PARTIAL_CHECKOUT for word in ("-c", f"{name}=false")),
    *("-c", f"core.hooksPath={os.devnull}"),
)


def check_out(repo: Repository, commit: str, folder: Path, work_trees: Sequence[Path]) -> None:
    """Write the commit, and each submodule that one of `work_trees` has, at any depth."""
    _make_repository(repo, commit, folder, ())
    _check_out_submodules(repo, commit, folder, (), work_trees)


def submodule_paths(repo: Repository, work_tree: Path) -> list[str]:
    """The paths that a work tree's .gitmodules names."""
    if not (file := work_tree / ".gitmodules").is_file():
        return []
    listing = repo.run("config", "-z", "--file", str(file), "--get-regexp", r"\.path$", ok=(0, 1, 128))
    paths = (os.fsdecode(entry.partition(b"\n")[2]) for entry in listing.split(b"\0")[:-1])
    return [path for path in paths if work_tree.resolve() in (work_tree / path).resolve().parents]


def _check_out_submodules(
    repo: Repository, commit: str, folder: Path, source: tuple[str, ...], work_trees: Sequence[Path]
) -> None:
    for path in submodule_paths(repo, folder):
        entry = repo.text(*source, "ls-tree", "--full-tree", commit, "--", f":(literal){path}").split()
        if entry[1:2] != ["commit"]:
            continue
        pinned, places = entry[2], [work_tree / path for work_tree in work_trees]
        sources = ((f"--git-dir={place / '.git'}",) for place in places)
        holders = (option for option in sources if repo.run(*option, "cat-file", "-t", pinned, ok=(0, 128)))
        if holder := next(holders, None):
            _make_repository(repo, pinned, folder / path, holder)
            _check_out_submodules(repo, pinned, folder / path, holder, places)


def _allow_fetching(repo: Repository, there: dict[str, str]) -> None:
    """Let `git blame` and the like fetch what a partial clone lacks. Nothing can be pushed."""
    url = repo.text("remote", "get-url", "--", repo.promisor or "")
    settings = {"url": url, "pushurl": os.devnull, "promisor": "true", "partialCloneFilter": "blob:none"}
    for name, value in settings.items():
        repo.run("config", "--local", f"remote.promisor.{name}", value, env=there)


def _make_repository(repo: Repository, commit: str, folder: Path, source: tuple[str, ...]) -> None:
    """`source` holds the options that name the repository with the commit, if that is a submodule."""
    git_dir = folder / ".git"
    folder.mkdir(parents=True, exist_ok=True)
    there = {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(folder), "GIT_INDEX_FILE": str(git_dir / "index")}
    common_dir, hashes = repo.lines(
        *source, "rev-parse", "--path-format=absolute", "--git-common-dir", "--show-object-format"
    )
    # Git refuses to create the branch that HEAD names in the same step as it detaches HEAD.
    start = ("init", "--quiet", "--template=", f"--object-format={hashes}", "--initial-branch=loopgate-copy")
    repo.run(*start, env=there)
    (git_dir / "objects/info/alternates").write_bytes(os.fsencode(Path(common_dir, "objects")))
    if (shallow := Path(common_dir, "shallow")).exists():
        shutil.copy(shallow, git_dir)
    if not source and repo.promisor:
        _allow_fetching(repo, there)
    # Builds often take their version from the tags, and compare with a branch to find what changed.
    kinds = ("refs/tags", "refs/heads", "refs/remotes")
    refs = repo.run(*source, "for-each-ref", "--format=create %(refname) %(objectname)", *kinds)
    updates = refs + f"option no-deref\nupdate HEAD {commit}\n".encode()
    repo.run("-c", f"core.hooksPath={os.devnull}", "update-ref", "--stdin", stdin=updates, env=there)
    # The user's repository writes the files, since its settings hold the filters, such as Git LFS.
    del there["GIT_DIR"]
    repo.run(*WHOLE_CHECKOUT, f"--git-dir={common_dir}", "read-tree", "-u", "--reset", commit, env=there)
