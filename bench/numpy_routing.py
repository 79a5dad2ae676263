"""Times numpy's small decompositions under TILEBLAS_OFFLOAD=auto, as a multiple of `never`.

Each side runs in a process of its own, twice and in turn, and the shorter time counts. A time is
the mean of all calls, so those with which the router tries the GPUs count too.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from numpy_jobs import JOBS, check, run_side

NAMES = ["numpy.eigh", "numpy.svd", "numpy.qr", "numpy.lstsq"]


def mean_seconds(name: str, n: int, duration: float) -> float:
    make, usual_sizes = JOBS[name]
    run, errors = make(n) if len(usual_sizes) == 1 else make(2 * n, n)
    calls, start = 1, time.perf_counter()
    result = run()
    while (seconds := time.perf_counter() - start) < duration:
        calls, result = calls + 1, run()
    check(name, errors(result))
    return seconds / calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the path of libtileblas.so")
    parser.add_argument("sizes", nargs="+", type=int, help="a large first one starts the GPUs")
    parser.add_argument("--seconds", type=float, default=0.5, help="how long each case runs")
    parser.add_argument("--side", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.side:
        for n in given.sizes:
            print(json.dumps([mean_seconds(name, n, given.seconds) for name in NAMES]))
        return

    turns = [[run_side(given.library, rule, "--side") for rule in ("never", "auto")] for _ in "12"]
    never, auto = np.min(turns, axis=0)
    print("| n |", *(f"{name} |" for name in NAMES))
    print("|---" * (len(NAMES) + 1) + "|")
    for n, ratios in zip(given.sizes, auto / never, strict=True):
        print(f"| {n} |", *(f"{ratio:.2f} |" for ratio in ratios))


if __name__ == "__main__":
    main()
