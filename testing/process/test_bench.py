"""The sweep's command line, and that it notices a wrong result."""

import json
import os
import pty
import re
import shutil
import subprocess
import sys
import tempfile
import unittest

from harness import (
    BENCH,
    BUILD,
    CLIENTS,
    COMMAND,
    FORCED,
    LIBRARY,
    SOLVERS,
    SOURCE,
    ProcessTest,
    needs,
    plotter,
    python_with,
)

PLOTTER = plotter()
SCIPY = python_with("import scipy.linalg")


def setUpModule():
    if not BENCH.exists():
        raise unittest.SkipTest("tileblas-bench was not built")


class Bench(ProcessTest):
    def bench(self, *flags, **more):
        command = [BENCH, "--peers=tileblas,openblas", "--ceiling=0", *flags]
        return self.launch(command, FORCED, preload=None, **more)

    def test_ends_on_a_row_for_each_case(self):
        run = self.bench("--sizes=40", "--shapes", "10x50x30", "--precisions=s,z", "--trans=nc")
        for case in ("sgemm_NC/40x40x40", "sgemm_NC/10x50x30", "zgemm_NC/10x50x30"):
            self.assertRegex(run.stdout, rf"\| {case} +(\| +\d+\.\d+ ){{5}}\|")
        self.assertEqual(run.counts("zgemm"), {"offloaded": 2 * (1 + 3)})

    def test_covers_every_routine(self):
        flags = ("--routines=all", "--precisions=d,c", "--trans=NN,TC", "--side=r", "--uplo=L")
        run = self.bench("--shapes=30x40x20", "--beta=0.5", "--repetitions=1", *flags)
        self.assertEqual(len(run.report["routines"]), 7 + 10)
        for case in ("dtrsm_RLTN/30x40x40", "cherk_LC/40x40x20", "dgemmt_LTC/40x40x20"):
            self.assertRegex(run.stdout, rf"\| {case} +\| +\d")

    def test_covers_lapack_apart_from_the_condition_estimates(self):
        run = self.bench("--routines=lapack", "--precisions=d,c", "--sizes=40", "--repetitions=1")
        self.assertIn("Every result was checked and is right", run.stdout)
        for name in (p + r for p in "dc" for r in SOLVERS.split() if not r.endswith("con")):
            self.assertRegex(run.stdout, rf"\| {name}(_U)?/40x40x40 +\| +\d")
            self.assertEqual(set(run.counts(name)), {"offloaded"})

    def test_the_native_peer_alone_does_not_emulate(self):
        flags = ("--sizes=32", "--peers=native,tileblas", "--repetitions=1")
        run = self.bench(*flags, TILEBLAS_MATH="forced", TILEBLAS_DEVICES="host")
        self.assertEqual(run.counts(), {"offloaded": 4})
        self.assertEqual(run.report["devices"][0]["emulated_flops"], 2 * 2 * 32**3)

    def test_covers_the_eigenproblem_and_qr(self):
        run = self.bench("--routines=syevd,geqrf", "--precisions=d,c", "--shapes=40x30x1")
        self.assertIn("Every result was checked and is right", run.stdout)
        for case in ("dsyevd/40x40x40", "cheevd/40x40x40", "dgeqrf/40x30x30"):
            self.assertRegex(run.stdout, rf"\| {case} +\| +\d")
            self.assertEqual(set(run.counts(case.split("/")[0])), {"offloaded"})

    def jobs(self, *flags, library=LIBRARY, **more):
        command = [SCIPY, "-B", SOURCE / "bench/numpy_jobs.py", library, "--divisor=250", *flags]
        return self.launch(command, FORCED, preload=None, **more)

    @needs(SCIPY, "scipy")
    def test_whole_jobs_run_alone_and_preloaded(self):
        names = ["numpy.svd", "scipy.cho_factor", "numpy.subspace", "small.eigh"]
        run = self.jobs("--processes=2", "--jobs", *names)
        rows = re.findall(r"(?m)^\| `([\w.]+)` \|.* (\d+) of \d+ \|$", run.stdout)
        self.assertEqual([name for name, offloaded in rows if int(offloaded) > 0], names)

    @needs(SCIPY, "scipy")
    def test_a_whole_job_with_a_wrong_result_is_named(self):
        # This stands in for the library, and writes nothing of a product.
        source = "void cblas_dgemm() {} void cblas_dgemm64_() {} void scipy_cblas_dgemm64_() {}"
        with tempfile.NamedTemporaryFile(suffix=".so") as file:  # LD_PRELOAD takes no spaces.
            idle = self.library(file.name, source)
            run = self.jobs("--jobs", "numpy.matmul", library=idle, status=1)
        self.assertIn("numpy.matmul is WRONG", run.stderr)

    def test_operands_may_be_new_or_a_mapped_file(self):
        flags = ("--sizes=40", "--routines=gemm,symm", "--storage=new-c,mapped-a")
        run = self.bench(*flags, TMPDIR=self.folder)
        for case in ("dgemm_NN_new-c", "dgemm_NN_mapped-a", "dsymm_LU_mapped-a"):
            self.assertRegex(run.stdout, rf"\| {case}/40x40x40 +\| +\d")
        self.assertEqual(list(self.folder.glob("tileblas-bench-*")), [])
        self.assertIn("cannot create", self.bench(*flags, status=1, TMPDIR="/proc").stdout)
        refusal = self.bench(*flags, "--beta=1", status=2).stderr
        self.assert_one_line(refusal, "new-c", "reads C")

    def test_a_wrong_result_fails_the_run(self):
        broken = {"TILEBLAS_OFFLOAD": "never", "TILEBLAS_CPU_BLAS": CLIENTS / "libmarked_blas32.so"}
        self.assertIn(
            "WRONG RESULT", self.bench("--routines=symm", "--sizes=40", status=1, **broken).stdout
        )

    @needs(PLOTTER, "matplotlib")
    def test_its_json_becomes_a_plot(self):
        self.bench("--sizes=16, 32,\r", "--routines=GEMM,trsm", "--json", "my run.json")
        runs = json.loads((self.folder / "my run.json").read_text())["benchmarks"]
        self.assertEqual(sum(run["run_type"] == "iteration" for run in runs), 2 * 2 * 2 * 3)
        plot = [PLOTTER, SOURCE / "scripts/plot.py"]
        self.launch([*plot, "my run.json", "-o", "plot.svg"], preload=None)
        for label in ("dtrsm LUNN", "OpenBLAS", "TFLOP/s"):
            self.assertIn(label, (self.folder / "plot.svg").read_text())
        (self.folder / "jobs").write_text('{"job": "numpy.inv", "gain": 4.5}')
        self.launch([*plot, "my run.json", "--jobs=jobs", "-o", "both.svg"], preload=None)
        self.assertIn("numpy.inv", (self.folder / "both.svg").read_text())
        self.assert_one_line(self.launch([*plot, "plot.svg"], status=1).stderr, "not the JSON")

    def figures(self, *steps, **more):
        """Runs the script on a copy of the pages."""
        if not (self.folder / "docs").exists():
            shutil.copytree(SOURCE / "docs", self.folder / "docs")
            shutil.copy(SOURCE / "README.md", self.folder)
        script = [sys.executable, SOURCE / "scripts/figures.py", f"--build={BUILD}"]
        return self.launch(
            [*script, "--results=.", "--pages=.", *steps], FORCED, preload=None, **more
        )

    @needs(COMMAND.exists(), "libcli11-dev and nlohmann-json3-dev")
    def test_the_tables_of_one_run_replace_those_of_the_page(self):
        self.figures("dgemm", "products", "solvers", "first", "--divisor=1024")
        self.assert_one_line(self.figures("write", status=1).stderr, "small.json")
        self.figures("small", "--divisor=512")
        self.assert_one_line(self.figures("write", status=1).stderr, "not of one run")
        self.figures("small", "write", "--divisor=1024")
        text = (self.folder / "docs/performance.md").read_text()
        self.assertRegex(text, r"\n\| DTRSM, n = 32 \| \d+\.\d+ \|")
        for kept in ("divided by 1024", "## Several GPUs, simulated"):
            self.assertIn(kept, text)
        self.assertNotIn("| DGEMM, n = 4096 |", text)
        self.assertLessEqual(text.count("\n"), 180)

    def test_the_latest_time_of_each_job_replaces_those_of_the_pages(self):
        for run, gains in [("jobs", [1, 2]), ("jobs-4-cores", [3]), ("jobs-4-processes", [])]:
            job = {"job": "numpy.svd", "size": "7", "alone": 4, "ours": 5}
            lines = "".join(json.dumps(job | {"gain": gain}) + "\n" for gain in gains)
            (self.folder / f"{run}.jsonl").write_text(lines)
            (self.folder / f"{run}.json").write_text('{"machine": "A card.\\n", "table": ""}')
        self.figures("write-jobs")
        row = "--- |\n| `numpy.svd` | 7 | 4.00 | 5.00 | 2.00 |"
        self.assertIn(f"{row} 3.00 | - |\n<!-- end", (self.folder / "docs/jobs.md").read_text())
        self.assertIn(f"{row}\n<!-- end", (self.folder / "README.md").read_text())

    def test_shows_progress_on_a_terminal_only(self):
        self.assertNotIn("[1/", self.bench("--sizes=8").stderr)
        screen, terminal = pty.openpty()
        command = [BENCH, "--sizes=8", "--peers=tileblas,openblas", "--ceiling=0"]
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
        self.assertIn(b"[2/2] dgemm_NN/8x8x8/openblas", os.read(screen, 1 << 16))
        os.close(screen)
        os.close(terminal)

    def test_a_size_beyond_the_machine_is_skipped(self):
        self.assertIn("do not fit", self.bench("--sizes=2000000000,8").stderr)
        self.assertEqual(self.bench("--sizes=2000000000").stdout, "Nothing was run.\n")

    def test_bad_flags_are_named(self):
        for flag, culprit in [
            ("--sizes=12,ten", "'ten'"),
            ("--sizes=0", "'0'"),
            ("--shapes=1x2", "MxNxK"),
            ("--precisions=q", "'q'"),
            ("--trans=N", "'N'"),
            ("--peers=mkl", "'mkl'"),
            ("--routines=dgemm", "'dgemm'"),
            ("--routines=herk", "--precisions"),
            ("--storage=tape", "'tape'"),
            ("--side=up", "L or R"),
            ("--colour", "'--colour'"),
        ]:
            self.assert_one_line(self.bench(flag, status=2).stderr, culprit)
