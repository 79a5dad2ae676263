"""The library's files, settings, log and report, as a user meets them."""

import platform
import re
import subprocess
import unittest

from harness import (
    BUILD,
    CLIENTS,
    FORCED,
    GENERAL_EIGEN,
    INDEFINITE,
    LIBRARY,
    SOLVERS,
    WHOLE,
    ProcessTest,
    in_precision,
    python,
    scenario,
)
from test_release import exported_by, released_symbols

OF_R = {"dqrdc2_", "dqrls_", "dqrqy_", "dqrqty_"}


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def fortran_names(routines):
    spellings = ["{}_", "{}_64_", "{}_64", "scipy_{}_", "scipy_{}_64_"]
    return {s.format(name) for name in routines for s in spellings}


def blas_symbols():
    released = released_symbols()
    routines = [name[:-1] for name in released if re.fullmatch(r"[sdcz][a-z2]+_", name)]
    three_m = ["cgemm3m", "zgemm3m"]
    spellings = ["cblas_{}", "cblas_{}64_", "cblas_{}_64", "scipy_cblas_{}", "scipy_cblas_{}64_"]
    added = three_m + [name for p in "sdcz" for name in in_precision(p, "copy gemv symv trsv")]
    cblas = {s.format(r) for s in spellings for r in added + [f"{p}gemm_batch" for p in "sdcz"]}
    return released | fortran_names(routines + added) | cblas | {"tileblas_hold", "tileblas_unhold"}


class Files(ProcessTest):
    def test_exports_the_blas_lapack_and_its_own_api_and_nothing_else(self):
        lapack = fortran_names(
            n
            for p in "sdcz"
            for n in in_precision(p, f"{SOLVERS} {WHOLE} {INDEFINITE} {GENERAL_EIGEN}")
        )
        self.assertEqual(exported_by(LIBRARY), blas_symbols() | lapack | OF_R | {"__gmon_start__"})

    def test_the_whole_blas_exports_no_lapack(self):
        self.assertEqual(exported_by(BUILD / "lib/tileblas/libblas.so.3"), blas_symbols())

    @unittest.skipUnless(platform.machine() == "x86_64", "MKL is only for x86-64")
    def test_every_routine_has_mkls_names_in_a_library_apart(self):
        names = {n[:-1] for n in exported_by(LIBRARY) - OF_R if re.fullmatch(r"[sdcz][a-z23]+_", n)}
        found = exported_by(BUILD / "lib/tileblas/libtileblas-mkl-names.so")
        self.assertEqual(found, names | {name.upper() for name in names})

    def test_needs_only_the_c_runtime(self):
        needed = re.findall(r"\(NEEDED\).*\[(.*)\]", output_of("readelf", "-d", LIBRARY))
        self.assertIn("libc.so.6", needed)
        for name in needed:
            self.assertRegex(name, r"^(libc|libm|libdl|libpthread|ld-linux[\w-]*)\.so")

    def test_no_run_path_leads_to_the_driver_stubs(self):
        for file in (BUILD / "lib").rglob("libtileblas*.so"):
            self.assertNotIn("stubs", output_of("readelf", "-d", file))

    def test_headers_coexist_with_the_system_cblas(self):
        headers = ["tileblas/cblas.h", "cblas.h", "tileblas/tileblas.h"]
        for language in ("c", "c++"):
            for order in (headers, headers[::-1]):
                source = self.folder / "source"
                includes = "".join(f"#include <{header}>\n" for header in order)
                source.write_text(
                    includes + "int main(void) { return !cblas_dgemm + !cblas_zgemmtr; }"
                )
                compiler = ["cc", "-fsyntax-only", "-x", language, "-I", BUILD / "include"]
                self.launch([*compiler, source], preload=None)


class Settings(ProcessTest):
    def test_the_report_counts_calls_and_traffic(self):
        report = self.launch(scenario("one_call"), FORCED, TILEBLAS_DEVICES="host").report
        self.assertEqual(report["version"], 1)
        self.assertEqual(list(report["routines"]), ["dgemm"])
        self.assertEqual(report["routines"]["dgemm"]["flops"], 2 * 70**3)
        self.assertGreater(report["routines"]["dgemm"]["seconds"], 0)
        matrix, tiles = 70 * 70 * 8, 5 * 5
        expected = {
            "name": "host",
            "tasks": tiles,
            "bytes_up": 2 * matrix,
            "bytes_down": matrix,
            "bytes_peer": 0,
            "bytes_reused": 0,
            "hits": 2 * 5**3 - 2 * tiles,
            "misses": 2 * tiles,
            "evictions": 0,
            "peak_bytes": 3 * tiles * 16 * 16 * 8,
        }
        expected |= {"emulated_flops": 0, "refused_flops": 0}
        self.assertEqual(report["devices"], [expected])

    def test_the_memory_cap_holds(self):
        run = self.launch(scenario("one_call"), FORCED, TILEBLAS_MEMORY="20k")
        self.assertEqual(run.counts(), {"offloaded": 1})
        for device in run.report["devices"]:
            self.assertLessEqual(device["peak_bytes"], 20 * 1024)
            self.assertGreater(device["evictions"], 0)

    def test_each_way_of_staying_on_the_cpu_gives_its_reason(self):
        for name, value, reason in [
            ("TILEBLAS_OFFLOAD", "never", "disabled"),
            ("TILEBLAS_OFFLOAD", "auto", "small"),
            ("TILEBLAS_OFFLOAD", "71", "small"),
            ("TILEBLAS_DEVICES", "none", "no_device"),
            ("TILEBLAS_MEMORY", "1K", "no_memory"),
        ]:
            run = self.launch(scenario("one_call"), {**FORCED, name: value})
            self.assertEqual(run.counts(), {reason: 1})

    def test_lapack_can_be_turned_off_by_itself(self):
        for value, route in [("on", "offloaded"), ("off", "disabled")]:
            run = self.launch([CLIENTS / "square_dgesv", 70], FORCED, TILEBLAS_LAPACK=value)
            self.assertEqual((run.counts("dgesv"), run.stderr), ({route: 1}, ""))
        run = self.launch(scenario("one_call"), FORCED, TILEBLAS_LAPACK="off")
        self.assertEqual(run.counts(), {"offloaded": 1})

    def test_a_condition_estimate_needs_room_for_its_whole_factor(self):
        # The factor takes 312 KiB.
        source = """
from ctypes import CDLL, RTLD_GLOBAL, byref, c_double, c_int
CDLL("libopenblas.so.0", RTLD_GLOBAL)
n, lapack, info, rcond = 200, CDLL(None), c_int(-1), c_double()
a, size = (c_double * n**2)(), byref(c_int(n))
a[:: n + 1] = range(1, n + 1)
lapack.dgetrf_(size, size, a, size, (c_int * n)(), byref(info))
work = (c_double * (4 * n))(), (c_int * n)()
lapack.dgecon_(b"1", size, a, size, byref(c_double(n)), byref(rcond), *work, byref(info))
print(info.value, round(1 / rcond.value, 6))
"""
        for cap, route in [("1M", "offloaded"), ("200K", "no_memory")]:
            run = self.launch(python(source), FORCED, TILEBLAS_MEMORY=cap)
            self.assertEqual((run.stdout, run.stderr), ("0 200.0\n", ""))
            self.assertEqual(run.counts("dgetrf"), {"offloaded": 1})
            self.assertEqual(run.counts("dgecon"), {route: 1})

    def test_a_mistake_gets_one_line_and_the_right_result(self):
        for name, value in [
            ("TILEBLAS_TILE", "big"),
            ("TILEBLAS_MEMORI", "4G"),
            ("TILEBLAS_DEVICES", "host,99"),
            ("TILEBLAS_REPORT", "no/such/folder/report.json"),
            ("TILEBLAS_TRACE", "no/such/folder/trace.json"),
            ("TILEBLAS_MEMORY", "99999999999G"),
            ("TILEBLAS_CPU_BLAS", "libmissing.so"),
            ("TILEBLAS_CPU_BLAS", __file__),
            ("TILEBLAS_CPU_BLAS", "libm.so.6"),
            ("TILEBLAS_CPU_BLAS", LIBRARY),
        ]:
            with self.subTest(name=name, value=value):
                run = self.launch(scenario("one_call"), {**FORCED, name: value})
                self.assert_one_line(run.stderr, name)

    def test_a_report_or_trace_sent_to_a_redirected_stream_erases_nothing(self):
        script = 'exec >log 2>&1; echo before; "$0" one_call; echo after'
        for name, written in [
            ("TILEBLAS_REPORT", '"dgemm"'),
            ("TILEBLAS_TRACE", "file of its own"),
        ]:
            for path in ("/dev/stderr", "/dev/stdout", "log"):
                self.launch(["sh", "-c", script, CLIENTS / "scenarios"], FORCED | {name: path})
                log = (self.folder / "log").read_text()
                self.assertRegex(log, rf"(?s)\Abefore\n.*{written}.*\nafter\n\Z")

    def test_another_threads_calls_do_not_rewrite_the_report_as_the_process_ends(self):
        source = self.folder / "busy.c"
        source.write_text("""
            #include <cblas.h>
            #include <pthread.h>
            static _Atomic int calls;
            static void* loop(void* unused) {
              for (double x = 1, c;; ++calls) cblas_dsyrk(102, 121, 111, 1, 1, 1, &x, 1, 0, &c, 1);
            }
            int main(void) {
              pthread_create(&(pthread_t){0}, 0, loop, 0);
              while (calls == 0) {}
            }""")
        self.launch(["cc", source, "-lopenblas", "-pthread"], preload=None)
        # Any status will do: OpenBLAS itself may not survive a call while it is torn down.
        for _ in range(5):
            run = self.launch(["./a.out"], TILEBLAS_REPORT="/dev/stderr", status=None)
            self.assertEqual(run.stderr.count('"version"'), 1)

    def test_log_levels(self):
        def log(level, **more):
            run = self.launch(scenario("one_call"), FORCED, TILEBLAS_LOG=level, **more)
            self.assertEqual(run.stdout, "")
            return run.stderr

        self.assertEqual(log("warn"), "")
        self.assertEqual(log("off", TILEBLAS_TILE="big"), "")
        self.assertIn("opened host (host) with 3 staging threads", log("info", TILEBLAS_THREADS=6))
        self.assertNotIn("m=70", log("info"))
        self.assertRegex(log("calls"), r"dgemm NN m=70 n=70 k=70 route=devices .*ms=\d")
        self.assertIn("route=cpu reason=small", log("calls", TILEBLAS_OFFLOAD="auto"))

    def test_auto_offloads_a_large_product(self):
        run = self.launch([CLIENTS / "square_dgemm", 1100], TILEBLAS_DEVICES="host")
        self.assertEqual(run.counts(), {"offloaded": 1})
