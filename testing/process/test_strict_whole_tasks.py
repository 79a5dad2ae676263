"""The whole tasks through the real CUDA back end, on the strict double."""

import re
import unittest
from itertools import product

from harness import ProcessTest
from test_strict_cuda import FOLDER, total

# Takes an order and some jobs. Each job checks itself, and calls the routine that it is named for
# once.
DECOMPOSITIONS = """
#include <complex.h>
#include <math.h>
#define EACH(i, count) for (int i = 0; i < (count); ++i)
enum { ld = 40, size = 40000 };
static double given[ld][ld], a[ld][ld], u[ld][ld], vt[ld][ld], s[ld], work[size], error;
static int m, n, info, ints[size], lda = ld, lwork = size, one = 1;

static void expect(double got, double want) {
  error = fmax(error, isnan(got) ? INFINITY : fabs(got - want));
}
static void expect_orthonormal(double x[ld][ld], int rows) {
  EACH(i, n) EACH(j, n) expect(cblas_ddot(rows, x[i], 1, x[j], 1), i == j);
}
static void fill(int rank) {
  EACH(j, n) EACH(i, m) given[j][i] = j < rank ? drand48() - 0.5 : given[j - rank][i];
  memcpy(a, given, sizeof a);
}
static void syevd(void) {
  fill(n);
  dsyevd_("V", "L", &n, a, &lda, s, work, &lwork, ints, &lwork, &info, 1L, 1L);
  expect_orthonormal(a, n);
  EACH(j, n) {
    cblas_dsymv(CblasColMajor, CblasLower, n, 1, given, ld, a[j], 1, 0, work, 1);
    EACH(i, n) expect(work[i], s[j] * a[j][i]);
  }
}
static void syev(void) {
  fill(n);
  dsyev_("N", "L", &n, a, &lda, s, work, &lwork, &info, 1L, 1L);
  double trace = 0;
  EACH(i, n) trace += s[i] - given[i][i], expect(i > 0 && s[i] < s[i - 1], 0);
  expect(trace, 0);
}
/* Its eigenvalues are 1, but for the last. */
static void clustered_syev(void) {
  EACH(j, n) EACH(i, n) a[j][i] = (i == j) + 1.0 / n;
  dsyev_("N", "L", &n, a, &lda, s, work, &lwork, &info, 1L, 1L);
  EACH(i, n) expect(s[i], i + 1 < n ? 1 : 2), expect(i > 0 && s[i] < s[i - 1], 0);
}
/* B is 2 * I + 1 / n. */
static void sygv(void) {
  fill(n);
  EACH(j, n) EACH(i, n) u[j][i] = vt[j][i] = 2 * (i == j) + 1.0 / n;
  dsygv_(&one, "V", "L", &n, a, &lda, u, &lda, s, work, &lwork, &info, 1L, 1L);
  EACH(j, n) {
    cblas_dsymv(CblasColMajor, CblasLower, n, 1, given, ld, a[j], 1, 0, work, 1);
    EACH(i, n) expect(work[i], s[j] * cblas_ddot(n, vt[i], 1, a[j], 1));
  }
}
/* B is the first column of A. */
static void gels(void) {
  fill(n);
  memcpy(u, given, sizeof u);
  dgels_("N", &m, &n, &one, a, &lda, u, &lda, work, &lwork, &info, 1L);
  EACH(i, n) expect(u[0][i], i == 0);
}
static void orgqr(void) {
  fill(n);
  dgeqrf_(&m, &n, a, &lda, s, work, &lwork, &info);
  memcpy(u, a, sizeof a);
  dorgqr_(&m, &n, &n, u, &lda, s, work, &lwork, &info);
  expect_orthonormal(u, m);
  EACH(j, n) EACH(i, m) expect(cblas_ddot(j + 1, &u[0][i], ld, a[j], 1), given[j][i]);
}
static void gesdd(int rank) {
  fill(rank);
  dgesdd_("S", &m, &n, a, &lda, s, u, &lda, vt, &lda, work, &lwork, ints, &info, 1L);
  expect_orthonormal(u, m);
  expect_orthonormal(vt, n);
  EACH(j, n) cblas_dscal(m, s[j], u[j], 1);
  EACH(j, n) EACH(i, m) expect(cblas_ddot(n, &u[0][i], ld, vt[j], 1), given[j][i]);
}
/* Each column is there twice, so the least solution for the first takes half of either copy. */
static void gelsd(void) {
  int rank = 0;
  fill(n / 2);
  memcpy(u, given, sizeof u);
  dgelsd_(&m, &n, &one, a, &lda, u, &lda, s, &(double){1e-9}, &rank, work, &lwork, ints, &info);
  expect(rank, n / 2);
  EACH(i, n) expect(u[0][i], i % (n / 2) == 0 ? 0.5 : 0);
}
/* Each value's real and imaginary parts must fit its vector's. */
static void geev(void) {
  double* const im = vt[0];
  fill(n);
  dgeev_("N", "V", &n, a, &lda, s, im, u, &lda, u, &lda, work, &lwork, &info, 1L, 1L);
  EACH(j, n) EACH(i, n) {
    const double other = im[j] == 0 ? 0 : fabs(im[j]) * (im[j] > 0 ? -u[j + 1][i] : u[j - 1][i]);
    expect(cblas_ddot(n, &given[0][i], ld, u[j], 1), s[j] * u[j][i] + other);
  }
}
static void zgeev(void) {
  static double complex z[ld][ld], w[ld], trace;
  EACH(j, n) EACH(i, n) z[j][i] = drand48() + I * drand48(), trace += (i == j) * z[j][i];
  zgeev_("N", "N", &n, z, &lda, w, u, &lda, u, &lda, work, &(int){999}, s, &info, 1L, 1L);
  EACH(i, n) trace -= w[i];
  expect(cabs(trace), 0);
}
/* B is the first column of A. */
static void sysv(void) {
  fill(n);
  memcpy(u, given, sizeof u);
  dsysv_("L", &n, &one, a, &lda, ints, u, &lda, work, &lwork, &info, 1L);
  EACH(i, n) expect(u[0][i], i == 0);
}

int main(int argc, char** argv) {
  n = atoi(argv[1]), m = n + 5;
  for (char** job = argv + 2; *job; ++job) {
    info = -1;
    if (!strcmp(*job, "syevd")) syevd();
    if (!strcmp(*job, "syev")) syev();
    if (!strcmp(*job, "clustered_syev")) clustered_syev();
    if (!strcmp(*job, "sygv")) sygv();
    if (!strcmp(*job, "gels")) gels();
    if (!strcmp(*job, "orgqr")) orgqr();
    if (!strcmp(*job, "gesdd")) gesdd(n);
    if (!strcmp(*job, "singular_gesdd")) gesdd(n / 2);
    if (!strcmp(*job, "gelsd")) gelsd();
    if (!strcmp(*job, "geev")) geev();
    if (!strcmp(*job, "zgeev")) zgeev();
    if (!strcmp(*job, "sysv")) sysv();
    expect(info, 0);
  }
  printf("error %g\\n", error);
  return error > 200 * 0x1p-52;
}
"""


@unittest.skipUnless(FOLDER.exists(), "built without the CUDA toolkit")
class WholeTasks(ProcessTest):
    def setUp(self):
        super().setUp()
        self.client = self.program(DECOMPOSITIONS, "-O0")

    def decompose(self, *jobs, order=12, gpus=1, **settings):
        forced = {"TILEBLAS_OFFLOAD": "always", "LD_LIBRARY_PATH": FOLDER, "STRICT_CUDA_GPUS": gpus}
        command = [self.client, order, *jobs]
        return self.launch(command, forced | settings, preload=FOLDER / "libtileblas.so.0")

    def test_any_function_may_fail(self):
        jobs = {"Xsyevd": "syevd", "Xgeev": "geev", "Dsytrf": "sysv"}
        jobs |= dict.fromkeys(["Xgeqrf", "Dormqr", "Xgesvdp", "Xgesvd"], "gelsd")
        # A size is asked for when the task is planned, and again before the kernel.
        steps = [("", 1), ("_bufferSize", 1), ("_bufferSize", 2)]
        cases = [(jobs[name], f"cusolverDn{name}{end}", at) for name in jobs for end, at in steps]
        cases.append(("gelsd", "elementKernel", 9))
        for (job, function, call), (error, gpus, routes) in product(
            cases,
            [
                (2, 1, {"failed": 1, "offloaded": 1}),
                (700, 1, {"failed": 1, "no_device": 1}),
                (700, 2, {"offloaded": 2}),
            ],
        ):
            with self.subTest(function=function, call=call, error=error, gpus=gpus):
                failure = {"FAIL": function, "AT": call, "ERROR": error}
                settings = {f"STRICT_CUDA_{name}": value for name, value in failure.items()}
                run = self.decompose(job, job, gpus=gpus, **settings)
                self.assertEqual(run.counts(f"d{job}"), routes)
                self.assert_one_line(run.stderr, "GPU 0")

    def test_auto_keeps_sytrf_off_a_card_that_another_process_uses(self):
        client = self.program("""__attribute__((weak)) int tileblas_set();
          enum { N = 2600 };
          static double a[N][N], work[64 * N];
          int main(void) {
            int n = N, pivots[N], size = 64 * N, info;
            tileblas_set("OFFLOAD", "always"), multiply(64), tileblas_set("OFFLOAD", "auto");
            for (int i = 0; i < N; ++i) a[i][i] = 1;
            dsytrf_("L", &n, a, &n, pivots, work, &size, &info, 1L);
            return info;
          }""")
        # The double would be slow at that size, so a card fails as soon as it gets the call.
        settings = {"LD_LIBRARY_PATH": FOLDER, "STRICT_CUDA_FAIL": "cusolverDnDsytrf_bufferSize"}
        settings |= {"STRICT_CUDA_ERROR": 700, "preload": FOLDER / "libtileblas.so.0"}
        for gpus, shared, route in [(1, 0, "failed"), (1, 1, "busy"), (2, 1, "failed")]:
            run = self.launch(
                [client], STRICT_CUDA_GPUS=gpus, STRICT_CUDA_SHARED=shared, **settings
            )
            self.assertEqual(run.counts("dsytrf"), {route: 1})
            self.assertEqual(f"GPU {shared}" in run.stderr, route == "failed")

    def test_a_singular_matrix_has_an_accurate_svd(self):
        run = self.decompose("singular_gesdd", "gesdd", "singular_gesdd")
        self.assertEqual((run.counts("dgesdd"), run.stderr), ({"offloaded": 3}, ""))

    def test_only_a_singular_matrix_takes_the_slow_svd(self):
        for job, route in [("gesdd", "offloaded"), ("singular_gesdd", "failed")]:
            run = self.decompose(job, STRICT_CUDA_FAIL="cusolverDnXgesvd")
            self.assertEqual(run.counts("dgesdd"), {route: 1})

    def test_so_does_one_that_the_fast_svd_gives_up_on(self):
        failure = {"STRICT_CUDA_FAIL": "cusolverDnXgesvdp", "STRICT_CUDA_ERROR": 1}
        run = self.decompose("gesdd", TILEBLAS_STRICT=1, **failure)
        self.assertEqual((run.counts("dgesdd"), run.stderr), ({"offloaded": 1}, ""))

    def lie(self, job, function, operand, way, **settings):
        lie = {"LIES": f"cusolverDn{function}", "LIE_IN": operand, "LIE": way}
        settings |= {f"STRICT_CUDA_{name}": value for name, value in lie.items()}
        return self.decompose(job, TILEBLAS_STRICT=1, **settings)

    def test_a_wrong_result_with_an_info_of_zero_is_computed_again_by_the_cpu(self):
        of_values, of_vectors = "slight nan swapped", "slight nan swapped repeated top"
        for job, routine, function, lies_by_operand in [
            ("syevd", "dsyevd", "Xsyevd", {0: of_vectors, 1: of_values + " reversed"}),
            ("syev", "dsyev", "Xsyevd", {0: "repeated", 1: of_values}),
            ("sygv", "dsygv", "Xsyevd", {0: "slight", 1: "slight"}),
            ("sygv", "dsygv", "Potrf", {0: "slight"}),
            ("gesdd", "dgesdd", "Xgesvdp", {1: of_values, 2: of_vectors, 3: of_vectors}),
            ("singular_gesdd", "dgesdd", "Xgesvd", {1: of_values, 2: "repeated", 3: "slight"}),
            ("gesdd", "dgesdd", "Xgeqrf", {0: "slight top"}),
            ("gesdd", "dgesdd", "Dormqr", {0: of_vectors}),
            ("gels", "dgels", "Xgeqrf", {0: of_vectors, 1: of_values}),
            ("gels", "dgels", "Dormqr", {0: "slight"}),
            ("gelsd", "dgelsd", "Xgesvd", {1: "slight", 3: "slight"}),
            ("geev", "dgeev", "Xgeev", {1: of_values, 2: of_vectors}),
            ("zgeev", "zgeev", "Xgeev", {1: of_values + " twice", 2: of_vectors + " long"}),
            ("sysv", "dsysv", "Dsytrf", {0: "slight nan swapped", 1: "nan swapped"}),
        ]:
            for operand, ways in lies_by_operand.items():
                for way in ways.split():
                    with self.subTest(job=job, function=function, operand=operand, way=way):
                        run = self.lie(job, function, operand, way)
                        self.assertEqual(run.counts(routine), {"check_failed": 1})
                        self.assertEqual(run.stderr, "")

    def test_a_wrong_panel_of_qr_in_strips_is_computed_again_by_the_cpu(self):
        for operand, way in [(0, "slight"), (0, "top"), (0, "nan"), (1, "slight"), (1, "swapped")]:
            with self.subTest(operand=operand, way=way):
                run = self.lie(
                    "orgqr", "Xgeqrf", operand, way, TILEBLAS_TILE=4, TILEBLAS_LOG="info"
                )
                self.assertIn("failed its check", run.stderr)

    def test_the_gpus_share_qr_in_strips(self):
        run = self.decompose(
            "orgqr", "gels", order=34, gpus=2, TILEBLAS_TILE=4, TILEBLAS_LOG="info"
        )
        self.assertNotIn("leaving the call", run.stderr)
        self.assertGreater(total(run, "bytes_peer"), 0)

    def test_the_log_says_which_check_failed(self):
        run = self.lie("syevd", "Xsyevd", 0, "repeated", TILEBLAS_LOG="info")
        self.assertIn("since the vectors are not orthogonal", run.stderr)

    def test_the_values_of_a_cluster_are_put_in_order(self):
        run = self.lie("clustered_syev", "Xsyevd", 1, "disordered")
        self.assertEqual(run.counts("dsyev"), {"offloaded": 1})

    def test_a_size_that_cusolver_refuses_goes_quietly_to_the_cpu(self):
        for limit, route in [(11, "unsupported"), (12, "offloaded")]:
            run = self.decompose("syevd", "orgqr", STRICT_CUDA_MAX_ORDER=limit, TILEBLAS_STRICT=1)
            self.assertEqual((run.counts("dsyevd"), run.stderr), ({route: 1}, ""))
            self.assertEqual(run.counts("dorgqr"), {"offloaded": 1})

    def test_so_does_a_call_that_does_not_converge(self):
        for function, job, routine in [
            ("cusolverDnXsyevd", "syevd", "dsyevd"),
            ("cusolverDnXgesvdp", "gesdd", "dgesdd"),
            ("cusolverDnXgesvd", "gelsd", "dgelsd"),
            ("cusolverDnXgeev", "geev", "dgeev"),
            ("cusolverDnDsytrf", "sysv", "dsysv"),
        ]:
            run = self.decompose(job, "orgqr", STRICT_CUDA_DIVERGES=function, TILEBLAS_STRICT=1)
            self.assertEqual((run.counts(routine), run.stderr), ({"unsupported": 1}, ""))
            self.assertEqual(set(run.counts("dorgqr")), {"offloaded"})

    def test_the_log_gives_the_memory_that_a_call_lacks(self):
        for job in ("syevd", "gelsd"):
            run = self.decompose(job, job, order=32, TILEBLAS_MEMORY="16K", TILEBLAS_STRICT=1)
            self.assertEqual(run.counts(f"d{job}"), {"no_memory": 2})
            self.assert_one_line(run.stderr, "TILEBLAS_MEMORY", "16384")
            needed = int(re.search(r"needs (\d+) bytes", run.stderr)[1])
            run = self.decompose(job, order=32, TILEBLAS_MEMORY=needed - 1)
            self.assertEqual(run.counts(f"d{job}"), {"no_memory": 1})
            run = self.decompose(job, order=32, TILEBLAS_MEMORY=needed)
            self.assertEqual((run.counts(f"d{job}"), run.stderr), ({"offloaded": 1}, ""))
            self.assertEqual(total(run, "peak_bytes"), needed)
