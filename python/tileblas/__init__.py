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
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from . import _library, _summary

__all__ = ["constant", "enable", "library_path", "release", "report", "set", "summary"]

# These bind their BLAS when they are imported.
_BLAS_USERS = ("numpy", "scipy.linalg", "torch")

# Those that were imported before tileblas was loaded. None until the first `enable`.
_missed: list[str] | None = None


def __getattr__(name: str) -> str:
    if name != "__version__":
        raise AttributeError(f"module 'tileblas' has no attribute {name!r}")
    return str(_library.load().tileblas_version().decode())


def _loaded() -> ctypes.CDLL:
    _summary.start_counting()
    return _library.load()


def library_path() -> str:
    """The package's libtileblas.so, for LD_PRELOAD or a linker."""
    return str(_library.FILE)


def enable() -> bool:
    """Gives tileblas the calls of modules that are imported from now on, and of child processes.

    Warns and returns False if it is too late for numpy, scipy or PyTorch. The first call also
    warns if no GPU can be used.
    """
    global _missed
    if _missed is None:
        is_preloaded = _library.is_global()
        _missed = [] if is_preloaded else [m for m in _BLAS_USERS if m in sys.modules]
        _summary.start_counting()
        _library.make_global()
        _library.preload_in_children()
        if not is_preloaded and (problem := _summary.why_no_gpu()):
            _go_without_gpus(problem)
    if _missed:
        warnings.warn(
            f"tileblas.enable() came after the import of {' and '.join(_missed)}, whose calls stay"
            " on the CPU. Restart Python or the notebook's kernel, and call it before any other"
            " import; or start the program with 'python -m tileblas'.",
            RuntimeWarning,
            stacklevel=2,
        )
    return not _missed


def _go_without_gpus(problem: str) -> None:
    if _library.HAS_CUDA:  # Otherwise `make_global` has warned.
        warnings.warn(f"tileblas can use no GPU: {problem}", RuntimeWarning, stacklevel=3)
    # The report then gives that cause, and not that the GPUs' start has yet to be repaid. The
    # program could still mend any other cause before its first call.
    is_chosen = os.environ.keys() & {"TILEBLAS_DEVICES", "TILEBLAS_STRICT"}
    if problem.startswith("there is no NVIDIA driver") and not is_chosen:
        _loaded().tileblas_set(b"DEVICES", b"none")


def set(name: str, value: str | int | os.PathLike[str] | None) -> None:
    """Changes a setting, here and in later child processes: set("memory", "4G").

    None restores the default. A bad name or value raises ValueError, and changes nothing.
    """
    text = "" if value is None else str(int(value) if isinstance(value, bool) else value)
    if _loaded().tileblas_set(os.fsencode(name), os.fsencode(text)) != 0:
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
        length = _loaded().tileblas_get_report(text, size)
        if length < size:
            counts: dict[str, Any] = json.loads(text.value)
            return counts
        size = 2 * length


def summary() -> None:
    """Prints about how much time was saved since `enable`, where the time went, and why."""
    print(_summary.text(), end="")


@contextmanager
def constant(*arrays: Any) -> Iterator[None]:
    """Promises that numpy arrays do not change in a `with` block, so they may stay on the GPUs.

    They are read-only meanwhile, as are the arrays that they are views of. Nothing may write them
    by another way, such as a view that was made before.
    """
    library = _loaded()
    starts = [_start_of(array) for array in arrays]
    with ExitStack() as undo:
        _make_read_only(arrays, undo)
        for place, array in enumerate(arrays):
            start = starts[place]
            if array.size > 0:
                if library.tileblas_hold(start, array.nbytes) != 0:
                    raise MemoryError
                undo.callback(library.tileblas_unhold, start)
        yield


def _start_of(array: Any) -> int:
    """The address of its lowest byte."""
    if not hasattr(array, "setflags"):
        raise TypeError(f"tileblas.constant takes numpy arrays, not {type(array).__name__}")
    reaches = [(array.shape[axis] - 1) * array.strides[axis] for axis in range(array.ndim)]
    # A hold covers the gaps too, where another array could lie.
    if array.size > 0 and sum(map(abs, reaches)) + array.itemsize != array.nbytes:
        raise ValueError("tileblas.constant takes arrays without gaps; give the whole of a slice")
    return int(array.ctypes.data + sum(min(reach, 0) for reach in reaches))


def _make_read_only(arrays: tuple[Any, ...], undo: ExitStack) -> None:
    views = []
    for array in arrays:
        while array is not None:
            if hasattr(array, "setflags") and array.flags.writeable:
                # numpy refuses this for a view that it would never make writeable again.
                with suppress(ValueError):
                    array.setflags(write=True)
                    views.append(array)
            array = getattr(array, "base", None)
    # They are undone in reverse, and a base must be writeable before its views.
    for view in sorted(views, key=lambda view: not hasattr(view.base, "setflags")):
        view.setflags(write=False)
        undo.callback(_make_writeable, view)


def _make_writeable(view: Any) -> None:
    with suppress(ValueError):  # Its base may still be in another block.
        view.setflags(write=True)


def release() -> None:
    """Returns all GPU memory now. Later calls take it again."""
    _loaded().tileblas_release()
