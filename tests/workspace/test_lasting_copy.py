"""The copy lasts between runs. Nothing of one run reaches the next, or the checkout."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from tests.support.checking import after, checked
from tests.support.git import Sandbox
from tests.support.proving import FIX, PROJECT, REAL_TEST, RUNNER, command, proving, with_tests
from tests.support.red_main import CONFIG

PACKAGES = {f"node_modules/dep/{name}": f"{name}\n" for name in ("kept", "edited", "removed", "folder/a")}


def copies():
    return Path(os.environ["LOOPGATE_COPIES"])


def wait_until(condition):
    ends_at = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < ends_at
        time.sleep(0.02)


def test_nothing_that_a_command_writes_lasts_or_reaches_the_checkout(project, printed):
    project.write(PACKAGES | {".env": "env\n", "gen/a": "gen\n"})
    vandal = """cd node_modules/dep; cp -p edited ../../time; echo EDITED > edited
    touch -r ../../time edited; rm -r ../../time removed folder; ln -s .. folder; touch new
    cd ../..; echo no | tee .env gen/a a.txt > out; git tag stray; mkdir -p ro/x; chmod 500 ro"""
    look = "cat node_modules/dep/[ekr]* node_modules/dep/folder/a .env gen/a a.txt"
    look += "; ls . node_modules/dep; git tag"
    before = printed(look, borrow=["gen/"])
    printed(vandal, borrow=["gen/"])
    assert printed(look, borrow=["gen/"]) == before
    assert [(project.path / path).read_text() for path in PACKAGES] == list(PACKAGES.values())
    assert (project.path / ".env").read_text() + (project.path / "gen/a").read_text() == "env\ngen\n"


def test_only_what_changed_in_the_checkout_is_copied_again(project, printed):
    project.write(PACKAGES)
    stamp = printed("ls -i node_modules/dep/kept; stat -c %z node_modules/dep/kept")
    project.write({"node_modules/dep/edited": "anew\n", "node_modules/dep/removed": None})
    assert printed("ls -i node_modules/dep/kept; stat -c %z node_modules/dep/kept") == stamp
    assert printed("cd node_modules/dep; cat edited; ls") == ["anew", "edited", "folder", "kept"]


def test_a_generator_in_the_proof_leaves_the_checkouts_package_alone(sandbox):
    sandbox.write({"node_modules/client/index.js": "mine\n"})
    prove = f"cat shop.py > node_modules/client/index.js; {RUNNER} {{junit}} {{files}}"
    before = PROJECT | {".gitignore": "node_modules/\n"}
    results = after(sandbox, before, FIX | with_tests(REAL_TEST), config=proving(prove=prove))
    assert [test.result for test in results.proof.tests] == ["needs_change"]
    assert (sandbox.path / "node_modules/client/index.js").read_text() == "mine\n"


def test_a_second_run_gets_its_own_copy_and_a_killed_one_leaves_no_env_file(project, printed, tmp_path):
    project.commit({CONFIG: command(f"pwd > {tmp_path}/place; sleep 60")})
    project.commit({"b.txt": "", ".env": "secret\n"})
    (tmp_path / "place").touch()
    line = [sys.executable, "-m", "loopgate", "review", "HEAD~1", "--checks-only"]
    with subprocess.Popen(line, cwd=project.path, start_new_session=True) as first:
        wait_until(lambda: (tmp_path / "place").read_text())
        place = (tmp_path / "place").read_text().split()
        assert printed("pwd") != place
        assert [file.parent for file in copies().rglob(".env")] == [Path(place[0])]
        os.killpg(first.pid, signal.SIGKILL)
    wait_until(lambda: not list(copies().rglob(".env")))
    wait_until(lambda: printed("pwd") == place)


def test_the_copy_of_a_clone_that_is_gone_or_long_unused_is_removed(project, printed, tmp_path):
    places = {}
    for name in ("gone", "unused", "used"):
        project.git("clone", "--quiet", ".", tmp_path / "far" / name)
        places[name] = Path(*printed("pwd", Sandbox(tmp_path / "far" / name)))
    shutil.rmtree(tmp_path / "far/gone")
    os.utime(places["unused"].parents[1].with_suffix(".lock"), (1, 1))
    printed("true")
    assert [name for name, place in places.items() if place.exists()] == ["used"]


def test_a_link_in_the_commit_does_not_lead_a_write_out_of_the_copy(project, printed, tmp_path):
    project.write({"conf/.env": "mine", "conf/node_modules/dep/a": "mine"})
    project.git("switch", "--create", "other")
    (outside := tmp_path / "far/outside").mkdir(parents=True)
    blob = project.run("hash-object", "-w", "--stdin", input=str(outside)).stdout.strip()
    project.git("update-index", "--add", "--cacheinfo", f"120000,{blob},conf")
    project.git("commit", "--message", "Link")
    project.git("rm", "--cached", "--force", "conf")
    assert (printed("ls -A conf/"), list(outside.iterdir())) == ([], [])


def test_a_folder_of_copies_that_cannot_be_used_is_named(project, monkeypatch):
    for place in (project.path / "copies", project.path.parent / "file/copies"):
        (project.path.parent / "file").touch()
        monkeypatch.setenv("LOOPGATE_COPIES", str(place))
        assert "LOOPGATE_COPIES" in checked(project, config=command("true")).unfinished[0]
