#!/usr/bin/env python3
"""Measures the tables of docs/performance.md or docs/jobs.md, and writes them there.

It needs a GPU, 64 GiB of memory and the build of scripts/test.sh; the jobs, scipy and scikit-learn.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent


@dataclass
class Sweep:
    """One run of tileblas-bench. Its flags come after `--peers=tileblas --repetitions=2`."""

    flags: str
    note: str = ""
    launcher: str = ""


CAPPED = "`TILEBLAS_MEMORY=10G`", "env TILEBLAS_MEMORY=10G"
SOLVER = "--peers=tileblas,resident --ceiling=0 --repetitions=1"
RULES = "--peers=tileblas,always,never --ceiling=0 --repetitions=51"
RATE = {"tileblas": "TFLOP/s", "/sustained": "Times sustained cuBLAS"}

# Each table's headings, by the sweep's own, and its rows.
TABLES = {
    "dgemm": (
        RATE | {"native": "`native`", "xt-tuned": "Tuned cuBLASXt"},
        [
            Sweep("--sizes=2048,4096,8192 --peers=tileblas,native,xt-tuned,resident"),
            Sweep("--sizes=16384,32768 --peers=tileblas,native"),
            Sweep("--sizes=50000 --repetitions=1"),
            Sweep("--sizes=50000 --repetitions=1", *CAPPED),
        ],
    ),
    "products": (
        RATE,
        [
            Sweep("--sizes=32768 --precisions=s"),
            Sweep("--sizes=24576 --precisions=z"),
            Sweep("--sizes=32768 --routines=syrk,symm,trmm,trsm"),
            Sweep("--shapes=32768x32768x1024,4096x4096x262144,262144x2048x2048"),
            Sweep("--sizes=16384 --storage=new-c", "a new C on 4 KiB pages"),
            Sweep("--sizes=16384", "on two cores", "taskset --cpu-list 0,1"),
        ],
    ),
    "solvers": (
        {"tileblas": "TFLOP/s", "/resident": "Of resident cuSOLVER"},
        [
            Sweep(f"{SOLVER} --sizes=16384,32768 --routines=getrf,potrf --uplo=L"),
            Sweep(f"{SOLVER} --sizes=49152 --routines=getrf,potrf --uplo=L"),
            Sweep(f"{SOLVER} --sizes=49152 --routines=potrf --uplo=L --peers=tileblas", *CAPPED),
            Sweep(f"{SOLVER} --sizes=32768 --routines=getri"),
            Sweep(f"{SOLVER} --sizes=8192 --routines=syevd"),
            Sweep(f"{SOLVER} --sizes=16384,32768 --routines=geqrf"),
            Sweep(
                f"{SOLVER} --shapes=200000x4000x1 --routines=geqrf",
                "`TILEBLAS_MEMORY=4G`",
                "env TILEBLAS_MEMORY=4G",
            ),
        ],
    ),
    "first": (
        {"first, s": "First call, seconds", "first/warm": "Its share of the second's rate"},
        [
            Sweep(f"--ceiling=0 --repetitions=1 --sizes=4096,32768 --uplo=L --routines={routine}")
            for routine in ("getrf", "potrf")
        ],
    ),
    "small": (
        {"/always": "`auto`'s speed over `always`", "/never": "Over `never`"},
        [Sweep(f"{RULES} --sizes=256,512,1024 --shapes=1024x1024x32,1024x1024x64,4096x4096x32")],
    ),
}

# The runs of the whole jobs, each with a launcher and flags. The later ones halve every size.
JOB_RUNS = {
    "jobs": ("", "--divisor=1 --ahead=8"),
    "jobs-4-cores": ("taskset --cpu-list 0-3", "--divisor=2 --ahead=15"),
    "jobs-4-processes": ("", "--divisor=2 --processes=4 --ahead=6"),
}
README_JOBS = """numpy.matmul numpy.eigh numpy.svd numpy.lstsq numpy.solve sklearn.pca joblib.large
    scipy.eigsh scipy.lu_solve numpy.subspace scipy.gmres numpy.eig sklearn.neighbours
    small.products"""


def output_of(*command: str | Path) -> str:
    print(*command, file=sys.stderr)
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def as_markdown(table: list[list[str]]) -> str:
    heading, *rows = table
    return "".join(f"| {' | '.join(row)} |\n" for row in [heading, ["---"] * len(heading), *rows])


def rows_in(output: str) -> list[dict[str, str]]:
    lines = [line.split("|")[1:-1] for line in output.splitlines() if line.startswith("|")]
    heading, _, *rows = [[cell.strip() for cell in line] for line in lines]
    return [dict(zip(heading, row, strict=True)) for row in rows]


def label_of(row: dict[str, str], note: str) -> str:
    routine, shape = row["TFLOP/s"].split("/")
    sizes = shape.split("x")[: 2 if "geqrf" in routine else 3]
    size = f"n = {sizes[0]}" if len(set(sizes)) == 1 else " × ".join(sizes)
    stays = "on the CPU" if "tileblas on the CPU" in row["remarks"] else ""
    return ", ".join(filter(None, [routine.split("_")[0].upper(), size, note, stays]))


def divided(flags: str, divisor: int) -> str:
    return re.sub(r"\d{3,}", lambda size: str(max(1, int(size[0]) // divisor)), flags)


def measure(part: str, build: Path, results: Path, divisor: int) -> str:
    columns, sweeps = TABLES[part]
    table = [["Call", *columns.values()]]
    for number, sweep in enumerate(sweeps):
        flags = divided(f"--peers=tileblas --repetitions=2 {sweep.flags}", divisor).split()
        flags.append(f"--json={results}/{part}-{number}.json")
        output = output_of(*sweep.launcher.split(), build / "bin/tileblas-bench", *flags)
        for row in rows_in(output):
            table.append([label_of(row, sweep.note), *(row.get(name, "-") for name in columns)])
    return as_markdown(table)


def measure_jobs(run: str, build: Path, results: Path, names: list[str]) -> None:
    launcher, flags = JOB_RUNS[run]
    script = [sys.executable, str(SOURCE / "bench/numpy_jobs.py"), f"{build}/lib/libtileblas.so"]
    chosen = ["--jobs", *names] if names else []
    record = f"--record={results}/{run}.jsonl"
    subprocess.run([*launcher.split(), *script, *flags.split(), record, *chosen], check=True)


def machine(build: Path, divisor: int) -> str:
    """What two parts must share if they are to count as one run."""
    command = [str(build / "bin/tileblas"), "doctor", "--json"]
    found = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
    cards = ", ".join(gpu["name"] for gpu in found["gpus"]) or "no GPU"
    text = f"Measured on {cards} with {len(os.sched_getaffinity(0))} cores"
    text += f" and CUDA {found['toolkit']}." if found["gpus"] else "."
    return text + (f" Every size is divided by {divisor}.\n" if divisor > 1 else "\n")


def read(file: Path) -> str:
    try:
        return file.read_text()
    except OSError:
        sys.exit(f"cannot read {file}; measure that part first")


def tables_of(results: Path, names: list[str]) -> dict[str, str]:
    """The parts' tables, and as `run`, their machine."""
    parts = {name: json.loads(read(results / f"{name}.json")) for name in names}
    machines = {part["machine"] for part in parts.values()}
    if len(machines) > 1:
        sys.exit(f"the parts in {results} are not of one run; measure them all on one machine")
    return {name: part["table"] for name, part in parts.items()} | {"run": machines.pop()}


def job_tables(results: Path) -> dict[str, str]:
    """Where a job was timed several times, the last counts."""
    records = (map(json.loads, read(results / f"{run}.jsonl").splitlines()) for run in JOB_RUNS)
    jobs, *others = ({result["job"]: result for result in record} for record in records)
    heading = ["Job", "Size", "Seconds alone", "Under tileblas", "Times as fast"]
    rows = {
        name: [f"`{name}`", job["size"], *(f"{job[key]:.2f}" for key in ("alone", "ours", "gain"))]
        for name, job in sorted(jobs.items(), key=lambda item: -item[1]["gain"])
    }
    whole = [[*heading, "On 4 cores", "In 4 processes"]] + [
        [*row, *(f"{run[name]['gain']:.2f}" if name in run else "-" for run in others)]
        for name, row in rows.items()
    ]
    chosen = [heading] + [rows[name] for name in README_JOBS.split() if name in rows]
    run = tables_of(results, list(JOB_RUNS))["run"]
    return {"run": run, "jobs": as_markdown(whole), "some-jobs": as_markdown(chosen)}


def write(page: Path, blocks: dict[str, str]) -> None:
    block = re.compile(r"<!-- ([\w-]+) -->\n.*?<!-- end -->", re.DOTALL)
    page.write_text(
        block.sub(lambda old: f"<!-- {old[1]} -->\n{blocks[old[1]]}<!-- end -->", page.read_text())
    )


def main() -> None:
    usual = [*TABLES, "write"]
    steps = [*usual, *JOB_RUNS, "write-jobs"]
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("steps", nargs="*", help=f"of {', '.join(steps)} (default: up to write)")
    add("--build", type=Path, default=SOURCE / "build")
    add("--results", type=Path, default=SOURCE / "build/results")
    add("--pages", type=Path, default=SOURCE, help="the folder that has README.md and docs")
    add("--divisor", type=int, default=1, help="divides the calls' sizes, for a trial")
    add("--jobs", nargs="+", default=[], help="times only these, and keeps the others' results")
    given = parser.parse_args()
    if unknown := set(given.steps) - set(steps):
        parser.error(f"there is no step named {', '.join(sorted(unknown))}")

    given.results.mkdir(parents=True, exist_ok=True)
    for step in given.steps or usual:
        if step == "write":
            write(given.pages / "docs/performance.md", tables_of(given.results, list(TABLES)))
        elif step == "write-jobs":
            for page in ("docs/jobs.md", "README.md"):
                write(given.pages / page, job_tables(given.results))
        else:
            is_table = step in TABLES
            table = measure(step, given.build, given.results, given.divisor) if is_table else ""
            print(table, flush=True)
            part = {"machine": machine(given.build, given.divisor), "table": table}
            (given.results / f"{step}.json").write_text(json.dumps(part))
            if not is_table:
                measure_jobs(step, given.build, given.results, given.jobs)


if __name__ == "__main__":
    main()
