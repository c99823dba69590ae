"""A project whose tests fail as a file says, and helpers to run it through the command line."""

from tests.support.proving import command

CONFIG = ".loopgate/config.toml"
# Each line of `failing` is a test's name and its message.
SCRIPT = """
{ echo '<testsuite>'
  test -e nothing-passes || echo '<testcase name="adds"/>'
  cat failing $OUTAGE | while read -r name message; do
    test -z "$name" || echo "<testcase name='$name'><failure>$message</failure></testcase>"
  done
  echo '</testsuite>'; } > junit.xml
! grep -q '<failure>' junit.xml && test ! -e lint-error
"""
WITH_EVIDENCE = command("sh test.sh", evidence=["junit.xml"])
WITHOUT_EVIDENCE = command("sh test.sh")


def start(sandbox, failing="", config=WITH_EVIDENCE, **files):
    """Commits main, and switches to a branch."""
    sandbox.commit({CONFIG: config, "test.sh": SCRIPT, "failing": f"{failing}\n", **files})
    sandbox.git("switch", "--create", "work")


def branch(sandbox, name, files):
    sandbox.git("switch", "--create", name, "main")
    return sandbox.commit(files)


def waived_id(report):
    """The finding in the first command that the report offers."""
    words = report.commands[0].split()
    assert words[:2] == ["loopgate", "waive"]
    return words[2]
