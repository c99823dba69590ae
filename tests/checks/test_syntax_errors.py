import pytest

from tests.support.checking import after, of_rule, severities

BROKEN = {
    "colon.py": "def f()\n    return 1\n",
    "indent.py": "def f():\nreturn 1\n",
    "paren.py": "x = f'{a}' + (1\ny = 2\n",
    "await.py": "def f():\n    await g()\n",
    "order.py": "f(a=1, 2)\n",
    "try.py": "try:\n    a()\nb()\n",
    "after_text.py": 'if x == f"a"\n    pass\n',
    "comma.ts": "const a = {\n  a: 1 // why\n  b: 2\n};\n",
    "string.ts": 'f("abc);\nconst b = 1;\n',
    "fence.ts": "```ts\nconst a = 1;\n```\n",
    "operand.ts": "const a = 1 +;\n",
    "dots.js": "function f() {\n  ...\n}\n",
    "tag.tsx": "const A = () => <div><p>a</div>;\n",
    "else.go": "package a\nfunc f() {\nif a {\n}\nelse {\n}\n}\n",
    "loose.go": "package a\nx := 1\n",
    "nameless.go": "func f() {}\n",
    "semicolon.rs": "fn f() {\n  let a = 1\n  let b = 2;\n}\n",
    "B.java": "class B {\n  int a = 1\n  int b = 2;\n}\n",
    "end.rb": "def f\n  if a\n    b\nend\n",
    "extra_tag.tsx": "const A = () => <div><p>a</p></p></div>;\n",
    "inner_tag.jsx": "const a = (\n  <p>\n    {b && (\n      <i>\n        c\n    )}\n  </p>\n);\n",
    "guarded.cs": "#if A\nusing B;\n#endif\nclass A { void F() { }\n",
    "middle.java": "class A {\n  void f() {\n    g();\n\n  void g() {\n  }\n}\n",
    "surplus.go": "package a\n\nfunc f() {\n\t\tg()\n\t}\n\tg()\n}\n",
    "call.ts": "const é = 1;\nf(g(é);\nh();\n",
    "windows.rs": '\ufefffn f() {\r\n  g("a);\r\n}\r\n',
    "newer_paren.py": "def f[T](a: T:\n    pass\n",
    "a.js": "function f() {\n  return 1;\n",
    "b.js": "const a = ;\n",
    "a.ts": "function f(a: number {\n  return a;\n}\n",
    "a.tsx": "const A = () => {\n  return <p>it's here</p>;\n",
    "a.go": "package a\n\nfunc f() {\n",
    "a.rs": "fn f() { let a = (1; }\n",
    "A.java": "class A { void f() { }\n",
    "a.c": "int f(void) { return 1;\n",
    "a.cpp": "int f() { return (1; }\n",
    "a.cs": "class A { void F() { }\n",
    "a.rb": "def f\n  g(1\nend\n",
    "a.php": "<?php\nfunction f() {\n",
    "a.kt": "fun f() {\n",
    "a.swift": "func f() {\n",
    "a.m": "void f(void) {\n",
    "a.json": '{"a": 1\n"b": 2}',
    "package.json": '{"a": 1,}',
    "a.toml": "a = \n",
    "tests/test_errors.py": "def test_a(:\n    pass\n",
}
SOUND = {
    "bom.py": "\ufeffx = '\\d'\r\n".encode(),
    "latin.py": "# coding: latin-1\nx = 'é'\n".encode("latin-1"),
    "cell.py": "await f()\n",
    "new.py": "type A[T] = list[T]\n",
    "nested.py": 'x = f"{a["b"]}"\n',
    "deep.py": "x = " + "(" * 5000 + ")" * 5000 + "\n",
    "deep.json": "[" * 5000 + "]" * 5000,
    "macro.c": "API(int) f(void) ATTRIBUTE { FOR_EACH(x, y) { g(struct a); } }\n",
    "tsconfig.json": '{\n  // why\n  "a": "http://b", /* and */\n}\n',
    "bom.json": '\ufeff{"a": 1}\r\n'.encode(),
    "empty.json": "\n",
    "newer.toml": "a = {\n  b = 1,\n}\n",
}
DOUBTFUL = {
    "newer.py": "type A[T = int] = list[T]\n",
    "older.py": 'print "a"\n',
    "overloads.ts": "interface A {\n  (a: string): B\n  <T>(a: T): B\n}\n",
    "text.tsx": "const A = () => <><p>it's R&D <b>now</b></p><br /></>;\n",
    "flow.js": "function f(a: number) { return a; }\n",
    "newer.go": "package a\n\nfunc (a A) Map[T any](b T) {}\n",
    "branches.c": "#if A\nint f(int a) {\n#else\nint f(void) {\n#endif\n}\n",
    "tests/fixtures/a.py": "def f(:\n",
    "tests/payload.json": "{",
    "config.json": '{"port": {{ port }}}',
    "lines.json": '{"a": 1}\n{"a": 2}\n',
}

# Valid code that a grammar, a lexer or the interpreter misreads.
GAP = '<a href="/s?a=1&b=2">Read</a>'
VALID = {
    "break.tsx": 'const A = () => <a href="/s?a=1&b=2">Read<br />more</a>;\n',
    "break.jsx": "const A = () => <p>R&D<br />more</p>;\n",
    "smile.tsx": f"const A = () => <p>1) {GAP} :)</p>;\n",
    "generic.tsx": f"const f = <T,>(a: T) => a;\ntype F = <T>(a: T) => T;\nconst A = () => {GAP};\n",
    "comment.jsx": f"// Renders a <Link> element.\nconst A = () => {GAP};\n",
    "slashes.tsx": 'const A = <a title="a // b" href="?a=1&b=2" />;\n',
    "inexact.js": "// @flow\ntype A = {\n  a: number,\n  ...\n};\nconst a = <p>:)</p>;\n",
    "regex.ts": "interface A {\n  (a: string): B\n  <T>(a: T): B\n}\nif (a) /[(]/.test(b);\n",
    "bounds.rs": "fn f(a: &(dyn A +)) {}\ntrait B { type C: D +; }\n",
    "semicolon.go": "package a\n\nfunc f() {};\n\ntype A[T any] = B[T];\n",
    "modifier.java": "class A {\n  void f() {\n    value\n    class B {}\n  }\n}\n",
    "raw.cs": 'static class A {\n  extension(string s)\n  {\n    string B => """a"(""";\n  }\n}\n',
    "dollars.kt": 'context(a: A)\nfun f() = $$"""${"""\n',
    "regex.swift": "let a = /\\(/\nlet b: [3 of Int] = [1, 2, 3]\n",
    "endless.rb": 'def f(*) = g(1, *)\ndef h = puts "a"\nx = a\n  && b\n',
    "hooks.php": "<?php\n$a = clone($b, ['c' => 1]);\n$d = <<<E\n  (\n  E;\n",
    "twice.c": "#ifdef A\nint f(int a) {\n#endif\n#ifndef A\nint f(void) {\n#endif\n  return 1;\n}\n",
    "opens.c": "#define TEST(name) void name(void) {\nTEST(a)\n  g();\n}\n",
    "closes.cpp": "namespace a {\nint b;\nEND_NAMESPACE\n",
    "alias.py": "type Pair = tuple[int, int]\n",
    "template.py": 'a = ("b"\n     t"{c}")\n',
    "spread.py": "a = [\n    *b\n    for b in c\n]\n",
    "quotes.py": 'a = f"{b["("]}"\nlazy import c\n',
    "handlers.py": "try:\n    a()\nexcept (B), C:\n    pass\n",
    "octal.py": "mode = 0755\n",
    "long.py": "size = 10L\n",
    "raise.py": 'raise info[0], "a"\n',
    "unequal.py": "a = b <> `c`\n",
    "tabs.py": 'if a:\n        b()\n\tprint "c"\n',
    "magic.py": "# %%\n%matplotlib inline\n",
    "values.json": '"a"\n"b"\n1\n',
    "newest.toml": 'a = "\\e\\x41"\nb = 07:30\n',
}


def test_valid_code_never_blocks(sandbox, monkeypatch):
    monkeypatch.setattr("loopgate.checks.results.MAX_FINDINGS_A_RULE", 100)
    found = severities(after(sandbox, {}, VALID), "syntax-error")
    assert [path for path, severity in found.items() if severity == "blocking"] == []


def test_a_bracket_left_open_beside_a_gap_is_advice(sandbox):
    gap = "API(int) f(void) ATTRIBUTE { FOR_EACH(x, y) { g(struct a); } }\n"
    results = after(sandbox, {"a.c": gap}, {"a.c": gap + "int g(void) {\n"})
    assert severities(results, "syntax-error") == {"a.c": "important"}


def test_only_certain_errors_block(sandbox, monkeypatch):
    monkeypatch.setattr("loopgate.checks.results.MAX_FINDINGS_A_RULE", 100)
    assert severities(after(sandbox, {}, BROKEN | SOUND), "syntax-error") == dict.fromkeys(BROKEN, "blocking")


def test_doubtful_errors_advise(sandbox):
    assert severities(after(sandbox, {}, DOUBTFUL), "syntax-error") == dict.fromkeys(DOUBTFUL, "important")


def test_an_error_that_was_there_before_is_not_reported(sandbox):
    edited = {path: text + "\n\n" for path, text in BROKEN.items()}
    assert not of_rule(after(sandbox, BROKEN, edited), "syntax-error")


def test_the_finding_quotes_the_line_at_fault(sandbox):
    results = after(sandbox, {"a.py": "x = 1\n"}, {"a.py": "x = 1\nif x\n    y = 2\n"})
    place = of_rule(results, "syntax-error")[0].evidence[0]
    assert (place.start_line, place.quote) == (2, "if x")


JSON5 = "// why\n{\n  presets: ['env', 'a \\\n b'],\n  n: [0xFF, .5, 5., +1, -Infinity],\n} // end"


@pytest.mark.parametrize(
    ("text", "clean", "blocking"),
    [
        (
            JSON5,
            [".babelrc.json", "web/babel.config.json", ".github/renovate.json", "eas.json", "a.json5"],
            ["package.json", "composer.json", "tsconfig.json", ".eslintrc.json", "data.json"],
        ),
        ('{\n  // why\n  "a": 1,\n}', ["turbo.json", ".babelrc.json"], ["package.json"]),
        ("{\n  presets: ['env'],\n", [], [".babelrc.json"]),
        ('{\n  "a": 1\n  "b": 2\n}\n', [], ["renovate.json"]),
    ],
    ids=["json5", "comments", "cut off", "no comma"],
)
def test_json_is_judged_as_its_reader_would(sandbox, text, clean, blocking):
    results = after(sandbox, {}, dict.fromkeys([*clean, *blocking], text))
    assert severities(results, "syntax-error") == dict.fromkeys(blocking, "blocking")
