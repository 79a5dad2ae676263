"""Unchanged programs on a real GPU."""

import shutil
import subprocess
import unittest

from harness import (
    BUILD,
    CLIENTS,
    EXITS_DURING_A_CALL,
    ProcessTest,
    counts,
    machine_has_gpu,
    python_with,
    scenario,
)
from test_lifecycle import MAIN_ENDS_FIRST

FORCED = {"TILEBLAS_DEVICES": "0", "TILEBLAS_OFFLOAD": "always", "TILEBLAS_TILE": "16"}
ALWAYS = {"TILEBLAS_OFFLOAD": "always"}
TORCH = python_with("import importlib.util as util; assert util.find_spec('torch')")
CUDA_PROGRAM = CLIENTS / "cuda_program"


def setUpModule():
    if not machine_has_gpu() or not CUDA_PROGRAM.exists():
        raise unittest.SkipTest("this machine has no GPU, or no CUDA toolkit")


class Gpu(ProcessTest):
    def test_a_product_larger_than_the_cap(self):
        run = self.launch([CLIENTS / "square_dgemm", 5000, 2], ALWAYS, TILEBLAS_MEMORY="128M")
        self.assertEqual((run.counts(), run.stderr), ({"offloaded": 2}, ""))
        self.assertLessEqual(run.report["devices"][0]["peak_bytes"], 128 << 20)
        self.assertGreater(run.report["devices"][0]["evictions"], 0)

    def test_auto_starts_the_gpu_once_the_calls_have_repaid_it(self):
        counted = self.launch([CLIENTS / "square_dgemm", 2048, 40]).counts()
        self.assertEqual(set(counted), {"startup", "offloaded"})

    def test_auto_measures_the_host_before_it_emulates_under_a_cap(self):
        command = [CLIENTS / "square_dgemm", 16384]
        run = self.launch(command, TILEBLAS_LOG="info", TILEBLAS_MEMORY="10G")
        self.assertEqual(run.counts(), {"offloaded": 1})
        self.assertRegex(run.stderr, r"the host uploads \d+ MB/s")

    def test_a_call_after_cuda_has_shut_down_goes_to_the_cpu(self):
        run = self.launch(scenario("calls_from_an_exit_handler"), FORCED)
        self.assertEqual((run.counts(), run.stderr), ({"offloaded": 1, "exiting": 1}, ""))

    def test_a_forked_child_goes_to_the_cpu(self):
        run = self.launch(scenario("forks"), FORCED)
        self.assertCountEqual(map(counts, run.reports), [{"no_device": 1}, {"offloaded": 2}])
        self.assert_one_line(run.stderr, "forked")

    def test_signals_go_to_the_programs_threads(self):
        self.assertEqual(
            self.launch(scenario("waits_for_a_signal"), FORCED).counts(), {"offloaded": 1}
        )

    def test_forks_and_exits_during_another_threads_call(self):
        for name in ("forks_during_a_call", *EXITS_DURING_A_CALL):
            with self.subTest(name):
                self.launch(scenario(name), FORCED)

    def test_the_process_ends_with_its_own_last_thread_though_cudas_never_do(self):
        run = self.launch([self.program(MAIN_ENDS_FIRST)], FORCED)
        self.assertEqual((run.stdout, run.counts()), ("finished\n", {"offloaded": 1}))

    def test_logical_devices_copy_from_each_other(self):
        run = self.launch(scenario("one_call"), FORCED, TILEBLAS_DEVICES="0,0,0,0")
        self.assertGreater(sum(device["bytes_peer"] for device in run.report["devices"]), 0)

    def test_a_program_that_uses_cuda_itself(self):
        for name, tile in [("keeps_its_last_error", 16), ("resets", 16), ("releases", 512)]:
            with self.subTest(name):
                run = self.launch([CUDA_PROGRAM, name], FORCED, preload=None, TILEBLAS_TILE=tile)
                self.assertEqual((set(run.counts()), run.stderr), ({"offloaded"}, ""))

    def test_arrays_that_the_program_pinned_in_whole_or_in_part(self):
        command = [CUDA_PROGRAM, "pins_its_arrays"]
        run = self.launch(command, ALWAYS, preload=None, TILEBLAS_THREADS=2)
        self.assertEqual((run.counts(), run.stderr), ({"offloaded": 6}, ""))

    def test_a_matrix_that_the_program_fills_through_cuda_is_never_stale(self):
        command = [CUDA_PROGRAM, "fills_its_matrix"]
        run = self.launch(command, ALWAYS, preload=None, TILEBLAS_KEEP="always")
        self.assertEqual(run.counts("dgemv"), {"offloaded": 4})
        self.assertEqual(run.report["devices"][0]["bytes_reused"], 0)

    def test_a_sticky_error_in_mid_call_costs_no_result(self):
        run = self.launch([CUDA_PROGRAM, "faults"], FORCED, preload=None)
        self.assert_one_line(run.stderr, "GPU 0", "illegal memory access")
        self.assertIn("no_device", run.counts())

    def test_a_sticky_error_in_mid_factorisation_costs_no_result(self):
        run = self.launch([CUDA_PROGRAM, "faults_in_a_solve"], FORCED, preload=None)
        self.assert_one_line(run.stderr, "GPU 0", "illegal memory access")
        self.assertLessEqual({"offloaded", "no_device"}, set(run.counts("dgesv")))

    def test_a_system_larger_than_the_cap(self):
        run = self.launch([CLIENTS / "square_dgesv", 6000], ALWAYS, TILEBLAS_MEMORY="128M")
        self.assertEqual((run.counts("dgesv"), run.stderr), ({"offloaded": 1}, ""))
        self.assertLessEqual(run.report["devices"][0]["peak_bytes"], 128 << 20)

    @unittest.skipUnless(TORCH, "PyTorch is not installed")
    def test_pytorch_before_and_after_an_offload(self):
        source = """
import sys, torch
a = torch.randint(-9, 9, (1500, 1500)).double()
products = {"cpu": lambda: a @ a, "gpu": lambda: (a.cuda() @ a.cuda()).cpu()}
first, *others = (products[word]() for word in sys.argv[1:])
assert all(torch.equal(first, other) for other in others)
print(*{line.split()[-1] for line in open("/proc/self/maps") if "libcublas.so" in line})
"""
        for order in (["gpu", "cpu", "gpu"], ["cpu", "gpu", "cpu"]):
            run = self.launch([TORCH, "-c", source, *order], ALWAYS)
            self.assertEqual(run.counts(), {"offloaded": order.count("cpu")})
            self.assertRegex(run.stdout, r"^\S*site-packages\S*\n$")

    @unittest.skipUnless(TORCH, "PyTorch is not installed")
    def test_pytorch_imported_after_an_offload_keeps_its_cublas(self):
        source = """
import numpy
a = numpy.ones((500, 500))
assert (a @ (a + 1) == 1000).all()
import torch
assert (torch.ones(9, 9).cuda() @ torch.ones(9, 9).cuda() == 9).all()
print(*{line.split()[-1] for line in open("/proc/self/maps") if "libcublas.so" in line})
"""
        run = self.launch([TORCH, "-c", source], ALWAYS)
        self.assertEqual(run.counts(), {"offloaded": 1})
        self.assertRegex(run.stdout, r"^\S*site-packages\S*\n$")

    def test_a_limit_on_address_space(self):
        for gib, route in [(8, "no_memory"), (24, "offloaded")]:
            script = f'ulimit -v {gib << 20}; exec "$0" 3000'
            run = self.launch(["bash", "-c", script, CLIENTS / "square_dgemm"], ALWAYS)
            self.assertEqual(run.counts(), {route: 1}, run.stderr)

    def test_a_card_with_one_gib_left(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([CUDA_PROGRAM, "hoards"], **pipes) as hoarder:
            self.assertEqual(hoarder.stdout.readline(), b"holding\n")
            run = self.launch([CLIENTS / "square_dgemm", 6000], ALWAYS)
        self.assertEqual(run.counts(), {"offloaded": 1})

    def test_thirty_two_ranks_at_once(self):
        script = """for rank in $(seq 0 31); do MPI_LOCALRANKID=$rank "$0" 2048 & done
                    for rank in $(seq 0 31); do wait -n; done"""
        command = ["bash", "-c", script, CLIENTS / "square_dgemm"]
        run = self.launch(command, ALWAYS, MPI_LOCALNRANKS=32, OMP_NUM_THREADS=1)
        self.assertEqual((run.stdout.count("right"), len(run.reports)), (32, 32))
        self.assertEqual([counts(report) for report in run.reports], [{"offloaded": 1}] * 32)

    @unittest.skipUnless(shutil.which("compute-sanitizer"), "compute-sanitizer is not installed")
    def test_compute_sanitizer_finds_nothing(self):
        sanitizer = ["compute-sanitizer", "--error-exitcode=1"]
        command = [*sanitizer, CLIENTS / "scenarios_linked", "one_call"]
        run = self.launch(
            command, FORCED, preload=None, TILEBLAS_MEMORY="24K", TILEBLAS_DEVICES="0,0"
        )
        self.assertIn("ERROR SUMMARY: 0 errors", run.stdout)
        self.assertEqual(run.counts(), {"offloaded": 1})

    @unittest.skipUnless(shutil.which("compute-sanitizer"), "compute-sanitizer is not installed")
    def test_compute_sanitizer_finds_nothing_in_our_own_kernels(self):
        sanitizer = ["compute-sanitizer", "--error-exitcode=1"]
        for program, tests in [
            ("accuracy", "*/1.AGpuGives*:*/2.AGpuGives*"),
            ("suite", "*OfLowerRank*/d:*OfLowerRank*/c"),
            ("suite", "*/1.LuOfAnyShape*:*/2.ANanInATriangle*"),
            ("suite", "*/1.EveryTrsmOnOneLargeTile*:*/2.EveryTrsmOnOneLargeTile*"),
        ]:
            command = [*sanitizer, BUILD / "bin" / program, f"--gtest_filter={tests}"]
            run = self.launch(command, FORCED, preload=None)
            self.assertIn("ERROR SUMMARY: 0 errors", run.stdout)
            self.assertIn("[  PASSED  ] 2 tests", run.stdout)
