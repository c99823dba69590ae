"""Encodings, pointers, ciphertext, notebooks and pictures: what reviewers are sent, and the verdict."""

import json
import random

import pytest

from tests.support.checking import github_token, made_up
from tests.support.model_server import ToolCalls
from tests.support.reviewer import cite, claim

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'ab' * 32}\nsize 12345\n"
CIPHERTEXT = b"\0GITCRYPT\0" + random.Random(1).randbytes(200)
PLOT = made_up(200_000)


def statuses(report):
    return {file.path: file.status for file in report.files}


def changed_lines(reviewer, job="quality"):
    return [line for prompt in reviewer.prompts(job) for _, _, lines in prompt.hunks for line in lines]


def everything_sent(reviewer):
    return "\n".join(request.text for request in reviewer.server.requests)


def notebook(*sources, output=PLOT, indent=1, split=True):
    cells = [
        {
            "cell_type": "code",
            "metadata": {},
            "outputs": [{"data": {"image/png": output}, "output_type": "display_data"}],
            "source": source.splitlines(keepends=True) if split else source,
        }
        for source in sources
    ]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4}, indent=indent).encode()


@pytest.mark.parametrize(
    ("encoding", "old", "new"),
    [("cp1251", "админ", "гость"), ("latin-1", "é", "è"), ("gbk", "管理", "访客"), ("utf-16", "a", "b")],
)
def test_an_edit_in_any_encoding_reaches_both_reviewers(sandbox, review, reviewer, encoding, old, new):
    sandbox.commit({"auth.py": f'allowed = role == "{old}"\n'.encode(encoding)})
    sandbox.commit({"auth.py": f'allowed = role == "{new}"\n'.encode(encoding)})
    report = review("HEAD~1")
    assert (report.verdict, report.findings) == ("pass", ())
    (_, removed), (_, added) = changed_lines(reviewer)
    assert removed != added
    assert added.startswith("allowed = role == ")
    assert "its encoding is a guess" in reviewer.prompts("quality")[0].data("diff")


@pytest.mark.parametrize(
    ("old", "new", "remark"),
    [
        (b"a = 1\n", b"a = 1", "now ends without a line feed"),
        (
            ("名前 = 可能です\n" * 9).encode("cp932"),
            ("名前 = 可能です\n" * 9).encode(),
            "Its bytes were 96bc",
        ),
    ],
)
def test_lines_that_read_alike_say_how_they_differ(sandbox, review, reviewer, old, new, remark):
    sandbox.commit({"a.txt": old})
    sandbox.commit({"a.txt": new})
    assert review("HEAD~1").verdict == "pass"
    assert remark in reviewer.prompts("quality")[0].data("diff")


def test_one_stray_byte_hides_no_code(sandbox, review, reviewer):
    sandbox.commit({"a.txt": "a\n"})
    sandbox.commit({"short.sh": b"rm\xe9\n", "mixed.txt": "é日本語\n".encode() * 100 + b"drop \xff\n"})
    assert review("HEAD~1").verdict == "pass"
    added = [text for _, text in changed_lines(reviewer)]
    assert any(text.startswith("rm") for text in added)
    assert any(text.startswith("drop ") for text in added)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_wide_text_is_diffed_quoted_and_searched(sandbox, review, reviewer, encoding):
    lines = [f"SELECT {number} FROM users;\r\n" for number in range(20)]
    other = "CREATE TABLE orders (id int);\r\n".encode("utf-16")
    sandbox.commit({"db.sql": "".join(lines).encode(encoding), "other.sql": other})
    sandbox.commit({"db.sql": "".join([*lines[:10], "DROP TABLE users;\r\n", *lines[10:]]).encode(encoding)})
    search = ToolCalls([("search", {"text": "TABLE", "under": "", "version": "head"})])
    finding = claim("db.sql", "DROP TABLE users;", replacement="SELECT 1;")
    reviewer.on("quality", lambda prompt: {"findings": [finding]} if prompt.is_follow_up else search)
    (blocker,) = review("HEAD~1").blockers
    assert changed_lines(reviewer, "compliance") == [("+", "DROP TABLE users;")]
    assert (blocker.evidence[0].start_line, blocker.suggestion) == (11, None)
    assert "db.sql:11|DROP TABLE users;" in everything_sent(reviewer)
    assert "other.sql:1|CREATE TABLE" in everything_sent(reviewer)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("A.java", 'class A { String s = "可能"; }\n'),
        ("a.py", '# coding: shift_jis\ns = "可能"\n'),
        ("a.c", 'char *s = "可能";\n'),
        ("a.rb", 's = "可能"\n'),
        ("a.json", '{"s": "表"}\n'),
    ],
)
def test_shift_jis_blocks_nothing(sandbox, review, path, text):
    sandbox.commit()
    sandbox.commit({path: text.encode("shift_jis")})
    assert review("HEAD~1", "--checks-only").verdict == "pass"


def test_a_syntax_error_in_a_guessed_encoding_is_advice(sandbox, review):
    sandbox.commit()
    sandbox.commit({"a.py": 'def f(:\n    return "é"\n'.encode("latin-1")})
    (finding,) = review("HEAD~1", "--checks-only").findings
    assert (finding.rule, finding.severity) == ("syntax-error", "important")


def test_source_that_is_no_text_is_unreviewed_and_other_binaries_are_excluded(sandbox, review, reviewer):
    noise = b"\0" + random.Random(2).randbytes(400)
    video = (b"G" + noise[:187]) * 9
    sandbox.commit({"Buildfile": "all:\n"})
    sandbox.commit({"a.js": b"x()//" + noise, "Buildfile": noise, "blob.dat": noise, "clip.ts": video})
    assert statuses(review("HEAD~1")) == {
        "a.js": "unreviewed",
        "Buildfile": "unreviewed",
        "blob.dat": "excluded",
        "clip.ts": "excluded",
    }


def test_deleted_source_with_a_long_line_is_read(sandbox, review, reviewer):
    table = f'TABLE = "{"x" * 21_000}"'
    sandbox.commit({"auth.py": f"{table}\ncheck(user)\n", "app.js": f"// MIT\n{'a();' * 80_000}\n"})
    sandbox.commit({"auth.py": None, "app.js": None})
    report = review("HEAD~1")
    assert (report.verdict, set(statuses(report).values())) == ("pass", {"reviewed"})
    assert sorted(changed_lines(reviewer)) == [("-", "// MIT"), ("-", table), ("-", "check(user)")]
    assert "also had 1 minified line" in everything_sent(reviewer)


@pytest.mark.parametrize(
    ("attributes", "path", "content", "status"),
    [
        ("*.json filter=lfs", "data/board.json", POINTER, "excluded"),
        ("[attr]big filter=lfs\n*.json big", "data/board.json", POINTER, "excluded"),
        ("*.json filter=lfs", "data/board.json", "{}\n", "reviewed"),
        ("", "data/board.json", POINTER, "unreviewed"),
        ("*.json filter=lfs\ndata/* -filter", "data/board.json", POINTER, "unreviewed"),
        ("", "logo.png", POINTER, "reviewed"),
        ("conf/** filter=git-crypt", "conf/prod.py", CIPHERTEXT, "excluded"),
        ("conf/** filter=git-crypt-ops", "conf/prod.key", CIPHERTEXT, "excluded"),
        ("conf/** filter=git-crypt", "conf/prod.py", "x = 1\n", "reviewed"),
        ("conf/** filter=lfs", "conf/prod.py", CIPHERTEXT, "unreviewed"),
        ("", "conf/prod.key", CIPHERTEXT, "unreviewed"),
    ],
)
def test_attributes_and_content_must_agree(sandbox, review, reviewer, attributes, path, content, status):
    sandbox.commit({".gitattributes": f"{attributes}\n"})
    sandbox.commit({path: content})
    report = review("HEAD~1")
    assert (statuses(report), report.findings) == ({path: status}, ())
    assert report.verdict == ("incomplete" if status == "unreviewed" else "pass")


def test_only_the_targets_attributes_count(sandbox, review, reviewer):
    sandbox.commit({"auth.py": "x = 1\n"})
    sandbox.write({".git/info/attributes": "*.py filter=lfs\n"})
    sandbox.commit({"auth.py": POINTER, ".gitattributes": "*.py filter=lfs\n"})
    assert statuses(review("HEAD~1"))["auth.py"] == "unreviewed"


@pytest.mark.parametrize("layout", [{}, {"split": False}, {"indent": None}])
def test_a_notebook_is_reviewed_by_its_cells(sandbox, review, reviewer, layout):
    line = 'total = frame["price"] - tax'
    sandbox.commit({"a.ipynb": notebook("import os\n", "tax = 1\nshow(tax)", **layout)})
    data = notebook("import os\n", f"tax = 1\n{line}\nshow(tax)", output=PLOT[::-1], **layout)
    sandbox.commit({"a.ipynb": data})
    read = ToolCalls([("read_file", {"path": "a.ipynb", "version": "head", "start_line": 1, "end_line": 0})])
    finding = claim("a.ipynb", line, replacement="total = 1")
    reviewer.on("quality", lambda prompt: {"findings": [finding]} if prompt.is_follow_up else read)
    (blocker,) = review("HEAD~1").blockers
    place = blocker.evidence[0]
    assert changed_lines(reviewer, "compliance") == [("+", line)]
    assert (place.quote, blocker.suggestion) == (line, None)
    assert json.dumps(line)[1:-1] in data.decode().split("\n")[place.start_line - 1]
    assert "image/png" in everything_sent(reviewer)
    assert PLOT[::-1][:50] not in everything_sent(reviewer)


def test_a_notebooks_blocker_closes_when_its_cell_is_fixed(sandbox, review, reviewer):
    sandbox.commit()
    sandbox.git("switch", "--create", "work")
    reviewer.objects_to('eval("x")')
    sandbox.commit({"a.ipynb": notebook('a = 1\neval("x")\n')})
    assert review().verdict == "revise"
    sandbox.commit({"a.ipynb": notebook("a = 1\nx\n")})
    assert review().verdict == "pass"


def test_a_notebook_over_the_text_limit_is_reviewed(sandbox, review, reviewer):
    sandbox.commit({"a.ipynb": notebook("a = 1", output="A" * 5_000_000)})
    sandbox.commit({"a.ipynb": notebook("a = 2", output="A" * 5_000_000)})
    assert review("HEAD~1").verdict == "pass"
    assert changed_lines(reviewer) == [("-", "a = 1"), ("+", "a = 2")]


PRIVATE = "a row of private data"
WHOLE = notebook("a = 1", output=PRIVATE)
CUT_OFF = WHOLE[: WHOLE.index(b" data")]


@pytest.mark.parametrize(
    ("data", "rules"),
    [
        (CUT_OFF, ["syntax-error"]),
        (notebook("a = 1", output=PRIVATE + '"{{ a }}" ' * 50_000, indent=None)[:-200], ["syntax-error"]),
        (notebook("a = 1", output=PRIVATE + "A" * 5_000_000)[:-200], ["syntax-error"]),
        (WHOLE.replace(b'"nbformat": 4', b'"nbformat": 4,'), ["syntax-error"]),
        (WHOLE.replace(b' "nbformat": 4', b"<<<<<<< a\n=======\n>>>>>>> b"), ["conflict-marker"]),
        (WHOLE.replace(b'"cell_type"', b'"kind"'), []),
        (CUT_OFF + bytes(4096), []),
    ],
    ids=["cut off", "one line", "large", "last comma", "conflict", "no cell type", "zeros"],
)
def test_a_damaged_notebook_is_not_sent_and_does_not_pass(sandbox, review, reviewer, data, rules):
    sandbox.commit({"a.ipynb": WHOLE})
    sandbox.commit({"a.ipynb": data, "b.py": "b = 1\n"})
    read = ("read_file", {"path": "a.ipynb", "version": "head", "start_line": 1, "end_line": 0})
    reviewer.on("quality", lambda prompt: None if prompt.is_follow_up else ToolCalls([read]))
    report = review("HEAD~1", "--keep-going")
    assert [finding.rule for finding in report.blockers] == rules
    assert report.verdict != "pass"
    assert statuses(report) == {"a.ipynb": "unreviewed", "b.py": "reviewed"}
    assert reviewer.prompts("quality")[-1].is_follow_up
    assert "of private" not in everything_sent(reviewer) + repr(report)


@pytest.mark.parametrize(
    "files", [{"a.ipynb": WHOLE}, {"a.ipynb": None}, {"a.ipynb": None, "b.ipynb": CUT_OFF}]
)
def test_a_damaged_notebook_can_be_repaired_deleted_or_moved(sandbox, review, reviewer, files):
    sandbox.commit({"a.ipynb": CUT_OFF})
    sandbox.commit(files)
    assert review("HEAD~1").verdict == "pass"
    assert "of private" not in everything_sent(reviewer)


def test_secrets_in_cells_outputs_and_wide_text_block(sandbox, loopgate):
    tokens = [github_token(seed) for seed in range(3)]
    sandbox.commit()
    wide = f"token = {tokens[2]}\n".encode("utf-16-le")
    sandbox.commit({"a.ipynb": notebook(f'key = "{tokens[0]}"', output=tokens[1]), "a.ini": wide})
    output = loopgate("review", "HEAD~1", "--checks-only", "--format", "json").output
    assert [finding["severity"] for finding in json.loads(output)["findings"]] == ["blocking"] * 3
    assert not any(token in output for token in tokens)


def test_pictures_are_named_and_not_sent(sandbox, review, reviewer):
    drawing = f'<svg xmlns="x"><path d="{"M1 2 " * 60_000}"/>%s</svg>'
    style = "a { background: url(data:image/png;base64,%s) }\n"
    sandbox.commit({"a.css": style % PLOT})
    files = {"map.svg": drawing % "", "icon.svg": "<svg/>", "live.svg": drawing % "<script>x()</script>"}
    sandbox.commit(files | {"a.css": style % PLOT[::-1]})
    report = review("HEAD~1")
    assert statuses(report) == {
        "a.css": "reviewed",
        "icon.svg": "reviewed",
        "live.svg": "unreviewed",
        "map.svg": "excluded",
    }
    removed, added = (text for _, text in changed_lines(reviewer) if text.startswith("a {"))
    assert removed != added
    assert len(added) < 200
    assert "map.svg (added) [not shown: picture]" in everything_sent(reviewer)


def test_absence_cannot_be_proved_of_text_in_a_guessed_encoding(sandbox, review, reviewer):
    sandbox.commit()
    sandbox.commit({"ja.txt": ("名前は変更が可能です\n" * 9).encode("cp932"), "a.py": "x = 1\n"})
    evidence = [cite("a.py", "x = 1"), cite("", "可能", "search")]
    reviewer.on("quality", {"findings": [claim("a.py", "x = 1", evidence=evidence)]})
    assert review("HEAD~1").blockers == ()
    assert "has a hit: ja.txt:1" in everything_sent(reviewer)


@pytest.mark.parametrize("path", ["App.svelte", "y.astro", "Jenkinsfile"])
def test_a_nul_does_not_take_text_out_of_review(sandbox, review, reviewer, path):
    sandbox.commit()
    sandbox.commit({path: b'const end = "\0";\n\n'})
    assert statuses(review("HEAD~1")) == {path: "reviewed"}
    assert ("+", 'const end = "\0";') in changed_lines(reviewer)


@pytest.mark.parametrize("path", [".env", "notes.md"])
def test_a_token_in_appended_utf_16_blocks_and_is_masked(sandbox, review, reviewer, path):
    sandbox.commit()
    sandbox.commit(
        {path: b"A_SETTING=of this length\n" * 30 + f"GH={github_token()}\r\n".encode("utf-16-le")}
    )
    assert [one.rule for one in review("HEAD~1", "--keep-going").blockers] == ["secret"]
    assert github_token() not in everything_sent(reviewer).replace("\0", "")


@pytest.mark.parametrize(
    ("comment", "layout", "verdict"),
    [("a test value", {}, "pass"), ("", {}, "revise"), ("a test value", {"indent": None}, "revise")],
)
def test_a_marker_in_a_notebook_needs_a_reason_and_a_line(sandbox, review, comment, layout, verdict):
    sandbox.commit()
    source = f'key = "{github_token()}"  # loopgate: allow secret {comment}\nx = 1'
    sandbox.commit({"a.ipynb": notebook(source, output="", **layout)})
    assert review("HEAD~1", "--checks-only").verdict == verdict


def test_a_short_line_of_a_one_line_notebook_can_be_quoted(sandbox, review, reviewer):
    sandbox.commit()
    sandbox.commit({"a.ipynb": notebook("y=3\nprint(y)", indent=None)})
    reviewer.objects_to("y=3")
    assert review("HEAD~1").blockers[0].evidence[0].quote == "y=3"


def test_reviewers_are_told_of_lost_content_that_they_cannot_see(sandbox, review, reviewer):
    sandbox.commit({"schema.sql": "SELECT 1;\n" * 450_000})
    sandbox.commit({"schema.sql": b""})
    review("HEAD~1")
    assert "all its earlier content is gone" in reviewer.prompts("quality")[0].data("diff")


def test_code_after_a_lone_carriage_return_is_no_comment(sandbox, review, reviewer):
    sandbox.commit({"a.py": b"# c\rx=1\r"})
    sandbox.commit({"a.py": b"# c\rx=2\r"})
    assert (review("HEAD~1").findings, reviewer.jobs()) == ((), ["compliance", "quality"])


def test_new_line_ends_are_marked_in_every_batch(sandbox, review, reviewer):
    sandbox.commit({"run.sh": b"echo a\n" * 400})
    sandbox.commit({"run.sh": b"echo a\r\n" * 400})
    review("HEAD~1")
    assert sum(one.data("diff").count("+(CRLF)") for one in reviewer.prompts("quality")) == 400


def test_long_lines_of_data_do_not_hold_a_review_up(sandbox, review, reviewer):
    old_format = {"worksheets": [{"cells": [{"cell_type": "code", "input": ["x = 1"], "png": PLOT}]}]}
    sandbox.commit({"map.geojson": "[1, 2], " * 90_000})
    files = {
        "map.geojson": None,
        "a.svg": f'<svg><text>turn one = two</text><path d="{"M1 2 " * 60_000}"/></svg>',
        "a.html": f'<img src="data:image/svg+xml;base64,{PLOT}">',
        "a.ipynb": json.dumps(old_format | {"metadata": None}),
    }
    sandbox.commit(files)
    assert review("HEAD~1").verdict == "pass"
