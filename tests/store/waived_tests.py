"""The repository that format-1-waived-tests.sqlite is about. Its commit ids are the same in every run."""

from tests.support.red_main import WITH_EVIDENCE, branch, start

LINT = '[[commands]]\nname = "lint"\nrun = "test ! -e untidy"\n'
BRANCHES = {
    "here": {"failing": "first timed out\n"},
    "in-another-job": {"failing": "second timed out\n"},
    "lint-here": {"untidy": "1\n"},
    "lint-in-another-job": {"untidy": "2\n"},
}


def build(sandbox):
    start(sandbox, config=WITH_EVIDENCE + LINT)
    for name, files in BRANCHES.items():
        branch(sandbox, name, files)
