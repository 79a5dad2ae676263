"""What the package asks of the command: a summary, and whether there is a GPU."""

from __future__ import annotations

import os
import subprocess
import tempfile
import time
from contextlib import suppress

from ._library import COMMAND, is_global

FOLDER = "TILEBLAS_RUN_FOLDER"

_start = time.monotonic()


def ask_command(*words: str) -> str:
    """It is tileblas itself, so it needs nothing preloaded. A driver may never answer it."""
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    command = [str(COMMAND), "python", *words]
    done = subprocess.run(command, env=environment, capture_output=True, check=True, timeout=20)
    return os.fsdecode(done.stdout)


def start_counting() -> None:
    """It must come before the library's first use, which is when that looks for the counts."""
    global _start
    if FOLDER in os.environ or is_global():
        return
    _start = time.monotonic()
    with suppress(OSError, subprocess.SubprocessError), tempfile.TemporaryFile() as counts:
        os.environ[FOLDER] = f"/proc/{os.getpid()}/fd/{os.dup(counts.fileno())}"
        ask_command("count")


def why_no_gpu() -> str:
    """Nothing if there is one. Starting CUDA in this process would keep it from forked workers."""
    with suppress(OSError, subprocess.SubprocessError):
        return ask_command("check").strip()
    return ""


def text() -> str:
    if not COMMAND.exists():
        raise RuntimeError("this tileblas was built without its command, which makes the summary")
    if FOLDER not in os.environ:
        raise RuntimeError(
            "nothing was counted for a summary; call tileblas.enable() in a Python that does not"
            " preload tileblas, or start it with 'python -m tileblas'"
        )
    return ask_command("summary", str(time.monotonic() - _start))
