import json

import pytest

from loopgate.checks.evidence.sarif import read_sarif
from loopgate.domain.errors import UsageError
from tests.support.checking import after, checked, github_token, of_rule

JUNIT = """<?xml version="1.0"?>
<testsuites><testsuite name="s">
<testcase classname="cart" name="adds"/>
<testcase classname="cart" name="totals"><failure message="2 != 3">with TOKEN</failure></testcase>
<testcase classname="cart" name="later"><skipped/></testcase>
</testsuite></testsuites>"""


def sarif(*results, **run):
    return json.dumps({"version": "2.1.0", "runs": [{"results": results, **run}]}).encode()


def alert(name, uri=None, line=1, **fields):
    place = {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}
    locations = [{"physicalLocation": place}] if uri else []
    return {"ruleId": name, "level": "error", "message": {"text": name}, "locations": locations, **fields}


@pytest.mark.parametrize(("encoding", "top"), [("utf-8", ""), ("utf-8-sig", "\r\n"), ("utf-16", "")])
def test_a_failing_test_blocks(sandbox, encoding, top):
    data = (top + JUNIT.replace("TOKEN", github_token())).encode(encoding)
    results = after(sandbox, {}, {"a.txt": "a"}, evidence={"out/unit.xml": data})
    (finding,) = results.findings
    assert (finding.blocks, finding.title) == (True, "A test fails: cart.totals")
    assert finding.evidence[0].quote == "with [redacted]\n2 != 3"
    assert results.facts == ("unit.xml: 2 tests ran, 1 failed, 1 skipped.",)


def test_failures_outside_a_suites_cases_block(sandbox):
    evidence = {
        "a.xml": b'<testsuite name="s" errors="1"/>',
        "b.xml": b'<testsuites><testcase name="bare"><failure/></testcase></testsuites>',
    }
    assert len(of_rule(after(sandbox, {}, {}, evidence=evidence), "test-failed")) == 2


def test_evidence_with_no_result_is_unfinished(sandbox):
    evidence = {"a.xml": b"<testsuites/>", "b.sarif": sarif(invocations=[{"executionSuccessful": False}])}
    assert len(after(sandbox, {}, {}, evidence=evidence).unfinished) == 2


def test_sarif_errors_block_only_in_the_change(sandbox):
    log = sarif(
        alert("relative", "src/my%20a.txt", 2),
        alert("absolute", "file:///ci/job/src/my%20a.txt", 2),
        alert("windows", "C:\\job\\src\\my a.txt", 2),
        alert("from a folder", "my a.txt", 2),
        alert("nowhere"),
        alert("by default", "src/my a.txt", 2, level=None),
        alert("old line", "src/my a.txt", 1),
        alert("other file", "b.txt"),
        alert("suppressed", "src/my a.txt", 2, suppressions=[{"kind": "inSource"}]),
        alert("warning", "src/my a.txt", 2, level="warning"),
        tool={"driver": {"rules": [{"id": "by default", "defaultConfiguration": {"level": "error"}}]}},
    )
    before = {"src/my a.txt": "a\n", "b.txt": "b\n"}
    results = after(sandbox, before, {"src/my a.txt": "a\nnew\n"}, evidence={"lint.sarif": log})
    blocking = ["relative", "absolute", "windows", "from a folder", "nowhere", "by default"]
    assert {each.problem: each.blocks for each in results.findings} == dict.fromkeys(blocking, True) | {
        "warning": False
    }


def test_unreadable_evidence_names_the_cause(sandbox):
    sandbox.commit()
    sandbox.commit()
    causes = {
        b"\n": "is empty",
        b"3 passed": "neither JUnit XML nor SARIF",
        b"<testsuite": "cannot be read as JUnit XML",
        b"<coverage/>": "XML but not JUnit",
        b'{"runs"': "not valid JSON",
        b"[]": "JSON but not SARIF",
        b'{"runs": [{"results": [1]}]}': "structure of SARIF",
    }
    for data, cause in causes.items():
        with pytest.raises(UsageError, match=f"^report .*{cause}"):
            checked(sandbox, evidence={"report": data})


def judged(sandbox, changed, *results, others=(), **run):
    """Each alert's file and severity, once line 2 is added to the `changed` files."""
    before = dict.fromkeys((*changed, *others), "old\n")
    log = {"lint.sarif": sarif(*results, **run)}
    results = after(sandbox, before, dict.fromkeys(changed, "old\nadded\n"), evidence=log)
    return {each.problem: (each.path, each.severity) for each in results.findings}


def located(name, *artifacts):
    places = [{"artifactLocation": artifact, "region": {"startLine": 2}} for artifact in artifacts]
    return alert(name) | {"locations": [{"physicalLocation": place} for place in places]}


@pytest.mark.parametrize(
    "artifact",
    [
        {"uri": "srv/ci/app/infra/prod/main.tf"},
        {"uri": "./infra/dev/../prod//main.tf"},
        {"uri": "../infra/prod/main.tf"},
        {"uri": "prod/main.tf"},
        {"uri": "/mounted/prod/main.tf"},
        {"uri": "file://server/share/infra/prod/main.tf"},
        {"uri": "file:///c%3A/job%5Cinfra%5Cprod%5Cmain.tf"},
        {"uri": "D:\\JOB\\INFRA\\PROD\\MAIN.TF"},
        {"uri": "main.tf", "uriBaseId": "PROD"},
        {"uri": "infra/prod/main.tf", "uriBaseId": "%SRCROOT%", "index": -1},
        {"index": 0},
    ],
)
def test_a_path_is_matched_by_its_longest_suffix(sandbox, artifact):
    bases = {
        "PROD": {"uri": "prod", "uriBaseId": "INFRA"},
        "INFRA": {"uri": "infra/", "uriBaseId": "PROD"},
    }
    found = judged(
        sandbox,
        ["infra/prod/main.tf"],
        located("open", artifact),
        others=["main.tf", "infra/dev/main.tf"],
        originalUriBaseIds=bases,
        artifacts=[{"location": {"uri": "main.tf", "uriBaseId": "PROD"}}],
    )
    assert found == {"open": ("infra/prod/main.tf", "blocking")}


@pytest.mark.parametrize(
    ("changed", "other", "uri", "severity"),
    [
        ("infra/main.tf", "main.tf", "main.tf", "minor"),
        ("infra/main.tf", "dev/main.tf", "main.tf", "minor"),
        ("infra/main.tf", "a.txt", "/usr/share/main.tf", "minor"),
        ("infra/main.tf", "a.txt", "/main.tf", "blocking"),
        ("main.tf", "infra/main.tf", "main.tf", "blocking"),
    ],
)
def test_an_ambiguous_path_is_advice(sandbox, changed, other, uri, severity):
    assert judged(sandbox, [changed], alert("open", uri, 2), others=[other]) == {"open": (changed, severity)}


@pytest.mark.parametrize(
    ("known", "uri", "expected"),
    [
        ("only.js", "index.js", {"open": ("web/index.js", "blocking")}),
        ("/ci/web/only.js", "/ci/index.js", {}),
        ("/ci/web/only.js", "/ci/node_modules/a/web/index.js", {"open": ("web/index.js", "minor")}),
        ("web/only.js", "dist/web/index.js", {"open": ("web/index.js", "minor")}),
    ],
)
def test_the_other_paths_show_where_the_tool_ran(sandbox, known, uri, expected):
    alerts = alert("old", known), alert("open", uri, 2)
    assert judged(sandbox, ["web/index.js"], *alerts, others=["index.js", "web/only.js"]) == expected


def test_an_error_that_cannot_be_placed_is_advice(sandbox):
    found = judged(
        sandbox,
        ["a.txt"],
        alert("no file", "generated/b.txt"),
        alert("no line", "a.txt", 40),
        alert("early end", "a.txt", 3),
        alert("unknown line", "a.txt", -1),
        located("second place", {"uri": "c.txt"}, {"uri": "a.txt"}),
        others=["c.txt"],
    )
    assert found == {"no file": ("lint.sarif", "minor"), "no line": ("a.txt", "minor")} | dict.fromkeys(
        ("early end", "unknown line", "second place"), ("a.txt", "blocking")
    )


@pytest.mark.parametrize("line", [float("inf"), float("nan"), 1.5, True, "two", [2]])
def test_a_line_that_is_no_number_is_refused_with_the_cause(line):
    with pytest.raises(UsageError, match=r"`startLine` is .*, not a whole number"):
        read_sarif("lint.sarif", sarif(alert("odd", "a.txt", line)))


@pytest.mark.parametrize("line", ["2", 2.0])
def test_a_line_can_be_spelled_otherwise(line):
    assert read_sarif("lint.sarif", sarif(alert("a", "a.txt", line))).alerts[0].locations == (
        ("a.txt", 2, 2),
    )


def test_a_message_can_hold_anything():
    log = sarif(alert("a", message={"text": "QUOTE \ud83d"})).replace(b"QUOTE", b"caf\xe9\t")
    assert read_sarif("lint.sarif", log).alerts[0].message == "caf\ufffd\t ?"


@pytest.mark.parametrize(
    ("run", "finished"),
    [
        ({"invocations": [{"executionSuccessful": True}]}, True),
        ({"invocations": [{"executionSuccessful": True}], "results": None}, True),
        ({"results": []}, True),
        ({}, False),
        ({"invocations": [{"executionSuccessful": True}, {"executionSuccessful": False}]}, False),
        (
            {
                "invocations": [
                    {"executionSuccessful": True, "toolExecutionNotifications": [{"level": "error"}]}
                ]
            },
            False,
        ),
    ],
)
def test_a_run_without_results_is_clean_if_it_says_that_it_succeeded(run, finished):
    assert read_sarif("lint.sarif", json.dumps({"runs": [run]}).encode()).finished == finished


def test_results_kept_in_other_files_are_not_taken_for_none():
    with pytest.raises(UsageError, match="in other files"):
        read_sarif("lint.sarif", sarif(externalPropertyFileReferences={"results": [{"guid": "1"}]}))


def test_evidence_does_not_swallow_a_range_that_is_also_a_file(sandbox, loopgate, review):
    sandbox.commit()
    sandbox.git("switch", "--quiet", "--create", "work")
    sandbox.commit({"a.txt": "a\n"})
    sandbox.write(dict.fromkeys(("r.xml", "main", "report"), '<testsuite><testcase name="a"/></testsuite>'))
    refused = loopgate("review", "--checks-only", "--evidence", "r.xml", "main")
    assert (refused.exit_code, "both a file and a range" in refused.stderr) == (2, True)
    assert len(review("main", "--checks-only", "--evidence", "r.xml", "./main", "report").facts) == 3


def go_events(*events):
    fields = ("Action", "Package", "Test", "Output")
    return "\n".join(json.dumps(dict(zip(fields, event, strict=False))) for event in events).encode()


@pytest.mark.parametrize(
    ("events", "failing"),
    [
        ([("run", "b", "TestB"), ("fail", "b", "TestB"), ("fail", "b")], ["b.TestB"]),
        (
            [("run", "b", "TestHangs"), ("output", "b", "TestHangs", "panic"), ("fail", "b")],
            ["b.TestHangs", "b"],
        ),
        ([("output", "b", "", "[build failed]"), ("fail", "b")], ["b"]),
    ],
)
def test_every_way_in_which_go_fails_blocks(sandbox, events, failing):
    report = b"go: downloading x\r\n" + go_events(("pass", "a", "TestA"), ("pass", "a"), *events)
    results = after(sandbox, {}, {"a.txt": ""}, evidence={"go.json": report})
    assert [finding.title for finding in results.findings if finding.blocks] == [
        f"A test fails: {name}" for name in failing
    ]
