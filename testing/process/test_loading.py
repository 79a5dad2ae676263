"""Every way of loading the library, and which CPU BLAS each call then reaches."""

import shutil
import unittest

from harness import CLIENTS, FORCED, LIBRARY, SYSTEM_LIBRARIES, ProcessTest, needs, python, scenario

NETLIB = SYSTEM_LIBRARIES / "blas/libblas.so.3"

PLUGINS = f"""
from ctypes import CDLL, c_double, c_int64
def square_of_three(bits, k=1, alpha=1):
    function = CDLL("{CLIENTS}/libplugin%d.so" % bits).square_of_three
    function.restype = c_double
    return int(function(c_int64(k), c_double(alpha)))
"""


class Loading(ProcessTest):
    def test_preloaded(self):
        self.assertEqual(self.launch(scenario("one_call"), FORCED).counts(), {"offloaded": 1})

    def test_linked_with_no_other_blas(self):
        for offload, route in [("always", "offloaded"), ("auto", "small")]:
            command = [CLIENTS / "scenarios_linked", "one_call"]
            run = self.launch(command, FORCED, preload=None, TILEBLAS_OFFLOAD=offload)
            self.assertEqual(run.counts(), {route: 1})

    def test_linked_after_the_cpu_blas_the_log_says_so(self):
        ours = [LIBRARY, f"-Wl,-rpath,{LIBRARY.parent}"]
        source = "int main(void) { multiply(40); }"
        program = self.program(source, "-lopenblas", *ours)
        run = self.launch([program], FORCED, preload=None, TILEBLAS_LOG="info")
        self.assert_one_line(
            run.stderr, "libopenblas", "comes before tileblas", "link tileblas first"
        )
        self.assertEqual(self.launch([program], FORCED, preload=None).stderr, "")
        run = self.launch([self.program(source, *ours)], FORCED, preload=None, TILEBLAS_LOG="info")
        self.assertNotIn("comes before", run.stderr)

    def test_opened_closed_and_opened_again(self):
        source = f"""
from ctypes import CDLL, byref, c_float, c_int
from _ctypes import dlclose
for _ in range(2):
    blas = CDLL("{LIBRARY}")
    one, x, c = byref(c_int(1)), byref(c_float(2)), c_float(1)
    blas.sgemm_(b"N", b"N", one, one, one, x, x, one, x, one, x, byref(c), one)
    dlclose(blas._handle)
    print(c.value)
"""
        for offload, route in [("always", "offloaded"), ("auto", "small")]:
            run = self.launch(python(source), FORCED, preload=None, TILEBLAS_OFFLOAD=offload)
            self.assertEqual(run.stdout.split(), ["10.0", "10.0"])
            self.assertEqual(run.counts("sgemm"), {route: 2})

    @unittest.skipUnless((CLIENTS / "fortran_client").exists(), "no Fortran compiler")
    def test_fortran_with_floating_point_traps(self):
        run = self.launch([CLIENTS / "fortran_client"], FORCED)
        self.assertEqual(run.counts("zgemm"), {"offloaded": 1})

    def test_a_call_from_a_plugins_constructor_does_not_hang(self):
        load = f"CDLL('{CLIENTS}/libeager_plugin.so')"
        self.assertEqual(self.launch(python(PLUGINS + load), FORCED).counts(), {"loading": 1})
        run = self.launch(python(PLUGINS + "square_of_three(32);" + load), FORCED)
        self.assertEqual(run.counts(), {"offloaded": 1, "loading": 1})


class CpuBlas(ProcessTest):
    def test_each_library_keeps_its_own_blas_and_integer_width(self):
        calls = "print(*(square_of_three(b) for b in (32, 64, 32)), square_of_three(64, 2**40, 0))"
        run = self.launch(python(PLUGINS + calls))
        self.assertEqual(run.stdout.split(), ["3201", "6401", "3201", str(6400 + 2**40)])
        self.assertEqual(run.counts(), {"small": 3, "empty": 1})

    def test_both_widths_are_offloaded(self):
        run = self.launch(
            python(PLUGINS + "print(square_of_three(32), square_of_three(64))"), FORCED
        )
        self.assertEqual(run.stdout.split(), ["9", "9"])

    def test_a_64_bit_size_is_read_whole(self):
        # Its low half is 1, which would make it a valid call.
        run = self.launch(python(PLUGINS + "square_of_three(64, 1 - 2**32)"), FORCED)
        self.assertEqual(run.counts(), {"invalid": 1})

    def test_the_setting_overrides_the_callers_blas(self):
        chosen = shutil.copy(CLIENTS / "libmarked_blas32.so", self.folder / "My BLAS.so")
        run = self.launch(scenario("one_call"), status=1, TILEBLAS_CPU_BLAS=chosen)
        self.assertIn("wrong product", run.stderr)

    def test_a_chosen_blas_of_another_width_is_refused(self):
        run = self.launch(scenario("one_call"), TILEBLAS_CPU_BLAS=CLIENTS / "libmarked_blas64.so")
        self.assert_one_line(run.stderr, "TILEBLAS_CPU_BLAS", "wide")

    def test_a_library_does_not_inherit_the_blas_of_one_that_was_closed(self):
        source = f"""
from _ctypes import dlclose, dlopen
print(square_of_three(64))
handle = dlopen("{CLIENTS}/libplugin64.so")
dlclose(handle), dlclose(handle)
print(square_of_three(32))
"""
        self.assertEqual(self.launch(python(PLUGINS + source)).stdout.split(), ["6401", "3201"])

    def test_invalid_calls_get_the_blas_own_messages(self):
        alone = self.launch(scenario("invalid_calls"), preload=None)
        run = self.launch(scenario("invalid_calls"), FORCED)
        self.assertIn("illegal value", alone.stdout + alone.stderr)
        self.assertEqual((run.stdout, run.stderr), (alone.stdout, alone.stderr))
        self.assertEqual(run.counts(), {"invalid": 4})

    def test_an_exception_from_xerbla_passes_through(self):
        run = self.launch([CLIENTS / "throwing_xerbla"], FORCED)
        self.assertEqual(run.stdout, "argument 5\n")
        self.assertEqual(run.counts(), {"offloaded": 2})

    @needs(NETLIB.exists(), "libblas3")
    def test_a_cblas_that_calls_its_fortran_routine_counts_once(self):
        run = self.launch(scenario("small_calls"), TILEBLAS_CPU_BLAS=NETLIB)
        self.assertEqual(run.counts(), {"small": 3})
