"""Times solve, cho_factor and inv in unchanged numpy and scipy: numpy_solvers.py N CALLS.

It needs tileblas preloaded, which tells the time inside LAPACK. For the CPU's times, set
TILEBLAS_OFFLOAD=never.
"""

import ctypes
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg  # type: ignore[import-untyped]
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]


class Stats(ctypes.Structure):
    _fields_ = [
        ("counts", ctypes.c_int64 * 2),
        ("flops", ctypes.c_double),
        ("seconds", ctypes.c_double),
    ]


def times(matrix: Array, x: Array) -> Array:
    """einsum calls no BLAS, whose threads would spin into the next timing."""
    product: Array = np.einsum("ij,j", matrix, x)
    return product


def seconds_inside() -> float:
    stats = Stats()
    ctypes.CDLL(None).tileblas_get_stats(None, ctypes.byref(stats))
    return float(stats.seconds)


def measure(name: str, job: Callable[[], Array], should_be_b: Callable[[Array], Array]) -> None:
    whole, inside = [], []
    for _ in range(calls):
        before, start = seconds_inside(), time.perf_counter()
        result = job()
        whole.append(time.perf_counter() - start)
        inside.append(seconds_inside() - before)
        if not np.abs(should_be_b(result) - b).max() < 1e-6:
            sys.exit(f"{name} is WRONG")
        del result
    warm, warm_inside = (statistics.median(each[1:] or each) for each in (whole, inside))
    print(f"{name}: first {whole[0]:.3f} s, warm {warm:.3f} s, in LAPACK {warm_inside:.3f} s")


n, calls = map(int, sys.argv[1:])
random = np.random.default_rng(0)
a, b = random.random((n, n)) - 0.5, random.random(n)
definite = a + a.T + n * np.eye(n)

measure("scipy.linalg.solve", lambda: scipy.linalg.solve(a, b), lambda x: times(a, x))
measure(
    "scipy.linalg.cho_factor",
    lambda: scipy.linalg.cho_factor(definite)[0],
    lambda u: b + times(np.triu(u).T, times(np.triu(u), b / n)) - times(definite, b / n),
)
measure("scipy.linalg.inv", lambda: scipy.linalg.inv(a), lambda x: times(a, times(x, b)))
measure("numpy.linalg.solve", lambda: np.linalg.solve(a, b), lambda x: times(a, x))
measure("numpy.linalg.inv", lambda: np.linalg.inv(a), lambda x: times(a, times(x, b)))
