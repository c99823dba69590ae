import pytest

from tests.support.checking import checked, of_rule
from tests.support.proving import command

IGNORED = "node_modules/\n.venv/\n.env*\ngen/\ndist/\n_version.py\n"


@pytest.fixture
def project(sandbox):
    sandbox.commit({".gitignore": IGNORED, "pkg/a.py": ""})
    sandbox.commit({"a.txt": "reviewed\n"})
    return sandbox


@pytest.fixture
def printed(project, tmp_path):
    """The words that a line prints in the copy."""

    def printed(line, checkout=project, **settings):
        results = checked(checkout, config=command(f"({line}) > {tmp_path}/printed 2>&1; true", **settings))
        assert not results.unfinished and not of_rule(results, "command-failed"), results
        return (tmp_path / "printed").read_text().split()

    return printed
