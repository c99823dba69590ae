import re

import pytest

from loopgate.github.workflow import WORKFLOW_PATH
from loopgate.policy.settings import Settings, parse_settings

CONFIG = ".loopgate/config.toml"


def switched_on(sandbox):
    text = re.sub(r"(?m)^# (\w+ = |\[\[)", r"\1", (sandbox.path / CONFIG).read_text())
    return parse_settings(text.encode(), CONFIG)


def test_the_file_changes_nothing_until_a_suggestion_is_switched_on(sandbox, loopgate):
    sandbox.write({"go.mod": "module example\n", "vendor/lib/a.go": "", "api/v1/user.pb.go": ""})
    assert loopgate("init").exit_code == 0
    written = parse_settings((sandbox.path / CONFIG).read_bytes(), CONFIG)
    assert written.model_dump() == Settings().model_dump()
    files = switched_on(sandbox).files
    assert (files.generated, files.vendored) == (("*.pb.go",), ("vendor/",))


def test_go_gets_evidence_and_a_proof(sandbox, loopgate):
    sandbox.write({"go.mod": "", "Makefile": "test: build\n"})
    loopgate("init")
    test, lint = switched_on(sandbox).commands
    assert (test.run, test.evidence) == (
        "go test -count=1 -json ./... > report-test.json",
        ("report-test.json",),
    )
    assert (test.prove, lint.run) == ("go test -json {folders} > {junit}", "go vet ./...")


def test_odd_files_cost_no_more_than_their_own_suggestion(sandbox, loopgate):
    sandbox.commit({"gone/go.mod": "", "web/package.json": "{", "my api/setup.py": ""})
    (sandbox.path / "gone/go.mod").unlink()
    (sandbox.path / "my api/requirements.txt").write_text("pytest\r\nrequests\r\n", encoding="utf-16")
    loopgate("init")
    assert [command.cwd for command in switched_on(sandbox).commands] == ["my api"]


def test_an_existing_file_is_kept_wherever_init_runs(sandbox, loopgate, monkeypatch):
    sandbox.write({CONFIG: "# Mine\n", "src/app.py": ""})
    monkeypatch.chdir(sandbox.path / "src")
    assert f"Kept {CONFIG}" in loopgate("init").stderr
    assert (sandbox.path / CONFIG).read_text() == "# Mine\n"


def test_a_file_in_the_folders_place_gets_a_clear_error(sandbox, loopgate):
    sandbox.write({".loopgate": ""})
    result = loopgate("init")
    assert result.exit_code == 2
    assert f"{CONFIG} cannot be written" in result.stderr


def test_tickets_and_branches_are_suggested(sandbox, loopgate):
    loopgate("init")
    settings = switched_on(sandbox)
    assert '"$LOOPGATE_TICKET"' in settings.task.command
    assert settings.hook.model_fields_set >= {"branches"} and settings.hook.branches == ("*",)


@pytest.mark.parametrize(
    ("url", "written"),
    [
        ("https://github.com/acme/shop.git", True),
        ("https://me:hunter2@GitHub.com:443/acme/shop", True),
        ("ssh://git@ssh.github.com:443/acme/shop.git", True),
        ("git@github.com:acme/shop.git", True),
        ("github-work:acme/shop", True),
        ("git@github.acme.com:acme/shop.git", True),
        ("https://acme.ghe.com/acme/shop", True),
        ("https://code.acme.com/acme/shop", True),
        ("gh:acme/shop", True),
        ("https://github:hunter2@gitlab.com/github.com/shop.git", False),
        ("git@bitbucket.org:github/shop.git", False),
        ("https://notgithub.com/acme/shop", False),
        ("ssh://git@[::1]:2222/shop", False),
        ("../github.com/a:shop", False),
        ("file:///srv/github.com/shop", False),
    ],
)
def test_the_workflow_is_written_only_for_a_github_remote(sandbox, loopgate, url, written):
    sandbox.git("config", "url.git@github.com:.insteadOf", "gh:")
    sandbox.git("remote", "add", "origin", "https://example.com/shop.git")
    sandbox.git("remote", "add", "upstream", url)
    result = loopgate("init", env={"GH_HOST": "code.acme.com"})
    assert (result.exit_code, (sandbox.path / WORKFLOW_PATH).exists()) == (0, written)
    assert ("no remote looks like GitHub (origin is on example.com, upstream " in result.stderr) != written
    assert "hunter2" not in result.output


def test_without_a_remote_the_workflow_needs_the_action(sandbox, loopgate):
    said = loopgate("init").stderr
    assert "has no remote" in said and "--action" in said and "secret" not in said
    assert not (sandbox.path / ".github").exists()
    assert f"Wrote {WORKFLOW_PATH}" in loopgate("init", "--action", "acme/loopgate@v1").stderr
    assert f"Kept {WORKFLOW_PATH}" in loopgate("init").stderr
