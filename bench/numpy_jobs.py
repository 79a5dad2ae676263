#!/usr/bin/env python3
"""Times whole jobs in unchanged numpy, scipy and scikit-learn, alone and under tileblas.

Each run of a job has a process of its own, so routing starts with nothing learnt. The GPU is
started before the clock. A job that comes out over 1.05 times as long under tileblas is run once
more on both sides, in the other order, and the better times count. The results must agree.
"""

import argparse
import ctypes
import json
import os
import sys
import time
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from subprocess import PIPE, Popen

import numpy as np
from job_list import JOBS, Array

SLOWEST_ALLOWED = 1.05
ROW = "| `{job}` | {size} | {alone:.2f} | {ours:.2f} | {gain:.2f} | {offloaded} of {calls} |"


@dataclass
class Run:
    seconds: float
    results: list[list[float]]
    offloaded: int = 0
    calls: int = 0


def sample_of(result: Array) -> list[float]:
    places = np.random.default_rng(0).integers(result.size, size=1000)
    return [float(abs(value)) for value in result.flat[places]]


def warm_up(tileblas: ctypes.CDLL | None) -> None:
    """Starts the GPU. It runs on both sides, since it also changes how `malloc` gets its memory."""
    if tileblas:
        tileblas.tileblas_set(b"OFFLOAD", b"always")
    a = np.random.default_rng(0).random((300, 300))
    np.linalg.eigh(a @ a)
    if tileblas:
        tileblas.tileblas_set(b"OFFLOAD", os.environ.get("TILEBLAS_OFFLOAD", "auto").encode())
        tileblas.tileblas_reset_stats()


def counts_of(tileblas: ctypes.CDLL) -> tuple[int, int]:
    text = ctypes.create_string_buffer(1 << 16)
    tileblas.tileblas_get_report(text, ctypes.c_size_t(len(text)))
    routines = json.loads(text.value)["routines"].values()
    return sum(of["offloaded"] for of in routines), sum(of["calls"] for of in routines)


def sizes_of(name: str, divisor: int) -> list[int]:
    return [max(1, size // divisor) for size in JOBS[name].sizes]


def work_here(name: str, divisor: int) -> None:
    """Says when it is ready, waits for a line of input, and prints its `Run`."""
    warnings.simplefilter("ignore")  # The iterations stop at a set number of steps.
    process = ctypes.CDLL(None)
    tileblas = process if hasattr(process, "tileblas_set") else None
    with ThreadPoolExecutor() as meanwhile:
        meanwhile.submit(warm_up, tileblas)
        work = JOBS[name].make(*sizes_of(name, divisor))
    warm_up(tileblas)  # Again, in case the GPU has been idle for long.
    print("ready", flush=True)
    input()
    time.sleep(0.2)  # For the threads of the warm-up to stop spinning.
    start = time.perf_counter()
    results = work()
    run = Run(time.perf_counter() - start, [sample_of(result) for result in results])
    if tileblas:
        run.offloaded, run.calls = counts_of(tileblas)
    print(json.dumps(asdict(run)))


def start_copies(name: str, given: argparse.Namespace, preload: str) -> list[Popen[bytes]]:
    """Several processes divide the cores as joblib's do."""
    environment = os.environ | {"LD_PRELOAD": preload}
    if given.processes > 1:
        threads = str(max(1, len(os.sched_getaffinity(0)) // given.processes))
        limits = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LOKY_MAX_CPU_COUNT"]
        environment |= dict.fromkeys(limits, threads)
    command = [
        sys.executable,
        __file__,
        given.library,
        f"--divisor={given.divisor}",
        "--here",
        name,
    ]
    return [
        Popen(command, env=environment, bufsize=0, stdin=PIPE, stdout=PIPE)
        for _ in range(given.processes)
    ]


def run_sides(name: str, given: argparse.Namespace, preloads: Sequence[str]) -> list[list[Run]]:
    """They make their data at the same time, and work in turn."""
    with ExitStack() as running:
        sides = [
            [running.enter_context(copy) for copy in start_copies(name, given, preload)]
            for preload in preloads
        ]
        if not all(copy.stdout and copy.stdout.readline() for side in sides for copy in side):
            sys.exit(f"{name} did not start")
        return [run_together(name, side) for side in sides]


def run_together(name: str, copies: Sequence[Popen[bytes]]) -> list[Run]:
    for start in filter(None, (copy.stdin for copy in copies)):
        start.write(b"\n")
    outputs = [copy.communicate()[0] for copy in copies]
    if any(copy.returncode != 0 for copy in copies):
        sys.exit(f"{name} failed")
    return [Run(**json.loads(output)) for output in outputs]


def agree(name: str, runs: Sequence[Run]) -> bool:
    return all(
        np.linalg.norm(np.subtract(one, first)) <= JOBS[name].tolerance * np.linalg.norm(first)
        for run in runs
        for one, first in zip(run.results, runs[0].results, strict=True)
    )


def measure(name: str, given: argparse.Namespace) -> dict[str, str | float]:
    alone = ours = float("inf")
    preloads = [str(given.library.resolve()), ""]
    # In a virtual machine, the side that goes first pays more for its page faults.
    for order in (1, -1):
        preloaded, on_cpu = run_sides(name, given, preloads[::order])[::order]
        if not agree(name, on_cpu + preloaded):
            sys.exit(f"{name} is WRONG")
        alone = min(alone, max(run.seconds for run in on_cpu))
        ours = min(ours, max(run.seconds for run in preloaded))
        if ours <= SLOWEST_ALLOWED * alone:
            break
    return {
        "job": name,
        "size": JOBS[name].size_text.format(*sizes_of(name, given.divisor)),
        "alone": alone,
        "ours": ours,
        "gain": alone / ours,
        "offloaded": preloaded[0].offloaded,
        "calls": preloaded[0].calls,
    }


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("library", type=Path, help="the path of libtileblas.so")
    add("--jobs", nargs="+", choices=JOBS, default=list(JOBS), metavar="JOB", help="of %(choices)s")
    add("--divisor", type=positive, default=1, help="divides every size")
    add("--processes", type=positive, default=1, help="runs that many copies of a job at once")
    add("--record", type=Path, help="a file to which each job adds a line of JSON")
    add("--here", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.here:
        return work_here(given.here, given.divisor)
    if not given.library.is_file():
        parser.error(f"there is no {given.library}; scripts/test.sh builds it")
    if set(str(given.library.resolve())) & set(" :"):
        parser.error("the loader cannot preload a path with a space or a colon")

    print("| Job | Size | Seconds alone | Under tileblas | Times as fast | Calls offloaded |")
    print("| --- " * 6 + "|")
    for name in given.jobs:
        result = measure(name, given)
        print(ROW.format(**result), flush=True)
        if given.record:
            with given.record.open("a") as record:
                print(json.dumps(result), file=record)


if __name__ == "__main__":
    main()
