import pytest

from tests.support.checking import after, github_token, of_rule

LINE = f'key = "{github_token()}"'
LARGE = "[checks]\nmax_file_kb = 1\n"


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (f"{LINE}  # loopgate: allow secret made up", "allowed"),
        (f"/* Loopgate: Allow SECRET - made up */\r\n{LINE}\r\n", "allowed"),
        (f"\ufeff<!-- loopgate:allow secret: made up -->\n{LINE}", "allowed"),
        (f"{LINE}  /* loopgate: allow secret */", "open"),
        (f"{LINE}  # loopgate: allow large-file made up", "open"),
        (f"x = 1  # loopgate: allow secret made up\n{LINE}", "open"),
        (f"# loopgate: allow secret made up\n\n{LINE}", "open"),
    ],
    ids=["same line", "above", "html", "no reason", "another rule", "code above", "too far"],
)
def test_a_comment_allows_one_rule_on_one_line(sandbox, text, status):
    results = after(sandbox, {}, {"a.txt": text.encode()})
    (finding,) = results.findings
    assert finding.status == status
    assert (finding.note == "made up") == (status == "allowed") == bool(results.new_markers)


def test_a_marker_that_was_already_there_is_not_new(sandbox):
    marker = "# loopgate: allow secret made up\n"
    results = after(sandbox, {"a.txt": marker}, {"a.txt": marker + LINE})
    assert (results.findings[0].status, results.new_markers) == ("allowed", ())


def test_a_trailer_allows_only_its_path(sandbox):
    files = {"my logo.svg": "a" * 2000, "other.svg": "b" * 2000}
    results = after(
        sandbox, {}, files, 'Add art\n\nLoopgate-Allow: large-file "my logo.svg" the brand', config=LARGE
    )
    outcome = {finding.path: (finding.status, finding.note) for finding in of_rule(results, "large-file")}
    assert outcome == {"my logo.svg": ("allowed", "the brand"), "other.svg": ("open", "")}
    assert [(marker.side, marker.start_line) for marker in results.new_markers] == [("message", 3)]


def test_the_policy_allows_without_a_new_marker(sandbox):
    config = LARGE + '[[checks.allow]]\nrule = "large-file"\npaths = ["*.svg"]\nreason = "art"'
    results = after(sandbox, {}, {"a.svg": "a" * 2000}, config=config)
    assert (results.findings[0].status, results.findings[0].note, results.new_markers) == (
        "allowed",
        "art",
        (),
    )


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("LINE  # gitleaks:allow", "allowed"),
        ("LINE  // pragma: allowlist secret\r\n", "allowed"),
        ("LINE  # noqa  # pragma: whitelist secret", "allowed"),
        ("LINE  # gitleaks:allow  # loopgate: allow secret", "allowed"),
        ("<!-- gitleaks:allow -->\nLINE", "allowed"),
        ("# pragma: allowlist nextline secret\nLINE", "allowed"),
        ("LINE  # pragma: allowlist nextline secret", "open"),
        ("x = 1  # gitleaks:allow\nLINE", "open"),
        ("LINE  # gitleaks:allowlist", "open"),
    ],
)
def test_another_scanners_marker_counts_without_a_reason(sandbox, text, status):
    results = after(sandbox, {}, {"a.txt": text.replace("LINE", LINE).encode()})
    assert [finding.status for finding in results.findings] == [status]
    assert bool(results.new_markers) == (status == "allowed")
    assert github_token() not in repr(results)


def test_another_scanners_marker_covers_only_secrets_in_files(sandbox):
    results = after(sandbox, {}, {"a.py": "def f(:  # gitleaks:allow\n"}, f"Add\n\n{LINE} gitleaks:allow")
    assert {finding.rule for finding in results.findings if finding.blocks} == {"syntax-error", "secret"}


@pytest.mark.parametrize("marker", ["gitleaks:allow", "pragma: allowlist secret"])
def test_another_scanners_marker_needs_a_person_where_ours_does(sandbox, review, reviewer, marker):
    sandbox.commit()
    sandbox.commit({"a.py": f"{LINE}  # {marker}\n"})
    assert review("HEAD~1").verdict == "pass"
    assert not any(github_token() in request.text for request in reviewer.server.requests)
    report = review("HEAD~1", "--no-commands")
    assert (report.verdict, [gap.kind for gap in report.gaps]) == ("escalate", ["marker"])
