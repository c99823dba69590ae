"""The one place where loopgate commits on a user's branch."""

from collections.abc import Mapping

from loopgate.repo.repository import Repository
from loopgate.repo.staging import stage_work_tree


def commit_everything(repo: Repository, message: str, env: Mapping[str, str]) -> str:
    """As the user would, with their identity and hooks. Returns the head, which stays if nothing differs."""
    stage_work_tree(repo, env)
    if repo.run("diff", "--cached", "--name-only", "--ignore-submodules=none"):
        repo.run("commit", "--quiet", "--cleanup=whitespace", "--file=-", stdin=message.encode(), env=env)
    return repo.text("rev-parse", "HEAD")
