"""The cells of a Jupyter notebook, at the lines where its file has them."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"(\s*:)?')
_NOTEBOOK_KEY = re.compile(r'"(cells|cell_type|outputs)"')


class NumberedLine(NamedTuple):
    """Several share a number where the file has a whole cell on one line."""

    number: int
    text: str


def is_named_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def may_hold_cells(path: str, text: str) -> bool:
    """Whether the file is a notebook, or a damaged one. A link or a pointer only has the name of one."""
    return is_named_notebook(path) and bool(_NOTEBOOK_KEY.search(text))


def cell_lines(path: str, text: str) -> list[NumberedLine] | None:
    """Each cell's kind, tags and source, and the kind of each output. None unless it is a notebook."""
    if not is_named_notebook(path):
        return None
    text = text.removeprefix("\ufeff")
    try:
        json.loads(text)  # Numbering the lines takes quadratic time where a string is cut off.
        notebook = json.loads(_with_line_numbers(text))
        # Up to format 3, the cells lay in worksheets.
        sheets = notebook.get("worksheets") or [notebook]
        lines = [line for sheet in sheets for cell in sheet["cells"] for line in _cell(cell)]
        kernel = ((notebook.get("metadata") or {}).get("kernelspec") or {}).get("name")
        lines += [_labelled("# kernel: {}", kernel)] if kernel else []
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    return sorted(lines, key=lambda line: line.number)


def by_file_line(lines: Iterable[NumberedLine]) -> list[str]:
    """One entry for each line of the file. In a notebook, it may be empty or hold a whole cell."""
    entries: list[list[str]] = []
    for number, text in lines:
        entries += [[] for _ in range(number - len(entries))]
        entries[number - 1].append(text)
    return ["\n".join(entry) for entry in entries]


def _with_line_numbers(text: str) -> str:
    """The same JSON, in which each string that is not a key has become {"line": 7, "text": "..."}."""

    def numbered(number: int, line: str) -> str:
        return _STRING.sub(lambda s: s[0] if s[1] else f'{{"line": {number}, "text": {s[0]}}}', line)

    return "\n".join(numbered(number, line) for number, line in enumerate(text.split("\n"), 1))


def _cell(cell: dict[str, Any]) -> Iterator[NumberedLine]:
    yield _labelled("# %% [{}]", cell["cell_type"])
    for tag in (cell.get("metadata") or {}).get("tags") or ():
        yield _labelled("# tag: {}", tag)
    source = cell["input"] if "input" in cell else cell["source"]
    yield from _source_lines(source if isinstance(source, list) else [source])
    for output in cell.get("outputs") or ():
        formats = "".join(f", {name!r}" for name in output.get("data") or ())
        number, kind = _labelled("{}", output["output_type"])
        yield NumberedLine(number, f"# output, not shown: {kind}{formats}")


def _source_lines(parts: list[dict[str, Any]]) -> Iterator[NumberedLine]:
    """Jupyter joins the parts as they are, so a line may span several, and a part hold several lines."""
    number, unfinished = 0, ""
    for part in parts:
        number = number if unfinished else part["line"]
        *whole, unfinished = (unfinished + _printable(part["text"])).split("\n")
        for text in whole:
            yield NumberedLine(number, text)
            number = part["line"]
    if unfinished:
        yield NumberedLine(number, unfinished)


def _labelled(label: str, string: dict[str, Any]) -> NumberedLine:
    return NumberedLine(string["line"], label.format(" ".join(_printable(string["text"]).split())))


def _printable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="backslashreplace").decode()
