"""Large COPY calls, which threads of the host share."""

import os
import unittest

from harness import ProcessTest, counts, needs, python_with

NUMPY = python_with("import numpy")
ALWAYS = {"TILEBLAS_DEVICES": "host", "TILEBLAS_OFFLOAD": "always", "OPENBLAS_NUM_THREADS": 2}

TRANSPOSES = """
enum { N = 2048, COLUMNS = 8 };
static void transpose(void) {
  double (*a)[COLUMNS] = malloc(N * sizeof *a), (*b)[N] = calloc(COLUMNS, sizeof *b);
  for (int i = 0; i < N * COLUMNS; ++i) a[i / COLUMNS][i %% COLUMNS] = i;
  for (int j = 0; j < COLUMNS; ++j) cblas_dcopy(N, &a[0][j], COLUMNS, b[j], 1);
  for (int i = 0; i < N * COLUMNS; ++i) require(b[i %% COLUMNS][i / COLUMNS] == i, "a wrong copy");
}
int main(void) { multiply(20); %s }"""


@unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "there is only one core")
class Copying(ProcessTest):
    def shared(self, body, *flags, launcher=(), **settings):
        """In each process."""
        run = self.launch([*launcher, self.program(TRANSPOSES % body, *flags)], ALWAYS, **settings)
        self.assertEqual(run.stderr, "")
        return sorted(
            counts(each, "dcopy")["shared"] if "dcopy" in each["routines"] else 0
            for each in run.reports
        )

    def test_a_large_copy_is_shared_within_the_programs_limits(self):
        self.assertEqual(self.shared("transpose();"), [8])
        for limit in (
            {"OPENBLAS_NUM_THREADS": 1},
            {"TILEBLAS_THREADS": 1},
            {"TILEBLAS_OFFLOAD": "never"},
        ):
            self.assertEqual(self.shared("transpose();", **limit), [0], limit)
        self.assertEqual(self.shared("transpose(); openblas_set_num_threads(1); transpose();"), [8])
        one_core = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
        self.assertEqual(
            self.shared("openblas_set_num_threads(2); transpose();", launcher=one_core), [0]
        )

    def test_none_is_in_a_parallel_region(self):
        region = '_Pragma("omp parallel num_threads(2)") { _Pragma("omp master") transpose(); }'
        self.assertEqual(self.shared(region, "-fopenmp"), [0])

    def test_an_llvm_runtime_is_asked_only_once_it_has_threads(self):
        source = """int threads;
          int __kmpc_global_num_threads(void* place) { return threads; }
          int omp_in_parallel(void) { if (threads == 0) __builtin_abort(); return 1; }"""
        body = "extern int threads; transpose(); threads = 2; transpose();"
        self.assertEqual(self.shared(body, self.library("libomp.so", source)), [8])

    def test_nor_one_whose_result_depends_on_its_order(self):
        overlapping = """static double x[9 * N];
          cblas_dcopy(4 * N, x, 1, x + 1, 1);
          cblas_dcopy(N, x, 1, x + 8 * N, 0);"""
        self.assertEqual(self.shared(overlapping), [0])

    def test_a_child_that_is_forked_while_the_helpers_spin_has_its_own(self):
        body = """transpose();
          if (fork() == 0) transpose(), transpose(), exit(0);
          int status;
          require(wait(&status) > 0 && status == 0, "the child failed");"""
        self.assertEqual(self.shared(body), [8, 16])

    def test_the_helpers_end_after_the_last_copy(self):
        body = """transpose();
          alarm(15);
          while (system("grep -qs tileblas-copy /proc/$PPID/task/*/comm") == 0) {}"""
        self.assertEqual(self.shared(body), [8])

    @needs(NUMPY, "numpy")
    def test_numpys_copies_leave_the_route_of_its_solve(self):
        source = """
import ctypes, numpy as np
a = np.random.default_rng(0).random((2048, 4))
assert np.allclose(np.linalg.qr(a, "r")[0, 0] ** 2, (a[:, 0] ** 2).sum())
route = ctypes.CDLL(None).tileblas_last_route
route.restype = ctypes.c_char_p
assert route() == b"offloaded"
"""
        self.assertEqual(self.launch([NUMPY, "-c", source], ALWAYS).counts("dcopy"), {"shared": 8})
