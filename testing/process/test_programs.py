"""The programs that people really run, each with its result checked and its offloads counted."""

import os
import shutil
import unittest

from harness import (
    BUILD,
    CLIENTS,
    FORCED,
    LIBRARY,
    SOURCE,
    SYSTEM_LIBRARIES,
    WHOLE,
    ProcessTest,
    counts,
    in_precision,
    machine_has_gpu,
    needs,
    python,
    python_with,
    scenario,
)

NUMPY_CLIENT = SOURCE / "testing/clients/numpy_client.py"
NUMPY_BLAS = {"dgemm", "dsyrk", "zgemm", "dtrmm", "dtrsm", "dsymm"}
NUMPY_LAPACK = {"dgesv", "zgesv", "dgetrf", "dgetrs", "dgetri", "dgecon"}
NUMPY_LAPACK |= {"dpotrf", "dpotrs", "dpocon", "dtrtrs"}
NUMPY_ROUTINES = NUMPY_BLAS | NUMPY_LAPACK
DECOMPOSITIONS = SOURCE / "testing/clients/numpy_decompositions.py"
DROP_IN = BUILD / "lib/tileblas"


BRINGS_A_BLAS = "import numpy, scipy, os; assert os.path.isdir(numpy.__path__[0] + '.libs') == "
WHEELS = python_with(BRINGS_A_BLAS + "True")
DEBIAN = python_with(BRINGS_A_BLAS + "False")


class ProgramTest(ProcessTest):
    def assert_offloads(self, run, routines):
        self.assertEqual((run.stdout.strip(), run.stderr), ("right", ""))
        offloaded = {name for name, entry in run.report["routines"].items() if entry["offloaded"]}
        self.assertLessEqual(set(routines), offloaded)

    def assert_offloads_all(self, run, routines):
        """Every call of them, so that no job or shape passes on the CPU."""
        self.assert_offloads(run, routines)
        for name in routines:
            self.assertEqual(list(run.counts(name)), ["offloaded"], name)


class Python(ProgramTest):
    @needs(WHEELS, "numpy and scipy from PyPI")
    def test_wheels(self):
        self.assert_offloads(self.launch([WHEELS, NUMPY_CLIENT], FORCED), NUMPY_ROUTINES)

    @needs(WHEELS, "numpy and scipy from PyPI")
    def test_wheels_keep_their_own_blas_for_calls_and_for_tiles(self):
        for offload in ("auto", "always"):
            run = self.launch(
                [WHEELS, NUMPY_CLIENT], FORCED, TILEBLAS_OFFLOAD=offload, TILEBLAS_LOG="info"
            )
            self.assertRegex(run.stderr, r"the CPU's \w+ is in .*numpy\.libs")
            self.assertNotRegex(run.stderr, r"is in /(usr/)?lib/[^/]*/libopenblas")

    @unittest.skipUnless(machine_has_gpu(), "this machine has no GPU")
    @needs(WHEELS, "numpy and scipy from PyPI")
    def test_wheels_on_the_gpu(self):
        run = self.launch([WHEELS, NUMPY_CLIENT], FORCED, TILEBLAS_DEVICES=0)
        self.assert_offloads(run, NUMPY_ROUTINES)

    @needs(DEBIAN, "python3-scipy")
    def test_debian(self):
        self.assert_offloads(self.launch([DEBIAN, NUMPY_CLIENT], FORCED), NUMPY_ROUTINES)


class PythonDecompositions(ProgramTest):
    def check(self, interpreter, devices="host"):
        settings = {"TILEBLAS_DEVICES": devices, "TILEBLAS_OFFLOAD": "always"}
        run = self.launch([interpreter, DECOMPOSITIONS], settings)
        self.assert_offloads_all(run, [name for p in "sdcz" for name in in_precision(p, WHOLE)])

    @needs(WHEELS, "numpy and scipy from PyPI")
    def test_wheels(self):
        self.check(WHEELS)

    @unittest.skipUnless(machine_has_gpu(), "this machine has no GPU")
    @needs(WHEELS, "numpy and scipy from PyPI")
    def test_wheels_on_the_gpu(self):
        self.check(WHEELS, devices=0)

    @needs(DEBIAN, "python3-scipy")
    def test_debian(self):
        self.check(DEBIAN)


OCTAVE = """
a = mod((1:70)' * (1:50), 7) - 3; t = eye(50) + triu(mod((1:50)' + (1:50), 2), 25);
product = @(x, y) squeeze(sum(x .* permute(y, [3 1 2]), 2));
assert(a * t, product(a, t)); assert(a' * a, product(a', a));
assert(t \\ product(t, a'), a');
s = product(a', a) + eye(50); g = flipud(s); r = chol(s);
assert(product(g, g \\ a'), a', 1e-9); assert(product(r', r), s, 1e-9);
assert(product(g, inv(g)), eye(50), 1e-9); assert(product(s, inv(s)), eye(50), 1e-9);
disp right
"""

R = """
a <- outer(1:70, 1:50) %% 7 - 3; u <- diag(50); u[1:20, 30:50] <- 1
product <- function(x, y) apply(y, 2, function(column) colSums(t(x) * column))
stopifnot(a %*% u == product(a, u), crossprod(a) == product(t(a), a),
          backsolve(u, product(u, t(a))) == t(a))
s <- product(t(a), a) + diag(50); g <- s[50:1, ]; r <- chol(s)
near <- function(x, y) max(abs(x - y)) < 1e-9
stopifnot(near(product(g, solve(g, t(a))), t(a)), near(product(t(r), r), s),
          near(product(g, solve(g)), diag(50)), near(product(s, chol2inv(r)), diag(50)))
cat("right")
"""
OCTAVE_COMMAND = ["octave-cli", "--no-history", "--norc", "--eval", OCTAVE]

OCTAVE_DECOMPOSITIONS = """
randn("seed", 1);
near = @(x, y) assert(norm(x - y, 1) < 1e-11);
orthonormal = @(q) near(q' * q, eye(columns(q)));
for part = [0, 1i]
  a = randn(17, 9) + part * randn(17, 9); h = a' * a; h += h'; b = eye(9) + diag(1:9) + h / 50;
  [v, d] = eig(h); near(h * v, v * d); orthonormal(v); near(eig(h), diag(d));
  [v, d] = eig(h, b); near(h * v, b * v * d); near(v' * b * v, eye(9));
  g = a(1:9, :); [v, d] = eig(g); near(g * v, v * d); near(sum(eig(g)), trace(g));
  for x = {a, a'}
    x = x{1};
    for driver = {"gesvd", "gesdd"}
      svd_driver(driver{1});
      [u, s, v] = svd(x); near(u * s * v', x); orthonormal(u); orthonormal(v);
      [u, s, v] = svd(x, "econ"); near(u * s * v', x); orthonormal(u); orthonormal(v);
      near(svd(x), diag(s));
    end
    [q, r] = qr(x); near(q * r, x); orthonormal(q); assert(istriu(r));
    [q, r] = qr(x, 0); near(q * r, x); orthonormal(q);
    y = randn(rows(x), 2); near(x \\ y, v * (s \\ (u' * y)));
  end
end
disp right
"""

R_DECOMPOSITIONS = """
set.seed(1)
near <- function(x, y) stopifnot(max(abs(x - y)) < 1e-11)
adjoint <- function(x) Conj(t(x))
orthonormal <- function(q) near(adjoint(q) %*% q, diag(ncol(q)))
real <- matrix(rnorm(153), 17)
for (a in list(real, t(real), real + 1i * rnorm(153))) {
  h <- adjoint(a) %*% a; e <- eigen(h, symmetric = TRUE)
  near(h %*% e$vectors, e$vectors %*% diag(e$values)); orthonormal(e$vectors)
  near(eigen(h, symmetric = TRUE, only.values = TRUE)$values, e$values)
  s <- svd(a); near(s$u %*% (s$d * adjoint(s$v)), a); orthonormal(s$u); orthonormal(s$v)
  full <- svd(a, nrow(a), ncol(a)); orthonormal(full$u); orthonormal(full$v)
  near(svd(a, 0, 0)$d, s$d)
}
for (g in list(real[1:9, ], real[1:9, ] + 1i * real[9:17, ])) {
  e <- eigen(g); near(g %*% e$vectors, e$vectors %*% diag(e$values))
}
p <- prcomp(real); near(cov(p$x), diag(p$sdev^2)); orthonormal(p$rotation)
near(p$x %*% t(p$rotation), scale(real, scale = FALSE))
q <- qr(real, LAPACK = TRUE); near(qr.Q(q) %*% qr.R(q), real[, q$pivot])
cat("right")
"""


class Languages(ProgramTest):
    @needs(shutil.which("octave-cli"), "octave")
    def test_octave(self):
        routines = "dgemm dsyrk dtrtrs dgetrf dgetrs dgetri dgecon dpotrf dpotri"
        self.assert_offloads(self.launch(OCTAVE_COMMAND, FORCED), routines.split())

    @needs(shutil.which("Rscript"), "r-base-core")
    def test_r(self):
        routines = "dgemm dsyrk dtrsm dgesv dgecon dpotrf dpotri"
        self.assert_offloads(self.launch(["Rscript", "-e", R], FORCED), routines.split())

    @needs(shutil.which("octave-cli"), "octave")
    def test_octave_decompositions(self):
        run = self.launch([*OCTAVE_COMMAND[:-1], OCTAVE_DECOMPOSITIONS], FORCED)
        routines = "syev sygv geevx gesvd gesdd geqrf orgqr gelsd"
        self.assert_offloads_all(run, in_precision("d", routines) | in_precision("z", routines))

    @needs(shutil.which("Rscript"), "r-base-core")
    def test_r_decompositions(self):
        run = self.launch(["Rscript", "-e", R_DECOMPOSITIONS], FORCED)
        self.assert_offloads_all(
            run, ["dsyevr", "zheev", "dgesdd", "zgesdd", "dormqr", "dgeev", "zgeev"]
        )

    @needs(shutil.which("Rscript"), "r-base-core")
    def test_r_with_the_whole_blas_or_the_reference_lapack(self):
        run = self.launch(["Rscript", "-e", R], FORCED, preload=None, R_LD_LIBRARY_PATH=DROP_IN)
        self.assert_offloads(run, ["dgemm"])
        solve = "stopifnot(solve(diag(40) * 2) == diag(40) / 2); cat('right')"
        preload = f"{LIBRARY}:{SYSTEM_LIBRARIES}/lapack/liblapack.so.3"
        for lapack, routine in [("on", "dgesv"), ("off", "dtrsm")]:
            command = ["Rscript", "-e", solve]
            run = self.launch(command, FORCED, preload=preload, TILEBLAS_LAPACK=lapack)
            self.assert_offloads(run, [routine])

    @needs((CLIENTS / "scalapack_client").exists(), "libscalapack-openmpi-dev")
    def test_scalapack_on_four_ranks(self):
        mpirun = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-np", 4]
        mpirun += ["--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
        command = [*mpirun, "-x", f"LD_PRELOAD={LIBRARY}", CLIENTS / "scalapack_client"]
        run = self.launch(command, FORCED, preload=None)
        self.assertEqual(run.stdout.split(), ["right"] * 4)
        self.assertEqual([set(counts(report)) for report in run.reports], [{"offloaded"}] * 4)


class WholeBlas(ProgramTest):
    def test_has_all_three_levels_also_behind_a_link(self):
        (self.folder / "libblas.so.3").symlink_to(DROP_IN / "libblas.so.3")
        source = """
from ctypes import CDLL, byref, c_double, c_int
blas = CDLL("libblas.so.3")
one, x = byref(c_int(1)), byref(c_double(2))
y = c_double(1)
blas.daxpy_(one, x, x, one, byref(y), one)
blas.dgemv_(b"N", one, one, x, x, one, x, one, x, byref(y), one)
blas.dtrsm_(b"L", b"U", b"N", b"N", one, one, byref(c_double(1)), x, one, byref(y), one)
print("right" if y.value == 9 else y.value)
"""
        run = self.launch(python(source), FORCED, preload=None, LD_LIBRARY_PATH=self.folder)
        self.assert_offloads(run, ["dtrsm"])

    def test_links_as_lblas(self):
        (self.folder / "dot.c").write_text(
            "int ddot_(), dgemm_(); int main(int n) { return n > 1 && ddot_() + dgemm_(); }"
        )
        self.launch(["cc", "-std=gnu11", "dot.c", "-L", DROP_IN, "-lblas"], preload=None)
        self.assertIn(
            str(DROP_IN),
            self.launch(["ldd", "a.out"], preload=None, LD_LIBRARY_PATH=DROP_IN).stdout,
        )

    @unittest.skipUnless((BUILD / "strict_cuda").exists(), "built without the CUDA toolkit")
    def test_finds_the_cuda_module_beside_it(self):
        shutil.copytree(BUILD / "strict_cuda/tileblas", self.folder / "tileblas")
        library = shutil.copy(DROP_IN / "libblas.so.3", self.folder / "tileblas")
        settings = {"TILEBLAS_OFFLOAD": "always", "LD_LIBRARY_PATH": BUILD / "strict_cuda"}
        (self.folder / "libblas.so.3").symlink_to(library)
        run = self.launch(scenario("one_call"), settings, preload="./libblas.so.3")
        self.assertEqual(run.report["devices"][0]["name"], "Strict 0")

    @needs(DEBIAN, "python3-scipy")
    def test_under_numpy_and_also_beside_the_preloaded_library(self):
        for preload in (None, LIBRARY):
            run = self.launch(
                [DEBIAN, NUMPY_CLIENT], FORCED, preload=preload, LD_LIBRARY_PATH=DROP_IN
            )
            self.assert_offloads(run, NUMPY_ROUTINES if preload else NUMPY_BLAS)

    @needs(shutil.which("octave-cli"), "octave")
    def test_under_the_reference_lapack_a_solver_gains_too(self):
        path = os.pathsep.join(map(str, (DROP_IN, SYSTEM_LIBRARIES / "lapack")))
        run = self.launch(OCTAVE_COMMAND, FORCED, preload=None, LD_LIBRARY_PATH=path)
        self.assert_offloads(run, ["dgemm", "dsyrk", "dtrsm"])
