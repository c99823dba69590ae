"""Reading the results of a SARIF 2.1.0 log."""

import json
import posixpath
import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from loopgate.domain.errors import UsageError

Json = dict[str, Any]
_SCHEME_OR_DRIVE = re.compile(r"[A-Za-z][\w+.-]*:/")


class Location(NamedTuple):
    """`path` is a path on the tool's machine. Line 0 stands for the whole file."""

    path: str
    start_line: int
    end_line: int


class Alert(NamedTuple):
    rule: str
    level: str
    message: str
    locations: tuple[Location, ...]


class Log(NamedTuple):
    alerts: list[Alert]
    finished: bool


def read_sarif(name: str, data: bytes) -> Log:
    try:
        # Messages quote source code, which can hold control characters and bytes of any encoding.
        log = json.loads(data.decode(json.detect_encoding(data), errors="replace"), strict=False)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} is not valid JSON: {error}.") from None
    if not isinstance(log, dict) or not isinstance(runs := log.get("runs"), list):
        raise UsageError(f"{name} is JSON but not SARIF: it has no `runs` list.")
    if not str(log.get("version", "2")).startswith("2"):
        raise UsageError(f"{name} is SARIF {log['version']}. Have the tool write version 2.1.0.")
    try:
        return Log(
            [alert for run in runs for alert in _alerts(run)], bool(runs) and all(map(_finished, runs))
        )
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise UsageError(f"{name} does not have the structure of SARIF 2.1.0: {error}.") from None


def _finished(run: Json) -> bool:
    """A clean run should list no results, but some tools leave the list out and only say that they ran."""
    calls = run.get("invocations") or ()
    outcomes = [call.get("executionSuccessful") for call in calls]
    if any(outcome not in (True, None) for outcome in outcomes):
        return False
    if (run.get("externalPropertyFileReferences") or {}).get("results"):
        raise ValueError("its results are in other files")
    if run.get("results") is not None:
        return True
    notices = [
        notice
        for call in calls
        for key in ("toolExecutionNotifications", "toolConfigurationNotifications")
        for notice in call.get(key) or ()
    ]
    return any(outcomes) and all(notice.get("level") != "error" for notice in notices)


def _alerts(run: Json) -> Iterator[Alert]:
    tool = run.get("tool") or {}
    rules = (tool.get("driver") or {}).get("rules") or []
    extra = [rule for extension in tool.get("extensions") or () for rule in extension.get("rules") or ()]
    by_id = {rule.get("id"): rule for rule in (*extra, *rules)}
    for result in run.get("results") or ():
        if not _counts(result):
            continue
        index = _number(result, "ruleIndex")
        named = result.get("ruleId") or (result.get("rule") or {}).get("id")
        rule = by_id.get(named) or (rules[index] if 0 <= index < len(rules) else {})
        level = result.get("level") or (rule.get("defaultConfiguration") or {}).get("level") or "warning"
        if (level := level.strip().lower()) not in ("error", "warning", "note", "none"):
            raise ValueError(f"unknown level {level!r}")
        message = result.get("message") or {}
        text = message.get("text") or message.get("markdown") or message.get("id") or ""
        yield Alert(_text(named or rule.get("id", "")), level, _text(text), tuple(_locations(run, result)))


def _counts(result: Json) -> bool:
    suppressed = any(
        item.get("status", "accepted") == "accepted" for item in result.get("suppressions") or ()
    )
    is_old = result.get("baselineState") in ("unchanged", "absent")
    return (result.get("kind") or "fail").strip().lower() == "fail" and not suppressed and not is_old


def _locations(run: Json, result: Json) -> Iterator[Location]:
    for location in result.get("locations") or ():
        place = location.get("physicalLocation") or {}
        artifact, region = place.get("artifactLocation") or {}, place.get("region") or {}
        if not artifact.get("uri") and (index := _number(artifact, "index")) >= 0:
            artifact = run["artifacts"][index]["location"]
        if artifact.get("uri"):
            start = max(0, _number(region, "startLine"))
            path = _path(artifact, run.get("originalUriBaseIds") or {})
            yield Location(path, start, max(start, _number(region, "endLine")))


def _path(artifact: Json, bases: Json) -> str:
    """A base can have a base of its own. Many tools write a plain path where a URI belongs."""
    path = _text(unquote(artifact.get("uri") or "")).replace("\\", "/").removeprefix("file:")
    base = artifact.get("uriBaseId")
    if base not in bases or _SCHEME_OR_DRIVE.match(path):
        return path
    other_bases = {name: location for name, location in bases.items() if name != base}
    return posixpath.join(_path(bases[base], other_bases), path)


def _number(owner: Json, key: str) -> int:
    """A line or an index. As in SARIF, -1 stands for none."""
    value = owner.get(key)
    if value in (None, ""):
        return -1
    if not (match := re.fullmatch(r"(-?\d+)(?:\.0)?", str(value).strip())):
        raise ValueError(f"`{key}` is {json.dumps(value)[:40]}, not a whole number")
    return int(match[1])


def _text(value: object) -> str:
    """JSON can hold half of a surrogate pair, which cannot be stored or printed."""
    return str(value).encode(errors="replace").decode()
