"""The remote branch that a branch is built on, when that is not the target."""

from collections.abc import Collection, Mapping
from typing import NamedTuple, Protocol

from loopgate.repo.history import SharedCommits, commits_ahead, is_held
from loopgate.repo.reflog import branch_created, former_names, own_commits, was_only_fetched
from loopgate.repo.repository import Repository


class Base(NamedTuple):
    """Where a review starts, and why."""

    name: str
    commit: str
    reason: str


class RemoteBranches(NamedTuple):
    """The tips, by name, of those branches of a remote that get a full review.

    Those `in_this_push` are reviewed together with the branch, and do not arrive unless they pass.
    """

    remote: str
    tips: Mapping[str, str]
    in_this_push: Collection[str] = ()

    def shown(self, name: str) -> str:
        return f"{self.remote}/{name}"


class Verdicts(Protocol):
    """What this clone's reviews have said about commits."""

    @property
    def stopped_commits(self) -> Mapping[str, Collection[str]]:
        """The branches whose review did not pass at a commit, and that have not passed as a whole since."""

    def has_passed(self, branch: str, commit: str, *, in_full: bool) -> bool:
        """Whether the branch's latest review at this commit passed. `in_full` asks for every stage."""


def base_setting(branch: str) -> str:
    return f"branch.{branch}.loopgateBase"


def chosen_base(
    repo: Repository, branch: str, chosen: str, head: str, branches: RemoteBranches
) -> Base | None:
    """The one that the branch's setting names, if the remote has it and it leaves something to review."""
    name = (
        chosen.removeprefix("refs/heads/").removeprefix("refs/remotes/").removeprefix(f"{branches.remote}/")
    )
    tip = branches.tips.get(name) or repo.commit(chosen)
    base = tip and repo.merge_base(tip, head)
    if not base or base == head or not is_held(repo, set(branches.tips.values()), base):
        return None
    shown = branches.shown(name) if name in branches.tips else chosen
    return Base(shown, base, f"{shown}, because `git config {base_setting(branch)}` names it")


def _other_own_names(repo: Repository, branch: str, branches: RemoteBranches) -> set[str]:
    """The remote may have a branch under a former name, or under that of its upstream."""
    upstream = (repo.config(f"branch.{branch}.merge") or "").removeprefix("refs/heads/")
    is_own_upstream = upstream != branch and branches.tips.get(upstream) in own_commits(repo, branch)
    return former_names(repo, branch) | ({upstream} if is_own_upstream else set())


def nearest_parent(
    repo: Repository,
    branch: str,
    head: str,
    target_base: str,
    branches: RemoteBranches,
    verdicts: Verdicts,
    *,
    may_be_head: bool,
) -> Base | None:
    """The branch that leaves the fewest commits to review, if that is fewer than the target leaves.

    `may_be_head` is for uncommitted work on a branch that has no commit of its own yet.
    """
    shared = SharedCommits(repo, head, target_base, set(branches.tips.values()))
    names = [name for name, tip in branches.tips.items() if shared.count(tip)]
    if not names:
        return None
    own, own_names = own_commits(repo, branch), _other_own_names(repo, branch, branches)
    first_parents = repo.lines("rev-list", "--first-parent", head, f"^{target_base}", "--")
    in_range = set(shared.commits)
    stopped = {commit: on for commit, on in verdicts.stopped_commits.items() if commit in in_range}
    has_reflog = branch_created(repo, branch) is not None

    def nearness(name: str) -> tuple[int, bool, int, str]:
        tip = branches.tips[name]
        return (-shared.count(tip), tip not in in_range, len(name), name)

    def has_stopped_work(name: str, tip: str) -> bool:
        """Whether it holds work that was stopped under another name. A parent's own blockers are its own."""
        if not any(
            shared.has(tip, commit) for commit, on in stopped.items() if branch in on or name not in on
        ):
            return False
        # A branch that was reviewed before its first commit was stopped on somebody else's work.
        return not (has_reflog and was_only_fetched(repo, branches.shown(name)))

    def is_parent(name: str, tip: str) -> bool:
        fork = next((commit for commit in first_parents if shared.has(tip, commit)), None)
        if fork == head:
            return may_be_head and head not in own
        if fork is None:
            return False  # it was only merged in
        if fork not in own and not has_stopped_work(name, tip):
            return True
        if fork != tip:
            return False  # it is a child of this branch
        # It is this branch's earlier work under another name, so it counts only with a pass.
        is_gated_itself = name in branches.in_this_push or verdicts.has_passed(name, tip, in_full=False)
        return is_gated_itself or verdicts.has_passed(branch, tip, in_full=True)

    too_far: list[str] = []
    for name in sorted(set(names) - own_names, key=nearness):
        tip = branches.tips[name]
        if any(shared.has_no_more(tip, other) for other in too_far) or not is_parent(name, tip):
            continue
        base = repo.merge_base(tip, head)
        if base and commits_ahead(repo, head, base) < len(in_range):
            shown = branches.shown(name)
            return Base(shown, base, f"{shown}, the nearest branch on the remote that this one is built on")
        # Starting there would bring in more of the target than it leaves out, and so would starting earlier.
        too_far.append(tip)
    return None
