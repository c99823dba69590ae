"""The action's own shell steps, and the workflow around it."""

import json
import os
import re
import site
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from loopgate.github.workflow import UNKNOWN_ACTION, WORKFLOW_PATH, workflow
from tests.support.github_server import TOKEN
from tests.support.pull_request import BAD, BAD_LINE

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
INSTALL, RUN = (step for step in ACTION["runs"]["steps"] if "run" in step)
# Stands for setup-python. Its environments borrow the tests' packages, so pip needs no network.
PYTHON = f"""#!/bin/sh
"{sys.executable}" "$@" --without-pip &&
echo "{site.getsitepackages()[0]}" > "$(echo "$RUNNER_TEMP"/loopgate/venv/lib/*/site-packages)/tests.pth"
"""


def run_step(step, environment, **inputs):
    """As a runner does it: expressions are filled in, and only in `env` and `working-directory`."""
    temp = environment["RUNNER_TEMP"]
    given = {name: one.get("default", "") for name, one in ACTION["inputs"].items()} | {"github-token": TOKEN}
    given |= {name.replace("_", "-"): value for name, value in inputs.items()}
    values = {f"inputs.{name}": value for name, value in given.items()}
    values |= {"runner.temp": temp, "steps.python.outputs.python-path": f"{temp}/python"}

    def filled(text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: values[match[1]], text)

    inherited = {name: value for name, value in (os.environ | environment).items() if "TOKEN" not in name}
    return subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
        cwd=filled(step["working-directory"]),
        env=inherited | {"GITHUB_ACTION_PATH": str(ROOT)} | {k: filled(v) for k, v in step["env"].items()},
        capture_output=True,
        text=True,
    )


def with_python(environment, script):
    """Puts a program where the install step would have left its Python."""
    python = Path(environment["RUNNER_TEMP"], "loopgate/venv/bin/python")
    python.parent.mkdir(parents=True)
    python.write_text(f"#!/bin/sh\n{script}\n")
    python.chmod(0o755)
    return environment


def test_the_steps_install_and_review_and_load_nothing_from_the_pull_request(pr, github, reviewer, tmp_path):
    reviewer.objects_to(BAD_LINE)
    pr.push({"shop.py": BAD})
    trap = f"open({str(tmp_path / 'sprung')!r}, 'w')\n"
    modules = ("sitecustomize.py", "venv.py", "pip/__init__.py", "loopgate/__init__.py", "click.py")
    pr.workspace.write(dict.fromkeys(modules, trap) | {"pip.conf": "[install]\nrequire-hashes = true\n"})
    environment = pr.environment() | {"PYTHONPATH": str(pr.workspace.path), "ANTHROPIC_API_KEY": ""}
    temp = Path(environment["RUNNER_TEMP"])
    (temp / "python").write_text(PYTHON)
    (temp / "python").chmod(0o755)

    installed = run_step(INSTALL, environment | {"PIP_NO_INDEX": "1", "PIP_COMPILE": "0"})
    assert installed.returncode == 0, installed.stderr
    assert list(temp.glob("loopgate/venv/lib/*/site-packages/loopgate/github/workflow.yml"))
    ended = run_step(RUN, environment, api_key="dummy", model=f"$(touch {tmp_path}/sprung)")
    result = pr.result(environment, ended.returncode, ended.stdout)
    assert (result.exit_code, result.verdict, len(github.inline)) == (1, "revise", 1), ended.stderr
    assert result.outputs.keys() == ACTION["outputs"].keys() - {"stale-run"}
    assert Path(result.outputs["report"]).parent == temp / "loopgate/record"
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("status", [1, 3, 4])
def test_only_report_only_mode_lets_another_verdict_through(pr, status):
    environment = with_python(pr.environment(), f'echo "$@"; exit {status}')
    assert run_step(RUN, environment).returncode == status
    lenient = run_step(RUN, environment, report_only="true")
    assert (lenient.returncode, "--report-only" in lenient.stdout) == (0, True)
    assert run_step(RUN, environment, report_only="yes").returncode == 2


def test_report_only_mode_says_so_and_keeps_the_verdict(pr):
    pr.push({"shop.py": "def total(:\n"})
    assert pr.check("--report-only").verdict == "revise"
    assert "Report-only mode" in pr.summary.body


def test_the_key_and_the_pull_requests_code_never_share_a_job(pr):
    environment = with_python(pr.environment(), 'echo "$@"')
    assert run_step(RUN, environment, job="commands", api_key="dummy").returncode == 2
    assert "loopgate github commands" in run_step(RUN, environment, job="commands").stdout
    assert "a job of its own" in run_step(RUN, environment, api_key="dummy").stdout


def test_the_refresh_job_re_runs_the_run_that_the_review_names(pr, github):
    jobs = yaml.safe_load(workflow("./"))["jobs"]
    (step,) = jobs["refresh"]["steps"]
    assert step["env"]["RUN"] == "${{ needs.review.outputs.stale-run }}"
    assert jobs["review"]["outputs"]["stale-run"] == "${{ steps.loopgate.outputs.stale-run }}"
    environment = os.environ | pr.environment(commit="0" * 40) | {"TOKEN": TOKEN, "RUN": "12"}
    for github.read_only in (False, True):
        ended = subprocess.run(["bash", "-ec", step["run"]], env=environment, capture_output=True)
        assert (ended.returncode != 0, github.reruns) == (github.read_only, [12])


def test_this_repository_uses_the_workflow_that_init_writes():
    assert (ROOT / WORKFLOW_PATH).read_text() == workflow("./")


def test_init_writes_a_workflow_that_cannot_be_skipped_and_keeps_the_key_from_commands(sandbox, loopgate):
    assert "cannot run yet" not in loopgate("init", "--action", "acme/loopgate@v1").stderr
    jobs = yaml.safe_load((sandbox.path / WORKFLOW_PATH).read_text())["jobs"]
    jobs.pop("refresh")
    assert all(job["permissions"].get("actions") != "write" for job in jobs.values())
    assert [job["steps"][-1]["uses"] for job in jobs.values()] == ["acme/loopgate@v1"] * 2
    assert (jobs["review"]["if"], "secrets" in json.dumps(jobs["commands"])) == ("always()", False)
    assert all(job["steps"][-1]["with"].keys() <= ACTION["inputs"].keys() for job in jobs.values())


@pytest.mark.parametrize(
    ("url", "action"),
    [
        ("https://github.com/acme/loopgate.git", "acme/loopgate@abc123"),
        ("ssh://git@github.com/acme/loopgate", "acme/loopgate@abc123"),
        ("https://example.com/acme/loopgate.git", UNKNOWN_ACTION),
    ],
)
def test_init_takes_the_action_from_the_install(sandbox, loopgate, tmp_path, monkeypatch, url, action):
    record = tmp_path / "loopgate_review-1.dist-info"
    record.mkdir()
    (record / "direct_url.json").write_text(json.dumps({"url": url, "vcs_info": {"commit_id": "abc123"}}))
    monkeypatch.syspath_prepend(tmp_path)
    sandbox.git("remote", "add", "origin", "https://github.com/acme/shop.git")
    assert ("cannot run yet" in loopgate("init").stderr) == (action == UNKNOWN_ACTION)
    assert f"uses: {action}\n" in (sandbox.path / WORKFLOW_PATH).read_text()


def test_init_writes_no_workflow_for_a_bad_action_or_when_told_not_to(sandbox, loopgate):
    sandbox.git("remote", "add", "origin", "https://github.com/acme/shop.git")
    assert loopgate("init", "--action", "acme/loopgate").exit_code == 2
    assert loopgate("init", "--no-workflow").exit_code == 0
    assert not (sandbox.path / ".github").exists()
