"""The real CUDA back end, where the strict double fails in each of its calls, or lacks cuSOLVER."""

import shutil
from collections import Counter
from itertools import product

from harness import CLIENTS
from test_strict_cuda import FOLDER, StrictCuda, contexts

STICKY = (700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911)


class Faults(StrictCuda):
    def fail_in(self, function, call, error, **settings):
        failure = {"STRICT_CUDA_FAIL": function, "STRICT_CUDA_AT": call, "STRICT_CUDA_ERROR": error}
        return self.gpus("three_calls", **failure, **settings)

    def test_any_function_may_fail(self):
        at_start = """cuDeviceGet cuCtxCreate_v2 cudaGetDeviceProperties cudaMemGetInfo cublasCreate
            cudaStreamCreateWithPriority cublasSetStream cudaMalloc cudaMemsetAsync cudaHostAlloc
            cudaEventCreateWithFlags cublasSetMathMode cudaDeviceCanAccessPeer
            cuCtxEnablePeerAccess"""
        in_call = "cudaMemcpyAsync cudaEventRecord cudaEventQuery cublasKernel"
        cases = [(name, call) for name in at_start.split() for call in (1, 3)]
        cases += [(name, call) for name in in_call.split() for call in (1, 2, 3, 20, 60, 100)]
        for function, call in cases:
            for error in (2, 1, 700):
                if error == 700 and function.startswith(("cuDevice", "cuCtx")):
                    continue
                with self.subTest(function=function, call=call, error=error):
                    run = self.fail_in(function, call, error)
                    self.assertEqual(run.counts(), {"offloaded": 3})
                    self.assert_one_line(run.stderr, "GPU")

    def test_after_a_recoverable_error_the_next_call_uses_the_gpu(self):
        run = self.fail_in("cublasKernel", 3, 2, STRICT_CUDA_GPUS=1)
        self.assertEqual(run.counts(), {"failed": 1, "offloaded": 2})
        self.assert_one_line(run.stderr, "GPU 0", "cuBLAS kernel", "until the next call")

    def test_a_card_that_stays_full_is_given_a_rest(self):
        run = self.gpus(
            "many_threads", STRICT_CUDA_GPUS=1, STRICT_CUDA_MIB=0, STRICT_CUDA_VERBOSE=1
        )
        self.assertEqual((contexts(run), run.counts()), ([0, 0, 0], {"no_device": 8}))
        self.assert_one_line(run.stderr, "cudaMalloc", "16384 bytes wanted, 0 free")

    def test_after_a_sticky_error_the_gpu_is_dropped(self):
        for error in STICKY:
            run = self.fail_in("cublasKernel", 3, error, STRICT_CUDA_GPUS=1)
            self.assertEqual(run.counts(), {"failed": 1, "no_device": 2})
            self.assert_one_line(run.stderr, "GPU 0")

    def test_logical_devices_on_a_lost_card_give_one_warning(self):
        run = self.fail_in("cudaEventQuery", 50, 700, TILEBLAS_DEVICES="0,0,0,0")
        self.assertEqual(run.counts()["no_device"], 2)
        self.assert_one_line(run.stderr, "GPU 0")

    def test_an_unusable_driver_is_explained_wherever_it_shows(self):
        cures = {34: "stub", 35: "too old", 46: "busy", 802: "fabric", 803: "reboot", 804: "compat"}
        for error, cure in cures.items():
            for function in ("cuInit", "cudaGetDeviceCount", "cuCtxCreate_v2"):
                run = self.fail_in(function, 1, error, STRICT_CUDA_GPUS=1)
                self.assert_one_line(run.stderr, cure)

    def test_a_gpu_that_stops_answering_is_given_up(self):
        for gpus, kernel, routes in [
            (4, 0, {"offloaded": 3}),
            (4, 9, {"offloaded": 3}),
            (1, 110, {"offloaded": 1, "no_device": 2}),
        ]:
            hang = {"STRICT_CUDA_HANG": 0, "STRICT_CUDA_HANG_AT": kernel, "STRICT_CUDA_GPUS": gpus}
            run = self.gpus("three_calls", TILEBLAS_TIMEOUT=2, TILEBLAS_MEMORY="16K", **hang)
            self.assertEqual(run.counts(), routes)
            self.assert_one_line(run.stderr, "GPU 0", "TILEBLAS_TIMEOUT")

    def test_rings_that_stay_registered_are_not_unmapped(self):
        large_rings = {"TILEBLAS_THREADS": 8, "STRICT_CUDA_GPUS": 1}
        hang = {"STRICT_CUDA_HANG": 0, "STRICT_CUDA_HANG_AT": 9, "TILEBLAS_TIMEOUT": 2}
        run = self.gpus("three_calls", **large_rings, **hang)
        self.assertEqual(run.counts()["no_device"], 2)
        run = self.fail_in("cublasKernel", 3, 700, **large_rings)
        self.assertEqual(run.counts()["no_device"], 2)

    def test_a_card_too_old_for_the_build_is_dropped_once(self):
        run = self.gpus("three_calls", STRICT_CUDA_OLD=1, STRICT_CUDA_VERBOSE=1)
        self.assertEqual((contexts(run), run.counts()), ([0, 1, 2, 3], {"offloaded": 3}))
        self.assert_one_line(run.stderr, "GPU 1", "too old", "CUDA 12")

    def test_strict_stops_instead(self):
        run = self.fail_in("cublasKernel", 30, 2, TILEBLAS_STRICT=1, status=1)
        self.assert_one_line(run.stderr, "cuBLAS kernel", "TILEBLAS_STRICT")
        self.assert_one_line(
            self.gpus(status=1, TILEBLAS_STRICT=1, STRICT_CUDA_GPUS=0).stderr, "no GPU"
        )
        self.assertEqual(self.gpus(TILEBLAS_STRICT=1).stderr, "")


# Takes a number of calls. A is 1 / n off its diagonal and 2 on it, and x is all ones.
CHOLESKY = """
#include <math.h>
enum { n = 150 };
double a[n * n], x[n];
int main(int argc, char** argv) {
  for (int calls = atoi(argv[2]), order = n, one = 1, info = -1; calls > 0; --calls) {
    for (int i = 0; i < n * n; ++i) a[i] = i % (n + 1) ? 1.0 / n : 2, x[i % n] = 3 - 1.0 / n;
    dposv_("L", &order, &one, a, &order, x, &order, &info, 1L);
    for (int i = 0; i < n; ++i) require(info == 0 && fabs(x[i] - 1) < 1e-13, "a wrong solution");
  }
}
"""


class Solvers(StrictCuda):
    def setUp(self):
        super().setUp()
        self.clients = {"dgesv": CLIENTS / "square_dgesv", "dposv": self.program(CHOLESKY)}

    def solve(self, routine, calls=1, folders=FOLDER, **settings):
        forced = {"TILEBLAS_OFFLOAD": "always", "TILEBLAS_TILE": 16, "LD_LIBRARY_PATH": folders}
        command = [self.clients[routine], 150, calls]
        return self.launch(command, forced | settings, preload=FOLDER / "libtileblas.so.0")

    def test_all_gpus_share_a_factorisation(self):
        for routine in self.clients:
            run = self.solve(routine)
            self.assertEqual((run.counts(routine), run.stderr), ({"offloaded": 1}, ""))
            self.assertEqual([device["tasks"] > 0 for device in run.report["devices"]], [True] * 4)

    def test_cusolver_is_loaded_only_where_it_is_needed(self):
        self.assertIn("libcusolver", self.solve("dposv", LD_DEBUG="files").stderr)
        run = self.solve("dgesv", LD_DEBUG="files")
        self.assertEqual(run.counts("dgesv"), {"offloaded": 1})
        self.assertNotIn("libcusolver", run.stderr)

    def test_without_cusolver_the_callers_lapack_serves(self):
        # A broken file ends the loader's search, which would otherwise find the real library.
        shutil.copytree(FOLDER, self.folder / "copy", symlinks=True)
        (cusolver,) = self.folder.glob("copy/libcusolver.so.*")
        cusolver.write_text("broken")
        run = self.solve("dposv", 2, self.folder / "copy")
        self.assertEqual(run.counts("dposv"), {"unsupported": 2})
        self.assert_one_line(run.stderr, "cuSOLVER cannot be loaded", "pip install")

    def test_so_it_does_where_cusolver_could_lose_precision(self):
        run = self.solve("dposv", NVIDIA_TF32_OVERRIDE=1)
        self.assertEqual(run.counts("dposv"), {"unsupported": 1})
        self.assert_one_line(run.stderr, "NVIDIA_TF32_OVERRIDE")

    def test_any_function_may_fail_in_mid_factorisation(self):
        starts = [("cusolverDnCreate", 1), ("cusolverDnSetStream", 1), ("cusolverBufferSize", 2)]
        cases = [("dposv", *start) for start in starts]
        cases += [("dposv", "cusolverKernel", call) for call in (2, 5, 9)]
        kernels = ("luKernel", "trsmKernel", "elementKernel", "cublasKernel")
        cases += [("dgesv", name, call) for name in kernels for call in (2, 5, 9)]
        for (routine, function, call), error, gpus in product(cases, (2, 700), (1, 4)):
            with self.subTest(function=function, call=call, error=error, gpus=gpus):
                failure = {"FAIL": function, "AT": call, "ERROR": error, "GPUS": gpus}
                run = self.solve(routine, 2, **{f"STRICT_CUDA_{k}": v for k, v in failure.items()})
                # The first call may count as offloaded although the CPU finished it.
                second = "no_device" if (error, gpus) == (700, 1) else "offloaded"
                first = ["offloaded"] if gpus > 1 else ["offloaded", "failed", "no_device"]
                self.assertIn(run.counts(routine), [Counter([route, second]) for route in first])
                self.assert_one_line(run.stderr, "GPU")
