"""Runs the large BLAS and LAPACK calls of numpy, scipy and PyTorch on NVIDIA GPUs.

import tileblas
tileblas.enable()  # Before numpy is imported.
"""

from __future__ import annotations

import ctypes
import json
import os
import sys
import warnings
from typing import Any

from . import _library

__all__ = ["enable", "library_path", "release", "report", "set"]

# These bind their BLAS when they are imported.
_BLAS_USERS = ("numpy", "scipy.linalg", "torch")

# Those that were imported before tileblas was loaded. None until the first `enable`.
_missed: list[str] | None = None


def library_path() -> str:
    """The package's libtileblas.so, for LD_PRELOAD or a linker."""
    return str(_library.FILE)


def enable() -> bool:
    """Gives tileblas the calls of modules that are imported from now on, and of child processes.

    Warns and returns False if it is too late for numpy, scipy or PyTorch.
    """
    global _missed
    if _missed is None:
        _missed = [] if _library.is_global() else [m for m in _BLAS_USERS if m in sys.modules]
        _library.make_global()
        _library.preload_in_children()
    if _missed:
        warnings.warn(
            f"tileblas.enable() came after the import of {' and '.join(_missed)}, whose calls stay"
            " on the CPU. Restart Python or the notebook's kernel, and call it before any other"
            " import; or start the program with 'python -m tileblas'.",
            RuntimeWarning,
            stacklevel=2,
        )
    return not _missed


def set(name: str, value: str | int | os.PathLike[str] | None) -> None:
    """Changes a setting, here and in later child processes: set("memory", "4G").

    None restores the default. A bad name or value raises ValueError, and changes nothing.
    """
    text = "" if value is None else str(int(value) if isinstance(value, bool) else value)
    if _library.load().tileblas_set(os.fsencode(name), os.fsencode(text)) != 0:
        raise ValueError(f"tileblas cannot set {name} to {value!r}; the reason is on stderr")
    variable = name.upper() if name.upper().startswith("TILEBLAS_") else f"TILEBLAS_{name.upper()}"
    if text:
        # A child may start in another folder.
        is_file = variable in ("TILEBLAS_REPORT", "TILEBLAS_TRACE")
        os.environ[variable] = os.path.abspath(text) if is_file else text
    else:
        os.environ.pop(variable, None)


def report() -> dict[str, Any]:
    """This process's calls by routine, where they ran, and what each device did."""
    # Another thread's calls can make the report longer between two tries.
    size = 4096
    while True:
        text = ctypes.create_string_buffer(size)
        length = _library.load().tileblas_get_report(text, size)
        if length < size:
            counts: dict[str, Any] = json.loads(text.value)
            return counts
        size = 2 * length


def release() -> None:
    """Returns all GPU memory now. Later calls take it again."""
    _library.load().tileblas_release()
