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
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from itertools import chain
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
    """Makes its data, warms up, and prints its `Run`. In between, it says so and awaits a line."""
    warnings.simplefilter("ignore")  # The iterations stop at a set number of steps.
    process = ctypes.CDLL(None)
    tileblas = process if hasattr(process, "tileblas_set") else None
    with ThreadPoolExecutor() as meanwhile:
        meanwhile.submit(warm_up, tileblas)
        work = JOBS[name].make(*sizes_of(name, divisor))
    if tileblas:
        tileblas.tileblas_release()  # Or the GPU might close in the middle of another job.
    input("made\n")
    warm_up(tileblas)
    input("warm\n")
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


def await_line(name: str, copies: Iterable[Popen[bytes]]) -> None:
    if not all(copy.stdout and copy.stdout.readline() for copy in copies):
        sys.exit(f"{name} did not start")


def let_go_on(copies: Iterable[Popen[bytes]]) -> None:
    for pipe in filter(None, (copy.stdin for copy in copies)):
        pipe.write(b"\n")


def run_jobs(
    names: Sequence[str], given: argparse.Namespace, preloads: Sequence[str]
) -> Iterator[tuple[str, list[list[Run]]]]:
    """All the sides of all the jobs make their data at the same time, and then work in turn."""
    with ExitStack() as running:
        jobs = {
            name: [
                [running.enter_context(copy) for copy in start_copies(name, given, preload)]
                for preload in preloads
            ]
            for name in names
        }
        for name, sides in jobs.items():
            await_line(name, chain(*sides))
        for name, sides in jobs.items():
            yield name, [run_together(name, side) for side in sides]


def run_together(name: str, copies: Sequence[Popen[bytes]]) -> list[Run]:
    let_go_on(copies)
    await_line(name, copies)
    let_go_on(copies)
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


def measure(names: Sequence[str], given: argparse.Namespace) -> Iterator[dict[str, str | float]]:
    preloads = [str(given.library.resolve()), ""]
    slow: dict[str, tuple[float, float]] = {}
    # In a virtual machine, the side that goes first pays more for its page faults.
    for order in (1, -1):
        for name, sides in run_jobs(names, given, preloads[::order]):
            preloaded, on_cpu = sides[::order]
            if not agree(name, on_cpu + preloaded):
                sys.exit(f"{name} is WRONG")
            alone, ours = (max(run.seconds for run in side) for side in (on_cpu, preloaded))
            if name in slow:
                alone, ours = map(min, slow[name], (alone, ours))
            elif ours > SLOWEST_ALLOWED * alone:
                slow[name] = alone, ours
                continue
            yield {
                "job": name,
                "size": JOBS[name].size_text.format(*sizes_of(name, given.divisor)),
                "alone": alone,
                "ours": ours,
                "gain": alone / ours,
                "offloaded": preloaded[0].offloaded,
                "calls": preloaded[0].calls,
            }
        names = list(slow)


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
    add("--ahead", type=positive, default=1, help="makes that many jobs' data at once; 8 GiB each")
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
    groups = (given.jobs[i : i + given.ahead] for i in range(0, len(given.jobs), given.ahead))
    for result in chain.from_iterable(measure(names, given) for names in groups):
        print(ROW.format(**result), flush=True)
        if given.record:
            with given.record.open("a") as record:
                print(json.dumps(result), file=record)


if __name__ == "__main__":
    main()
