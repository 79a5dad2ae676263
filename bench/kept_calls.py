"""Times DGEMV on one matrix, again and again, beside the CPU: kept_calls.py N.

Run it under the preload, with no setting. With CuPy, it also times cuBLAS on resident data.
"""

import ctypes
import importlib.util
import mmap
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]

TILEBLAS = ctypes.CDLL(None)
random = np.random.default_rng(0)


def matrix(n: int, advice: int = mmap.MADV_HUGEPAGE) -> Array:
    pages = mmap.mmap(-1, 8 * n * n, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    pages.madvise(advice)
    return random.random(out=np.frombuffer(pages).reshape(n, n))


def seconds_of(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def per_call(call: Callable[[], Any]) -> float:
    """The mean of half a second of calls, after as many that are not timed."""
    for _ in range(2):
        times = [seconds_of(call)]
        while sum(times) < 0.5:
            times.append(seconds_of(call))
    return float(np.mean(times))


def repeated(a: Array, x: Array) -> float:
    return per_call(lambda: a @ x)


def rewritten(a: Array, x: Array, rows: int, calls: int) -> float:
    """Each round changes some rows in the middle, and then makes some calls."""
    part = a[(len(a) - rows) // 2 + (rows == 1) :][:rows]
    rounds = 200 if rows == 1 else 24

    def program() -> None:
        for _ in range(rounds):
            np.negative(part, out=part)
            for _ in range(calls):
                a @ x

    return seconds_of(program) / (rounds * calls)


def compare(label: str, timer: Callable[[Array, Array], float], a: Array) -> None:
    """The GPU is warm, and nothing is kept or known of the matrix."""
    x = random.random(len(a))
    times, results = [], []
    for offload in (b"never", b"auto"):
        TILEBLAS.tileblas_set(b"KEEP", b"off")
        TILEBLAS.tileblas_set(b"OFFLOAD", b"always")
        a[:99] @ a[:, :99]
        TILEBLAS.tileblas_set(b"KEEP", b"auto")
        TILEBLAS.tileblas_set(b"OFFLOAD", offload)
        times.append(1e3 * timer(a, x))
        results.append(a @ x)
    if not np.allclose(results[0], results[1], rtol=1e-9):
        sys.exit(f"{label} is WRONG")
    alone, ours = times
    print(f"| {label} | {len(a)} | {alone:.2f} | {ours:.2f} | {alone / ours:.2f} |", flush=True)


def resident(n: int) -> float:
    import cupy  # type: ignore[import-not-found]

    a, x = cupy.random.random((n, n)), cupy.random.random(n)
    return per_call(lambda: ([a @ x for _ in range(10)], cupy.cuda.Device().synchronize())) / 10


def main(n: int) -> None:
    print("| DGEMV | Order | Milliseconds alone | Under tileblas | Times as fast |")
    print("| --- " * 5 + "|")
    a = matrix(n)
    compare("On huge pages", repeated, a)
    compare("On 4 KiB pages", repeated, matrix(n, mmap.MADV_NOHUGEPAGE))
    TILEBLAS.tileblas_set(b"MEMORY", f"{a.nbytes >> 11}K".encode())
    compare("With a cap of half the matrix", repeated, a)
    TILEBLAS.tileblas_set(b"MEMORY", b"100%")
    for calls in (1, 3, 10):
        timer = partial(rewritten, rows=n // 2, calls=calls)
        compare(f"All rewritten every {calls}", timer, matrix(n // 2))
    compare("One row rewritten every call", partial(rewritten, rows=1, calls=1), matrix(n // 2))
    # Last, since a program's own use of CUDA can prevent keeping.
    if importlib.util.find_spec("cupy"):
        print(f"| cuBLAS on resident data | {n} | | {1e3 * resident(n):.2f} | |")


if __name__ == "__main__":
    main(int(sys.argv[1]))
