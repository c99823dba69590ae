"""Telling whether a test fails in the same way as in another run."""

import re
import tempfile

from loopgate.domain.digest import digest
from loopgate.domain.text import squeeze, without_colour

# pytest shows the source of the whole test, and marks the failing line and the error.
_MARKED_BY_PYTEST = re.compile(r"(?m)^(?:E|>) {3}.*")
_GO_STACKS = re.compile(r"(?ms)^goroutine \d+ \[.*")
_STACK_LINE = re.compile(
    r"(?m)^(?:\s+at .*(?::\d+\)?|\))|\s*❯ .*:\d+|=== (?:RUN|PAUSE|CONT|NAME) .*|\s+\.\.\. \d+ more)$"
)
_ADDRESSES = (
    r"(?<=at )0x[0-9a-fA-F]+|0x[0-9a-fA-F]{9,}|\+0x[0-9a-f]+|(?<=\w@)[0-9a-f]{6,8}\b|(?<=pc=)0x\w+",
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    # What is left of an address or a time where pytest has shortened a value.
    r"\w*\.\.\.x?[0-9a-f]+>|[\dT:-]*\.\.\.[\d:]*\.\d{6}",
    r"(?<=Mock id=')\d+|(?<=' id=')\d+",
    r"(?:localhost|\[::1?\]|\b\d{1,3}(?:\.\d{1,3}){3})(?::|', |', port=)\d+",
    # The place in a file moves with every edit above it.
    r"(?<=\.[a-z])[a-z]*:\d+(?::\d+)?|(?<=\", line )\d+",
)
_TIMES = (
    r"(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d?:\d\d:\d\d(?:[.,]\d+)?|(?<=datetime\()[\d, ]+",
    r"\b1[7-9]\d{8}(?:\d{3})?(?:\.\d+)?\b",
    r"(?<![\w.'\"])(?:\d+m)?\d+(?:\.\d+)? ?(?:[nµum]?s|secs?|(?:milli)?seconds?)\b",
)
_VARYING = re.compile("|".join((*_ADDRESSES, *_TIMES)))
_TEMPORARY_FOLDERS = ("/private/var/folders", "/var/folders", "/var/tmp", "/tmp")


def message_hash(detail: str, copy: str = "") -> str:
    """A hash of a failure's message without its stack, addresses, times and temporary paths.

    `copy` is the folder in which the test ran.
    """
    text = without_colour(detail).replace("\r\n", "\n")
    is_from_pytest = "\nE   " in f"\n{text}"
    text = (
        "\n".join(_MARKED_BY_PYTEST.findall(text))
        if is_from_pytest
        else _STACK_LINE.sub("", _GO_STACKS.sub("", text))
    )
    text = text.replace(copy, "") if copy else text
    folders = "|".join(map(re.escape, (tempfile.gettempdir(), *_TEMPORARY_FOLDERS)))
    text = re.sub(rf"""(?<![\w.])(?:{folders})/[^\s'"),;\]]*""", "", text)
    return digest(squeeze(_VARYING.sub("", text)))[:12]
