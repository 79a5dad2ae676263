"""The `tileblas` command, which is a native program."""

from __future__ import annotations

import importlib
import importlib.util
import os
import re
import signal
import sys
from pathlib import Path

from ._library import COMMAND, add_to_search_path


def numpys_blas() -> str | None:
    """The doctor and the sweep need a CPU BLAS, and this machine's only one may be numpy's."""
    if importlib.util.find_spec("numpy") is None:
        return None
    importlib.import_module("numpy")
    maps = Path("/proc/self/maps").read_text()
    found = re.search(r"/.*/lib(scipy_openblas|openblas|mkl_rt)[^/\n]*", maps)
    return found[0] if found else None


def restore_locale() -> None:
    """Python sets LC_CTYPE if there is no locale, and the user's program would inherit that."""
    entries = Path("/proc/self/environ").read_bytes().split(b"\0")
    original = dict(entry.partition(b"=")[::2] for entry in entries)
    os.environb.pop(b"LC_CTYPE", None)
    if b"LC_CTYPE" in original:
        os.environb[b"LC_CTYPE"] = original[b"LC_CTYPE"]


def main() -> None:
    become(sys.argv[1:])


def become(words: list[str]) -> None:
    if not COMMAND.exists():
        sys.exit(
            "tileblas: it was built without its command; install CLI11 and nlohmann/json"
            " (libcli11-dev and nlohmann-json3-dev), and then tileblas again"
        )
    if words[:1] in (["doctor"], ["bench"]) and (blas := numpys_blas()):
        os.environ.setdefault("TILEBLAS_CPU_BLAS", blas)
        # In older wheels, only numpy's own modules know where its dependencies are.
        add_to_search_path(Path(blas).parent)
    # Python ignores these, and the user's program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    restore_locale()
    os.execv(COMMAND, [str(COMMAND), *words])
