"""Finds and loads libtileblas.so."""

from __future__ import annotations

import ctypes
import os
import warnings
from pathlib import Path

PREFIX = Path(__file__).resolve().parent
FILE = PREFIX / "lib/libtileblas.so.0"
COMMAND = PREFIX / "bin/tileblas"
HAS_CUDA = (PREFIX / "lib/tileblas/libtileblas-cuda.so").exists()


def is_global() -> bool:
    """Whether newly loaded modules already find a tileblas, as under LD_PRELOAD."""
    return hasattr(ctypes.CDLL(None), "tileblas_version")


def load() -> ctypes.CDLL:
    """The copy that gets this process's calls, or that will get them."""
    library = ctypes.CDLL(None if is_global() else str(FILE))
    library.tileblas_get_report.argtypes = [ctypes.c_char_p, ctypes.c_size_t]
    library.tileblas_get_report.restype = ctypes.c_size_t
    library.tileblas_hold.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
    library.tileblas_unhold.argtypes = [ctypes.c_void_p]
    library.tileblas_version.restype = ctypes.c_char_p
    library.tileblas_release.restype = None
    return library


def make_global() -> None:
    if not is_global():
        ctypes.CDLL(str(FILE), mode=ctypes.RTLD_GLOBAL)
    if not HAS_CUDA:
        warnings.warn(
            "this tileblas was built without CUDA, and cannot use a GPU. Install the CUDA toolkit,"
            " and then tileblas again with 'pip install --force-reinstall --no-cache-dir'.",
            RuntimeWarning,
            stacklevel=3,
        )


def joined(*lists: str) -> str:
    return ":".join(filter(None, lists))


def add_to_search_path(folder: Path) -> None:
    """For child processes."""
    os.environ["LD_LIBRARY_PATH"] = joined(os.environ.get("LD_LIBRARY_PATH", ""), str(folder))


def preload_in_children() -> None:
    """Spawned workers import numpy before any code of ours could run."""
    preloaded = os.environ.get("LD_PRELOAD", "")
    if "libtileblas.so" in preloaded:
        return
    if ":" in str(FILE):
        warnings.warn(f"child processes cannot preload {FILE}, which has a colon", stacklevel=3)
        return
    name = str(FILE)
    # LD_PRELOAD is also split at spaces, but the search path is not.
    if " " in name:
        add_to_search_path(FILE.parent)
        name = FILE.name
    os.environ["LD_PRELOAD"] = joined(name, preloaded)
    # ASan wants to be first in case a library replaces malloc, which ours does not.
    os.environ["ASAN_OPTIONS"] = joined(
        "verify_asan_link_order=0", os.environ.get("ASAN_OPTIONS", "")
    )
