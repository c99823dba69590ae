"""Fetching a ticket with the policy's `task.command`, to bind it as a task."""

import re
from collections.abc import Mapping
from pathlib import Path

from loopgate.domain.errors import UsageError
from loopgate.domain.text import decode, squeeze
from loopgate.inputs.host import masked
from loopgate.policy.policy import CONFIG_PATH, Policy
from loopgate.policy.settings import GITHUB_TICKET_COMMAND
from loopgate.secrets.redactor import MASK
from loopgate.shell.credentials import without_model_credentials
from loopgate.shell.process import Captured, capture, how_it_ended
from loopgate.tasks.binding import Binding
from loopgate.tasks.parsing import MAX_TASK_CHARACTERS, decode_task, parse_task, tidy

TICKET_VARIABLE = "LOOPGATE_TICKET"
TIMEOUT_SECONDS = 60.0
# A character takes at most four bytes.
_MAX_BYTES = MAX_TASK_CHARACTERS * 4
_SHOWN_ERROR_CHARACTERS = 400
_REFERENCE = re.compile(r"[a-z][a-z0-9_]*-[0-9]+|#[0-9]+|https?://\S+", re.IGNORECASE)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_TOKEN_NAME = re.compile(r".*(TOKEN|KEY|SECRET|PASSWORD|_PAT)", re.IGNORECASE)
_SHORTEST_TOKEN = 8


def is_ticket(text: str) -> bool:
    """Whether it looks like PAY-12, #123 or a URL."""
    return text.isprintable() and _REFERENCE.fullmatch(text) is not None


def ticket_command(policy: Policy, target: str | None) -> str:
    """`policy` is that of the target branch. Raises UsageError, which says how to set a command."""
    branch = target or "the default branch"
    if policy.problem:
        raise UsageError(
            f"No ticket can be fetched until the policy of {branch} is repaired. {policy.problem}"
        )
    if command := policy.settings.task.command:
        return command
    raise UsageError(
        f"That looks like a ticket, but the policy of {branch} has no `task.command` to fetch one. "
        f"Add a command that prints the ticket to {CONFIG_PATH}, and merge it into {branch}. For GitHub:\n"
        f"  [task]\n  command = '{GITHUB_TICKET_COMMAND}'"
    )


def ticket_binding(reference: str, command: str, folder: Path, environment: Mapping[str, str]) -> Binding:
    """What the command prints, with its secrets masked. Raises UsageError unless that can be a task."""
    name = masked(reference)
    variables = without_model_credentials(environment) | {TICKET_VARIABLE: reference, "NO_COLOR": "1"}
    try:
        ended = capture(command, folder, variables, seconds=TIMEOUT_SECONDS, max_bytes=_MAX_BYTES)
    except (OSError, ValueError) as error:
        raise UsageError(f"`task.command` could not start: {error}. The task is unchanged.") from None
    if trouble := _trouble(ended):
        said = _last_words(ended.errors, variables)
        detail = f" It said: {said}" if said else ""
        raise UsageError(f"`task.command` {trouble} for {name}, so the task is unchanged.{detail}")
    text = _plain_text(ended.output)
    # For its messages about a Scope that cannot be used.
    parse_task(text, f"ticket {name}")
    return Binding(text=masked(text), item=name)


def _trouble(ended: Captured) -> str | None:
    too_long = f"printed more than {MAX_TASK_CHARACTERS:,} characters"
    if ended.too_long:
        return too_long
    if ended.status is None:
        return f"did not finish within {TIMEOUT_SECONDS:g} s"
    if ended.status != 0:
        return how_it_ended(ended.status)
    try:
        text = _plain_text(ended.output)
    except UsageError:
        return "printed something that is not UTF-8 text"
    if not text:
        return "printed nothing"
    return too_long if len(text) > MAX_TASK_CHARACTERS else None


def _plain_text(output: bytes) -> str:
    return tidy(_COLOUR.sub("", decode_task(output, "The ticket")))


def _last_words(errors: bytes, variables: Mapping[str, str]) -> str:
    """A tracker's token may have no shape that the scanner knows, so those of the environment go first."""
    text = _COLOUR.sub("", decode(errors))
    for name, value in variables.items():
        if _TOKEN_NAME.fullmatch(name) and len(value) >= _SHORTEST_TOKEN:
            text = text.replace(value, MASK)
    text = squeeze(masked(text))
    return text if len(text) <= _SHOWN_ERROR_CHARACTERS else "..." + text[-_SHOWN_ERROR_CHARACTERS:]
