"""The real CUDA back end on four GPUs of a strict double, which aborts at any misuse."""

import os
import re
import shutil
import signal
import unittest
from itertools import product

from harness import BUILD, CLIENTS, EXITS_DURING_A_CALL, ProcessTest, counts, python, scenario

FOLDER = BUILD / "strict_cuda"


@unittest.skipUnless(FOLDER.exists(), "built without the CUDA toolkit")
class StrictCuda(ProcessTest):
    def gpus(self, name="one_call", status=0, **settings):
        forced = {"TILEBLAS_OFFLOAD": "always", "TILEBLAS_TILE": 16, "LD_LIBRARY_PATH": FOLDER}
        library = FOLDER / "libtileblas.so.0"
        return self.launch(scenario(name), forced | settings, preload=library, status=status)


def cublas_major():
    return max(int(file.suffix[1:]) for file in FOLDER.glob("libcublas.so.*"))


def total(run, field):
    return sum(device[field] for device in run.report["devices"])


def contexts(run):
    return sorted(int(gpu) for gpu in re.findall(r"context on GPU (\d+)", run.stdout))


class SeveralGpus(StrictCuda):
    def test_all_share_a_call_and_copy_from_each_other(self):
        run = self.gpus()
        self.assertEqual((run.counts(), run.stderr), ({"offloaded": 1}, ""))
        self.assertEqual([device["misses"] > 0 for device in run.report["devices"]], [True] * 4)
        # Without peers, each input would leave the host twice.
        self.assertLess(total(run, "bytes_up"), 1.5 * 2 * 70 * 70 * 8)
        self.assertGreater(total(run, "bytes_peer"), 0)

    def test_they_open_in_parallel(self):
        run = self.gpus(STRICT_CUDA_TOGETHER=4, TILEBLAS_TIMEOUT=30)
        self.assertEqual((run.counts(), run.stderr), ({"offloaded": 1}, ""))

    def test_a_tiny_call_uses_one(self):
        run = self.gpus(TILEBLAS_TILE=35, STRICT_CUDA_VERBOSE=1)
        self.assertEqual(contexts(run), [0])
        self.assertEqual([device["tasks"] for device in run.report["devices"]], [4, 0, 0, 0])

    def test_without_good_links_tiles_come_from_the_host(self):
        for settings, lines in [
            ({"TILEBLAS_PEER": "OFF"}, 0),
            ({"STRICT_CUDA_PEERS": 0}, 0),
            ({"STRICT_CUDA_PEERS": 2}, 1),
        ]:
            run = self.gpus("three_calls", **settings)
            self.assertEqual((run.counts(), total(run, "bytes_peer")), ({"offloaded": 3}, 0))
            self.assertEqual(run.stderr.count("corrupt data"), lines)

    def test_only_selected_gpus_get_a_context(self):
        run = self.gpus(TILEBLAS_DEVICES="3,1,1,host", STRICT_CUDA_VERBOSE=1)
        self.assertEqual((contexts(run), len(run.report["devices"])), ([1, 3], 4))

    def test_ranks_divide_the_gpus_unless_devices_are_named(self):
        rank = {"OMPI_COMM_WORLD_LOCAL_RANK": 1, "OMPI_COMM_WORLD_LOCAL_SIZE": 2}
        self.assertEqual(contexts(self.gpus(STRICT_CUDA_VERBOSE=1, **rank)), [2, 3])
        run = self.gpus(STRICT_CUDA_VERBOSE=1, TILEBLAS_DEVICES="all", **rank)
        self.assertEqual(contexts(run), [0, 1, 2, 3])

    def test_ranks_on_one_card_divide_its_memory(self):
        rank = {"MPI_LOCALRANKID": 31, "MPI_LOCALNRANKS": 32}
        run = self.gpus(STRICT_CUDA_GPUS=1, STRICT_CUDA_MIB=1, **rank)
        self.assertEqual(run.counts(), {"offloaded": 1})
        self.assertLessEqual(total(run, "peak_bytes"), 2**20 / 32)

    @unittest.skipUnless({0, 1} <= os.sched_getaffinity(0), "needs cores 0 and 1")
    @unittest.skipUnless((FOLDER / "tileblas/libtileblas-hwloc.so").exists(), "built without hwloc")
    def test_each_ring_is_allocated_on_its_gpus_socket(self):
        topology = os.path.abspath("two_sockets.xml")
        run = self.gpus(HWLOC_XMLFILE=topology, STRICT_CUDA_VERBOSE=1, TILEBLAS_THREADS=4)
        rings = re.findall(r"ring of GPU (\d) from cores (.*)", run.stdout)
        places = [("0", "0"), ("1", "0"), ("2", "1"), ("3", "1")]
        self.assertCountEqual(rings, [place for place in places for _direction in ("up", "down")])

    @unittest.skipUnless({0, 1} <= os.sched_getaffinity(0), "needs cores 0 and 1")
    @unittest.skipUnless((FOLDER / "tileblas/libtileblas-hwloc.so").exists(), "built without hwloc")
    def test_ranks_dealt_round_the_sockets_take_the_gpus_near_them(self):
        self.addCleanup(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        for rank, gpu in enumerate([0, 2, 1, 3]):
            os.sched_setaffinity(0, {rank % 2})
            run = self.gpus(
                HWLOC_XMLFILE=os.path.abspath("two_sockets.xml"),
                STRICT_CUDA_VERBOSE=1,
                OMPI_COMM_WORLD_LOCAL_RANK=rank,
                OMPI_COMM_WORLD_LOCAL_SIZE=4,
            )
            self.assertEqual(contexts(run), [gpu])

    def test_slurm_leaves_no_gpu_idle(self):
        task = {"SLURM_LOCALID": 0, "SLURM_NODEID": 0, "SLURM_STEP_TASKS_PER_NODE": 4}
        for more, gpus in [({}, 1), ({"SLURM_GPUS_PER_TASK": 4}, 4), ({"SLURM_PTY_PORT": 4000}, 4)]:
            self.assertEqual(len(contexts(self.gpus(STRICT_CUDA_VERBOSE=1, **task, **more))), gpus)


class Routing(StrictCuda):
    def auto(self, n, calls, **settings):
        command = [CLIENTS / "square_dgemm", n, calls]
        library = FOLDER / "libtileblas.so.0"
        return self.launch(
            command, settings, preload=library, LD_LIBRARY_PATH=FOLDER, STRICT_CUDA_VERBOSE=1
        )

    def test_a_program_of_small_calls_never_starts_cuda(self):
        run = self.auto(
            100, 2000, STRICT_CUDA_FAIL="cuInit", STRICT_CUDA_AT=1, STRICT_CUDA_ERROR=35
        )
        self.assertEqual((run.counts(), run.stderr), ({"small": 2000}, ""))

    def test_the_log_gives_the_reason_and_the_predictions(self):
        run = self.auto(1500, 1, TILEBLAS_LOG="calls", TILEBLAS_THREADS=4)
        self.assertRegex(
            run.stderr, r"reason=(startup|thin) .* expects_cpu_ms=\d.* expects_gpu_ms=\d"
        )

    def expected_on_cpu(self, body, **settings):
        """For each call of a program, in milliseconds."""
        program = self.program(f"void dpotrf_(); int main(void) {{ {body} }}")
        settings |= {"TILEBLAS_LOG": "calls", "LD_LIBRARY_PATH": FOLDER}
        run = self.launch([program], settings, preload=FOLDER / "libtileblas.so.0")
        return [float(time) for time in re.findall(r"expects_cpu_ms=([\d.]+)", run.stderr)]

    def test_factorisations_that_fail_teach_nothing(self):
        body = """int n = 1000, info;
          double* zeros = calloc(n * n, sizeof *zeros);
          for (int call = 0; call < 30; ++call) dpotrf_("L", &n, zeros, &n, &info, 1L);"""
        expected = self.expected_on_cpu(body)
        self.assertEqual(expected, expected[:1] * 30)

    def test_a_cholesky_that_is_sure_to_fail_at_once_never_starts_cuda(self):
        source = """void dpotrf_(); int main(void) {
          int n = 20000, info;
          dpotrf_("L", &n, calloc((size_t)n * n, sizeof(double)), &n, &info, 1L);
          return info;
        }"""
        library = FOLDER / "libtileblas.so.0"
        run = self.launch([self.program(source)], preload=library, status=1, LD_LIBRARY_PATH=FOLDER)
        self.assertEqual(run.counts("dpotrf"), {"small": 1})

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "it needs two cores")
    def test_the_cpu_librarys_thread_limit_is_read_at_each_call(self):
        body = "multiply(400); openblas_set_num_threads(2); multiply(400);"
        on_one, on_two = self.expected_on_cpu(body)
        self.assertAlmostEqual(on_one / on_two, 2, delta=0.1)

    def test_a_card_slower_than_the_cpu_is_never_opened(self):
        # Held to one core, where this product alone would repay the start of a good card.
        self.addCleanup(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        run = self.auto(2400, 1, TILEBLAS_MATH="native", STRICT_CUDA_FP64_RATIO=100000)
        self.assertEqual((run.counts(), contexts(run)), ({"slow_device": 1}, []))

    def test_a_card_with_weak_fp64_is_used_if_it_may_emulate(self):
        self.addCleanup(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        # The double is slow, so the card fails to open once it has been chosen.
        weak = {"STRICT_CUDA_FP64_RATIO": 100000, "STRICT_CUDA_MIB": 0, "STRICT_CUDA_GPUS": 1}
        for capability, gpus in [(89, [0]), (61, [])]:
            run = self.auto(2400, 1, STRICT_CUDA_CAPABILITY=capability, **weak)
            self.assertEqual(contexts(run), gpus)


class Emulation(StrictCuda):
    # The product of the corner tiles is too small to gain, on any card.
    ALL_BUT_THE_CORNER = 2 * (70**3 - 6**3)

    def flops(self, run):
        return total(run, "emulated_flops"), total(run, "refused_flops")

    def test_it_is_used_where_it_is_forced_or_the_card_gains(self):
        for math, ratio, flops in [
            ("forced", 2, 2 * 70**3),
            ("auto", 2, 0),
            ("auto", 10**7, self.ALL_BUT_THE_CORNER),
            ("", 10**7, self.ALL_BUT_THE_CORNER),
            ("Auto", 10**7, self.ALL_BUT_THE_CORNER),
            ("native", 10**7, 0),
        ]:
            run = self.gpus(TILEBLAS_MATH=math, STRICT_CUDA_FP64_RATIO=ratio, STRICT_CUDA_GPUS=1)
            self.assertEqual((self.flops(run), run.stderr), ((flops, 0), ""), (math, ratio))

    def test_the_host_has_no_say_where_the_bits_must_repeat(self):
        settings = {"TILEBLAS_OFFLOAD": 10, "TILEBLAS_LOG": "info"}
        settings |= {"STRICT_CUDA_FP64_RATIO": 10**8, "STRICT_CUDA_GPUS": 1}
        # Under this cap, `auto` would time the host.
        settings |= {"TILEBLAS_MEMORY": "56M", "LD_LIBRARY_PATH": FOLDER}
        command = [CLIENTS / "square_dgemm", 520]
        run = self.launch(command, settings, preload=FOLDER / "libtileblas.so.0")
        self.assertIn("with planes cached", run.stderr)
        self.assertNotIn("the host uploads", run.stderr)

    def test_a_host_device_takes_part_only_in_native_calls(self):
        for ratio, flops in [(10**7, self.ALL_BUT_THE_CORNER), (2, 0)]:
            run = self.gpus(TILEBLAS_DEVICES="0,host", STRICT_CUDA_FP64_RATIO=ratio)
            self.assertEqual((run.counts(), self.flops(run)), ({"offloaded": 1}, (flops, 0)))
            self.assertEqual(run.report["devices"][1]["misses"] == 0, flops > 0)

    def test_a_card_that_gets_the_trial_wrong_computes_natively(self):
        run = self.gpus(
            "three_calls", TILEBLAS_MATH="forced", STRICT_CUDA_INT8=2, STRICT_CUDA_GPUS=1
        )
        self.assertEqual((run.counts(), self.flops(run)), ({"offloaded": 3}, (0, 0)))
        self.assert_one_line(run.stderr, "cannot emulate on GPU 0", "trial product")

    def test_a_card_without_int8_kernels_computes_natively_even_under_strict(self):
        card = {"STRICT_CUDA_INT8": 0, "STRICT_CUDA_GPUS": 1}
        run = self.gpus("three_calls", TILEBLAS_MATH="forced", TILEBLAS_STRICT=1, **card)
        self.assertEqual((run.counts(), self.flops(run)), ({"offloaded": 3}, (0, 0)))
        self.assert_one_line(run.stderr, "cannot emulate on GPU 0", "cuBLASLt")

    def deep(self, **settings):
        """The flops of a product whose shapes the trial at the start does not have."""
        settings = {f"STRICT_CUDA_{name}": value for name, value in settings.items()}
        settings |= {"TILEBLAS_OFFLOAD": "always", "TILEBLAS_MATH": "forced", "TILEBLAS_STRICT": 1}
        run = self.launch(
            [CLIENTS / "square_dgemm", 128],
            settings | {"LD_LIBRARY_PATH": FOLDER, "STRICT_CUDA_GPUS": 1},
            preload=FOLDER / "libtileblas.so.0",
        )
        self.assertEqual((run.counts(), run.stderr), ({"offloaded": 1}, ""))
        return self.flops(run)

    def test_a_kernel_that_is_wrong_or_missing_at_one_shape_is_not_used_there(self):
        for fault in (0, 1):
            self.assertEqual(self.deep(INT8_BAD=1, INT8_FAULT=fault), (2 * 128**3, 0))
            self.assertEqual(self.deep(INT8_BAD=2, INT8_FAULT=fault), (0, 2 * 128**3))

    def test_nor_is_one_that_is_known_to_fail_where_a_trial_passes(self):
        for card in ({"INT8_SPLITS": 3}, {"CAPABILITY": 100}):
            self.assertEqual(self.deep(INT8_BAD=1, INT8_FAULT=2, **card), (2 * 128**3, 0))

    def test_any_function_may_fail(self):
        functions = "cublasLtCreate cublasLtMatmulAlgoGetHeuristic cublasLtMatmul emulationKernel"
        for function, call, error in product(functions.split(), (1, 3, 7), (2, 1, 700)):
            with self.subTest(function=function, call=call, error=error):
                failure = {"FAIL": function, "AT": call, "ERROR": error}
                settings = {f"STRICT_CUDA_{name}": value for name, value in failure.items()}
                run = self.gpus("three_calls", TILEBLAS_MATH="forced", **settings)
                self.assertEqual(run.counts(), {"offloaded": 3})
                self.assertGreater(total(run, "emulated_flops"), 0)
                self.assert_one_line(run.stderr, "GPU")


class Lifecycle(StrictCuda):
    def test_a_forked_child_keeps_away_from_cuda(self):
        run = self.gpus("forks")
        self.assertCountEqual(map(counts, run.reports), [{"no_device": 1}, {"offloaded": 2}])
        self.assert_one_line(run.stderr, "forked")
        self.gpus("forks_during_a_call")

    def test_nothing_calls_cuda_after_its_exit_handlers(self):
        self.assertEqual(
            self.gpus("calls_from_an_exit_handler").counts(), {"offloaded": 1, "exiting": 1}
        )
        for name in EXITS_DURING_A_CALL:
            self.assertEqual(self.gpus(name).stderr, "")

    def test_on_an_exclusive_card_the_program_can_use_and_reset_the_only_context(self):
        run = self.gpus("shares_the_card", STRICT_CUDA_GPUS=1, STRICT_CUDA_EXCLUSIVE=1)
        self.assertEqual(run.counts(), {"offloaded": 3, "no_device": 1})
        self.assert_one_line(run.stderr, "reset")

    def test_the_cublas_of_the_programs_python_environment_is_loaded_first(self):
        packages = self.folder / "lib/python3/site-packages"
        (packages / "nvidia/cu13/lib").mkdir(parents=True)
        major = cublas_major()
        for name in (f"libcublas.so.{major}", f"libcublasLt.so.{major}"):
            flags = [f"-Wl,-soname,{name}", FOLDER / "libcuda.so.1"]
            wheel = self.library(name, "int from_the_wheel;", *flags)
            wheel.rename(packages / "nvidia/cu13/lib" / name)
        module = shutil.copy(CLIENTS / "libplugin32.so", packages)
        source = f"""
from ctypes import CDLL, c_double, c_int64
CDLL("{module}").square_of_three(c_int64(1), c_double(1))
CDLL("libcublas.so.{major}").from_the_wheel
"""
        # The double goes by all of its names at once, so only its driver is to be found.
        (self.folder / "libcuda.so.1").symlink_to(FOLDER / "libcuda.so.1")
        settings = {"TILEBLAS_OFFLOAD": "always", "LD_LIBRARY_PATH": f"{self.folder}:{CLIENTS}"}
        run = self.launch(python(source), settings, preload=FOLDER / "libtileblas.so.0")
        self.assertEqual(run.counts(), {"offloaded": 1})

    def test_an_older_driver_gets_its_own_cublas_or_the_command_that_installs_it(self):
        if cublas_major() < 13:
            self.skipTest("the toolkit has CUDA 12's cuBLAS")
        # A broken file ends the loader's search, which might otherwise find a real library.
        names = [self.folder / f"lib{name}.so.12" for name in ("cublas", "cublasLt")]
        names[1].write_text("broken")
        old = {"STRICT_CUDA_DRIVER": 12040, "LD_LIBRARY_PATH": f"{self.folder}:{FOLDER}"}
        run = self.gpus("one_call", **old)
        self.assertEqual(run.counts(), {"no_device": 1})
        self.assert_one_line(run.stderr, "no cuBLAS", "pip install --upgrade nvidia-cublas-cu12")
        for name in names:
            name.unlink(missing_ok=True)
            name.symlink_to(FOLDER / "libcuda.so.1")
        self.assertEqual(self.gpus("one_call", **old).counts(), {"offloaded": 1})

    def test_an_older_cublas_without_its_cusolver_is_passed_over(self):
        if cublas_major() < 13:
            self.skipTest("the toolkit has CUDA 12's cuBLAS")
        packages = self.folder / "lib/python3/site-packages"
        (packages / "nvidia/cublas/lib").mkdir(parents=True)
        for name in ("libcublas.so.12", "libcublasLt.so.12"):
            wheel = self.library(name, "", f"-Wl,-soname,{name}", FOLDER / "libcuda.so.1")
            wheel.rename(packages / "nvidia/cublas/lib" / name)
        module = shutil.copy(CLIENTS / "libplugin32.so", packages)
        source = f"from ctypes import *; CDLL('{module}').square_of_three(c_int64(1), c_double(1))"
        (self.folder / "libcuda.so.1").symlink_to(FOLDER / "libcuda.so.1")
        for name in ("libcublas.so.13", "libcublasLt.so.13"):
            self.library(name, "", f"-Wl,-soname,{name}", FOLDER / "libcuda.so.1")
        settings = {"TILEBLAS_OFFLOAD": "always", "LD_LIBRARY_PATH": f"{self.folder}:{CLIENTS}"}
        settings |= {"TILEBLAS_LOG": "info", "preload": FOLDER / "libtileblas.so.0"}
        self.assertIn("libcublas.so.13", self.launch(python(source), **settings).stderr)
        (packages / "nvidia/cublas/lib/libcusolver.so.11").touch()
        self.assertIn("libcublas.so.12", self.launch(python(source), **settings).stderr)

        # If the program has loaded another of that version, the two must not be mixed.
        own = shutil.copytree(packages / "nvidia/cublas/lib", self.folder / "own")
        loads = f"import ctypes; [*map(ctypes.CDLL, {[*map(str, own.glob('*blas*'))]})]\n"
        run = self.launch(python(loads + source), **settings)
        self.assertIn(f"{own}/libcublas.so.12", run.stderr)

    def test_ctrl_c_ends_the_process(self):
        self.gpus("dies_on_ctrl_c", status=-signal.SIGINT)

    def test_threads_that_call_at_once_start_cuda_once(self):
        run = self.gpus("many_threads", STRICT_CUDA_VERBOSE=1)
        self.assertEqual((contexts(run), run.counts()), ([0, 1, 2, 3], {"offloaded": 8}))

    def test_release_gives_back_every_context(self):
        run = self.gpus("releases", STRICT_CUDA_VERBOSE=1)
        self.assertEqual(
            (contexts(run), run.counts()), (sorted([0, 1, 2, 3] * 2), {"offloaded": 2})
        )
