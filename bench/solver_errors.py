#!/usr/bin/env python3
"""Backward errors and times of Cholesky and TRSM, native and as TILEBLAS_MATH says.

Run it under tileblas, with the order as its argument. An error is the root mean square of some
elements' residuals, in units of u times their sums of magnitudes.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

import ctypes
import json
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dpotrf

Array = NDArray[Any]
TILEBLAS = ctypes.CDLL(None)
random = np.random.default_rng(0)


def first_columns(n: int) -> dict[str, Array]:
    """Of symmetric Toeplitz matrices, which are quick to make."""
    x, unit = np.arange(n) / n, np.eye(1, n)[0]
    return {
        "Random": random.random(n) - 0.5 + 2 * n**0.5 * unit,
        "Ill-conditioned": 1 / (1 + 30 * x) + 1e-7 * (random.random(n) + 2 * n**0.5 * unit),
        "Wide Gaussian kernel": np.exp(-((3 * x) ** 2)) + 1e-6 * unit,
        "Narrow Gaussian kernel": np.exp(-((20 * x) ** 2)) + 1e-6 * unit,
    }


def fill(matrix: Array, first: Array) -> None:
    n, both_ways = len(first), np.concatenate([first[:0:-1], first])

    def fill_columns(columns: Array) -> None:
        for j in columns:
            matrix[:, j] = both_ways[n - 1 - j : 2 * n - 1 - j]

    with ThreadPoolExecutor() as threads:
        list(threads.map(fill_columns, np.array_split(np.arange(n), 64)))


def error(first: Array, left: Array, right: Array) -> float:
    """Of left * right against the Toeplitz matrix, below the diagonal. `left` is lower."""
    errors = []
    for i, j in np.sort(np.random.default_rng(1).integers(len(first), size=(200, 2)))[:, ::-1]:
        depth = 1 + (j if right.base is left else i)
        terms = left[i, :depth].astype(np.longdouble) * right[:depth, j]
        errors.append((terms.sum() - first[i - j]) / (abs(terms).sum() + 1e-300))
    return float(np.sqrt(np.mean(np.square(errors)))) * 2**53


def emulated_flops() -> float:
    text = ctypes.create_string_buffer(1 << 16)
    TILEBLAS.tileblas_get_report(text, ctypes.c_size_t(len(text)))
    return float(sum(device["emulated_flops"] for device in json.loads(text.value)["devices"]))


def timed(output: Array, first: Array, call: Callable[[], Any]) -> tuple[float, float]:
    """The call's seconds and its emulated flops."""
    fill(output, first)
    before, start = emulated_flops(), time.perf_counter()
    call()
    return time.perf_counter() - start, emulated_flops() - before


def main() -> None:
    n = int(sys.argv[1])
    a, x = np.empty((n, n), order="F"), np.empty((n, n), order="F")
    b, matrices = random.random(n) - 0.5, first_columns(n)
    results: dict[tuple[str, str], list[tuple[float, float, float]]] = {}
    factor = partial(dpotrf, a, lower=1, clean=0, overwrite_a=1)
    solve = partial(dtrsm, 1, a, x, lower=1, overwrite_b=1)
    for math in ("native", os.environ.get("TILEBLAS_MATH", "auto")):
        TILEBLAS.tileblas_set(b"MATH", math.encode())
        timed(a, matrices["Random"], factor)  # First calls are slower.
        timed(x, b, solve)
        for kind, first in matrices.items():
            seconds, flops = timed(a, first, factor)
            result = error(first, a, a.T), seconds, 3 * flops / n**3
            results.setdefault(("DPOTRF", kind), []).append(result)
            seconds, flops = timed(x, b, solve)
            results.setdefault(("DTRSM", kind), []).append((error(b, a, x), seconds, flops / n**3))

    print("| Call | Matrix | Error, `native` | Error | Share emulated | Time over `native` |")
    print("| --- " * 6 + "|")
    for (routine, kind), (native, ours) in sorted(results.items(), key=lambda row: row[0][0]):
        cells = native[0], ours[0], ours[2], ours[1] / native[1]
        print("|", routine, "|", kind, *(f"| {cell:.2f}" for cell in cells), "|")


if __name__ == "__main__":
    main()
