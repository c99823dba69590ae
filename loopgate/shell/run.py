"""Running a shell line within a time limit, and keeping the end of its output."""

import os
import selectors
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loopgate.domain.text import decode
from loopgate.shell.process import POLL_SECONDS, running

_KEPT_BYTES = 256 * 1024


class Exit(NamedTuple):
    """`status` is None when the time ran out. `output` is the end of both streams."""

    status: int | None
    output: str


def run_shell(line: str, folder: Path, environment: Mapping[str, str], seconds: float) -> Exit:
    """Nothing that the command starts in its process group outlives it."""
    with running(line, folder, environment, stderr=subprocess.STDOUT) as process:
        output = _watch(process, time.monotonic() + seconds)
        return Exit(process.poll(), decode(output))


def _watch(process: subprocess.Popen[bytes], ends_at: float) -> bytes:
    """Reads until the command ends. A server that it started may hold the pipe open for longer."""
    assert process.stdout
    kept, total = b"", 0
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while time.monotonic() < ends_at:
            ended = process.poll() is not None
            if selector.select(0 if ended else POLL_SECONDS):
                chunk = os.read(process.stdout.fileno(), _KEPT_BYTES)
                kept, total = (kept + chunk)[-_KEPT_BYTES:], total + len(chunk)
                if not chunk:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(ends_at - time.monotonic())
                    break
            if ended:
                break
    # A line that lost its start could end in half a secret.
    return kept if total == len(kept) else kept.partition(b"\n")[2]
