"""Runs client programs under the built library, each with a clean environment."""

import ctypes
import json
import os
import platform
import subprocess
import sys
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["BUILD_FOLDER"])
LIBRARY = BUILD / "lib" / "libtileblas.so"
COMMAND = BUILD / "bin" / "tileblas"
BENCH = BUILD / "bin" / "tileblas-bench"
CLIENTS = BUILD / "clients"
SYSTEM_LIBRARIES = Path("/usr/lib") / f"{platform.machine()}-linux-gnu"

# Sends every call through many tiles, with no GPU.
FORCED = {"TILEBLAS_DEVICES": "host,host", "TILEBLAS_OFFLOAD": "always", "TILEBLAS_TILE": "16"}

SOLVERS = "getrf getrs gesv getri potrf potrs posv potri trtrs trtri lauum gecon pocon"

# The routines that run as whole tasks, by their real names.
WHOLE = "syev syevd syevr syevx sygv sygvd sygvx gesdd gesvd geqrf orgqr ormqr gels gelsd"
INDEFINITE = "sytrf sysv sytrs sycon"
GENERAL_EIGEN = "geev geevx"

# The scenarios that end the process while another thread is in a call.
EXITS_DURING_A_CALL = ("exits_during_a_call", "joins_a_caller_at_exit", "exits_on_ctrl_c")


def in_precision(precision, routines):
    """The full names of some routines. Complex SY and OR become HE and UN.

    The indefinite solvers have complex symmetric forms, and keep their names.
    """
    twins = {"sy": "he", "or": "un"} if precision in "cz" else {}
    names = routines.split()
    starts = (
        name[:2] if name in INDEFINITE.split() else twins.get(name[:2], name[:2]) for name in names
    )
    return {precision + start + name[2:] for start, name in zip(starts, names)}


def machine_has_gpu():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


def needs(is_installed, what):
    """Skips a test where something is missing, except in CI, which installs everything."""
    is_required = os.environ.get("REQUIRE_ALL_PROGRAMS") == "1"
    return unittest.skipUnless(is_installed or is_required, f"not installed: {what}")


def python_with(source):
    """The first interpreter in which `source` runs."""
    for candidate in (SOURCE / ".venv/bin/python", sys.executable, "/usr/bin/python3"):
        if Path(candidate).exists():
            probe = subprocess.run([candidate, "-c", source], capture_output=True, check=False)
            if probe.returncode == 0:
                return candidate
    return None


def plotter():
    return python_with("import matplotlib; assert matplotlib.__version_info__ >= (3, 6)")


def scenario(name):
    return [CLIENTS / "scenarios", name]


def python(source):
    return [sys.executable, "-c", source]


@dataclass
class Run:
    stdout: str
    stderr: str
    reports: list

    @property
    def report(self):
        (only,) = self.reports
        return only

    def counts(self, routine="dgemm"):
        """The calls to a routine, by route."""
        return counts(self.report, routine)


def counts(report, routine="dgemm"):
    entry = report["routines"][routine]
    routes = {"offloaded": entry["offloaded"], **entry["declined"]}
    assert sum(routes.values()) == entry["calls"]
    return {route: count for route, count in routes.items() if count}


class ProcessTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="tileblas test ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def launch(self, command, settings=None, *, preload=LIBRARY, status=0, stdin="", **more):
        """Requires the exit status, and returns the output and the reports."""
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("TILEBLAS_")}
        environment = {
            **inherited,
            "LD_PRELOAD": str(preload or ""),
            "OPENBLAS_NUM_THREADS": "1",
            "TILEBLAS_REPORT": "report-%p.json",
            **(settings or {}),
            **more,
        }
        done = subprocess.run(
            [str(word) for word in command],
            env={name: str(value) for name, value in environment.items()},
            cwd=self.folder,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=280,
            check=False,
        )
        if status is not None:
            self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        reports = []
        for file in self.folder.glob("report-*.json"):
            reports.append(json.loads(file.read_text()))
            file.unlink()
        return Run(done.stdout, done.stderr, reports)

    def build(self, name, source, *flags):
        """Compiles C source into the test's folder."""
        command = [
            "cc",
            "-std=gnu11",
            "-D_GNU_SOURCE",
            "-w",
            "-O2",
            "-I",
            SOURCE,
            "-x",
            "c",
            "-",
            "-x",
            "none",
        ]
        self.launch(
            [*command, "-o", name, "-Wl,--no-as-needed", *flags], preload=None, stdin=source
        )
        return self.folder / name

    def library(self, name, source, *flags):
        return self.build(name, source, "-shared", "-fPIC", *flags)

    def program(self, source, *flags):
        """With the usual headers, `require`, `multiply`, and OpenBLAS."""
        headers = """cblas.h dlfcn.h errno.h fcntl.h fenv.h link.h malloc.h pthread.h signal.h
            stdio.h stdlib.h string.h sys/resource.h sys/wait.h unistd.h
            testing/clients/checked_product.h"""
        includes = "".join(f"#include <{header}>\n" for header in headers.split())
        libraries = [CLIENTS / "libchecked_product.a", "-lopenblas", "-pthread", "-ldl", "-lm"]
        return self.build("program", includes + source, "-rdynamic", *flags, *libraries)

    def assert_one_line(self, text, *words):
        self.assertEqual(len(text.splitlines()), 1, text)
        for word in words:
            self.assertIn(word, text)
