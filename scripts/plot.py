#!/usr/bin/env python3
"""Plots TFLOP/s against n from the JSON of `tileblas bench --json=FILE`, and whole jobs' gains."""

import argparse
import json
import re
import statistics
import sys
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# By routine, then peer, then size: the rate of each repetition.
Rates = dict[str, dict[str, dict[int, list[float]]]]

STYLES = {
    "resident": ("cuBLAS, data already on the card", "#555555", "o--"),
    "tileblas": ("tileblas", "#0072b2", "o-"),
    "kept": ("tileblas, largest input kept on the card", "#d55e00", "o--"),
    "native": ("tileblas, TILEBLAS_MATH=native", "#56b4e9", "o-"),
    "xt-tuned": ("cuBLASXt, best block size, pinning on", "#e69f00", "o-"),
    "xt": ("cuBLASXt, defaults", "#cc79a7", "s-"),
    "openblas": ("OpenBLAS", "#009e73", ".:"),
}


def read(files: list[Path]) -> tuple[Rates, set[str]]:
    """The square cases that ran without an error, and the cards that they ran on."""
    rates: Rates = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    cards = set()
    for file in files:
        try:
            results = json.loads(file.read_text())
            cards.add(results["context"]["gpu"])
            for run in results["benchmarks"]:
                square = re.match(r"(\w+)/(\d+)x\2x\2/([\w-]+)", run["name"])
                if square and run["run_type"] == "iteration" and "TFLOP/s" in run:
                    rates[square[1]][square[3]][int(square[2])].append(run["TFLOP/s"])
        except OSError as error:
            sys.exit(f"cannot read {file}: {error.strerror}")
        except (ValueError, KeyError, TypeError):
            sys.exit(f"{file} is not the JSON of tileblas bench")
    return rates, cards


def read_jobs(file: Path) -> dict[str, float]:
    """Each job's gain, the least first. Where a job was timed several times, the last counts."""
    try:
        gains = {
            job["job"]: float(job["gain"]) for job in map(json.loads, file.read_text().splitlines())
        }
    except OSError as error:
        sys.exit(f"cannot read {file}: {error.strerror}")
    except (ValueError, KeyError, TypeError):
        sys.exit(f"{file} is not a record of bench/numpy_jobs.py")
    return dict(sorted(gains.items(), key=lambda item: item[1]))


def draw_jobs(axes: "Axes", gains: dict[str, float]) -> None:
    bars = axes.barh(list(gains), [gain - 1 for gain in gains.values()], left=1, color="#0072b2")
    axes.bar_label(bars, [f"{gain:.1f}" for gain in gains.values()], padding=3, fontsize=8)
    axes.set_xscale("log")
    axes.set_xticks([1, 2, 5, 10, 20, 50], ["1", "2", "5", "10", "20", "50"])
    axes.minorticks_off()
    axes.set_xlim(left=0.7)
    axes.margins(y=0.01)
    axes.tick_params(axis="y", labelsize=8, length=0)
    axes.set(title="whole jobs, unchanged", xlabel="times as fast as on the CPU alone")
    axes.spines[["top", "right", "left"]].set_visible(False)


def draw(rates: Rates, gains: dict[str, float], title: str, output: Path) -> None:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        sys.exit("plotting needs matplotlib (Debian: python3-matplotlib)")

    panels = len(rates) + bool(gains)
    columns = min(panels, 3)
    rows = -(-panels // columns)
    figure = Figure(figsize=(3.5 + 4 * columns, 1.4 + max(3.2, 0.15 * len(gains)) * rows))
    if gains:
        draw_jobs(figure.add_subplot(rows, columns, panels), gains)
    lines = {}
    for place, (routine, peers) in enumerate(rates.items(), start=1):
        axes = figure.add_subplot(rows, columns, place)
        for peer in filter(peers.__contains__, STYLES):
            label, colour, style = STYLES[peer]
            sizes = sorted(peers[peer])
            medians = [statistics.median(peers[peer][n]) for n in sizes]
            (lines[label],) = axes.plot(sizes, medians, style, color=colour, clip_on=False)
        sizes = sorted({n for by_size in peers.values() for n in by_size})
        axes.set_xscale("log", base=2)
        axes.set_xticks(sizes, [str(n) for n in sizes])
        axes.minorticks_off()
        axes.set(title=routine.replace("_", " "), xlabel="n", ylabel="TFLOP/s")
        axes.set_ylim(bottom=0)
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(title)
    figure.legend(
        lines.values(), lines.keys(), loc="lower center", ncols=2, frameon=False, fontsize=9
    )
    figure.tight_layout(rect=(0, 0.55 / figure.get_figheight(), 1, 1))
    try:
        figure.savefig(output, dpi=110)
    except (OSError, ValueError) as error:
        sys.exit(f"cannot write {output}: {error}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", nargs="+", type=Path, help="one or more files of results")
    parser.add_argument("-o", "--output", type=Path, default="plot.png", help="PNG, SVG or PDF")
    parser.add_argument("-r", "--routine", default="", help="only this one, such as dgemm")
    parser.add_argument("-j", "--jobs", type=Path, help="the --record of bench/numpy_jobs.py")
    arguments = parser.parse_args()

    rates, cards = read(arguments.json)
    rates = {
        routine: peers
        for routine, peers in rates.items()
        if routine.startswith(arguments.routine) and set(peers) != {"resident"}
    }
    if not rates:
        sys.exit("there is no square case to plot")
    card = ", ".join(sorted(cards - {"none"})) or "No GPU"
    gains = read_jobs(arguments.jobs) if arguments.jobs else {}
    draw(rates, gains, f"{card}: from malloc memory, all copying included", arguments.output)


if __name__ == "__main__":
    main()
