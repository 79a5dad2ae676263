"""Netlib's own testers, with every call forced through tiny tiles."""

import os
import re
import sys
import unittest
from itertools import product
from pathlib import Path

from harness import (
    FORCED,
    GENERAL_EIGEN,
    INDEFINITE,
    SOLVERS,
    SOURCE,
    SYSTEM_LIBRARIES,
    WHOLE,
    ProcessTest,
    in_precision,
    machine_has_gpu,
    needs,
)

BLAS = Path(os.environ.get("NETLIB_BLAS_FOLDER", SYSTEM_LIBRARIES / "blas"))
LAPACK = Path(os.environ.get("NETLIB_LAPACK_FOLDER", SYSTEM_LIBRARIES / "lapack"))


def with_values(text, label, values):
    """Replaces one of a tester's lists, and the count on the line above it."""
    pattern = rf"(?im)^\d+(.*\n)[\d ]+({label}\b)"
    edited, found = re.subn(pattern, rf"{len(values.split())}\g<1>{values} \g<2>", text)
    assert found == 1, label
    return edited


class NetlibTest(ProcessTest):
    math = "native"
    mostly_on_the_cpu = ()
    tolerated = "^$"

    def run_tester(self, program, text, libraries, settings):
        """Returns what it printed. These programs exit with 0 whatever they find."""
        path = os.pathsep.join([*map(str, libraries), os.environ.get("LD_LIBRARY_PATH", "")])
        settings = settings | {"TILEBLAS_MATH": self.math}
        run = self.launch([program], settings, stdin=text, LD_LIBRARY_PATH=path.strip(os.pathsep))
        output = run.stdout + "".join(file.read_text() for file in self.folder.glob("*.out"))
        self.assertNotRegex(
            re.sub(self.tolerated, "", output), r"\*\*\*|(?i:failed|fatal|suspect)|test\("
        )
        for name, entry in run.report["routines"].items():
            if name in in_precision(name[0], f"{WHOLE} {INDEFINITE} {GENERAL_EIGEN}"):
                # Some are reached only with the extreme scales that are left to the CPU.
                self.assertLessEqual(set(entry["declined"]), {"invalid", "empty", "unsupported"})
                continue
            self.assertGreater(entry["offloaded"], 0, name)
            reasons = {"invalid", "empty", "overlap"}
            if name[1:] in SOLVERS.split():
                reasons.add("unsupported")
                if name[1:] not in self.mostly_on_the_cpu:
                    self.assertGreater(
                        entry["offloaded"], entry["declined"].get("unsupported", 0), name
                    )
            self.assertLessEqual(set(entry["declined"]), reasons, name)
        emulated = sum(device["emulated_flops"] for device in run.report["devices"])
        self.assertEqual(emulated > 0, self.math == "forced")
        for file in self.folder.glob("*.out"):
            file.unlink()
        return output, run.report


@needs((BLAS / "xblat3d").exists(), "libblas-test")
class Level3(NetlibTest):
    devices = "host,host"

    def check(self, program, data, passes_per_routine):
        for precision, routines in zip("sdcz", (6, 6, 9, 9)):
            with self.subTest(precision):
                text = (BLAS / data.format(precision)).read_text()
                text = with_values(text, "VALUES OF N", "0 1 4 7")
                settings = FORCED | {"TILEBLAS_DEVICES": self.devices, "TILEBLAS_TILE": 3}
                output, report = self.run_tester(
                    BLAS / program.format(precision), text, [BLAS], settings
                )
                self.assertEqual(output.count("PASSED"), passes_per_routine * routines)
                self.assertEqual(output.count("ERROR-EXITS"), routines)
                self.assertEqual(len(report["routines"]), routines)

    def test_fortran(self):
        self.check("xblat3{}", "{}blat3.in", 2)

    def test_cblas(self):
        self.check("x{}cblat3", "{}in3", 3)


@unittest.skipUnless(machine_has_gpu(), "this machine has no GPU")
class Level3OnTheGpu(Level3):
    devices = "0"


@needs((BLAS / "xblat2d").exists(), "libblas-test")
class Level2(ProcessTest):
    devices = "host,host"

    def check(self, program, data, passes_per_routine):
        # Under the second cap, the CPU has part of each large matrix.
        for precision, cap in zip("sdcz", ("1M", "4K", "1M", "8K")):
            ours = in_precision(precision, "gemv symv trsv")
            text = with_values((BLAS / data.format(precision)).read_text(), "VALUES OF N", "0 2 35")
            others = rf"(?im)^((?!(?:cblas_)?(?:{'|'.join(ours)}))[sdcz]\w+ +)T"
            run = self.launch(
                [BLAS / program.format(precision)],
                FORCED | {"TILEBLAS_DEVICES": self.devices, "TILEBLAS_KEEP": "always"},
                stdin=re.sub(others, r"\1F", text),
                TILEBLAS_MEMORY=cap,
                LD_LIBRARY_PATH=f"{BLAS}:{os.environ.get('LD_LIBRARY_PATH', '')}".strip(":"),
            )
            output = run.stdout + "".join(file.read_text() for file in self.folder.glob("*.out"))
            self.assertNotRegex(output, r"\*\*\*|(?i:failed|fatal|suspect)")
            self.assertGreaterEqual(output.count("PASSED"), 3 * passes_per_routine)
            for routine in ours:
                self.assertLessEqual(set(run.counts(routine)), {"offloaded", "invalid", "empty"})
                self.assertIn("offloaded", run.counts(routine))

    def test_fortran(self):
        self.check("xblat2{}", "{}blat2.in", 2)

    def test_cblas(self):
        self.check("x{}cblat2", "{}in2", 3)


@unittest.skipUnless(machine_has_gpu(), "this machine has no GPU")
class Level2OnTheGpu(Level2):
    devices = "0,0"


class EmulatedLevel3(Level3):
    math = "forced"


class EmulatedLevel3OnTheGpu(Level3OnTheGpu):
    math = "forced"


@needs((LAPACK / "xlintstd").exists() and (LAPACK / "liblapack.so.3").exists(), "liblapack-test")
class LapackTest(NetlibTest):
    devices = "host"

    def check(self, program, text, tile):
        """Returns what the tester printed, and the routines that it had offloaded."""
        settings = FORCED | {"TILEBLAS_DEVICES": self.devices, "TILEBLAS_TILE": tile}
        output, report = self.run_tester(LAPACK / program, text, [LAPACK, BLAS], settings)
        return output, {
            name[1:] for name, entry in report["routines"].items() if entry["offloaded"]
        }


def linear_equations(precision, sizes, paths):
    """The input of xlintst, with only the test paths that match a pattern."""
    text = (LAPACK / f"{precision}test.in").read_text()
    for label, values in [("M", sizes), ("N", sizes), ("NRHS", "6"), ("NB", "3")]:
        text = with_values(text, f"Values of {label}", values)
    return re.sub(rf"(?m)^{precision.upper()}(?!{paths})\w\w\b.*\n", "", text)


class ReferenceLapackOnOurBlas(LapackTest):
    devices = "host,host"

    def test_the_other_kinds_of_matrix(self):
        for precision in "dz":
            with self.subTest(precision):
                text = linear_equations(precision, "0 3 13", "(?!GE|PO|TR)")
                # A host device's SVD needs a value of ILAENV, which only the tests of LS set.
                text = re.sub(r"(?ms)(^\wGB .*)(^\wLS .*?\n)", r"\2\1", text)
                output, routines = self.check(f"xlintst{precision}", text, tile=5)
                self.assertGreater(output.count("passed the threshold"), 35)
                self.assertLessEqual({"gemm", "trsm", "trmm"}, routines)


class LinearEquations(LapackTest):
    def test_general_definite_and_triangular_matrices(self):
        for precision in "sdcz":
            with self.subTest(precision):
                text = linear_equations(precision, "0 1 9", "GE|PO|TR")
                output, routines = self.check(f"xlintst{precision}", text, tile=4)
                # Routines and drivers are counted apart, and TR has no drivers.
                self.assertEqual(output.count("passed the threshold"), 5)
                self.assertEqual(output.count("passed the tests of the error exits"), 5)
                self.assertLessEqual(set(SOLVERS.split()) - {"lauum"}, routines)

    def test_the_packed_format_which_alone_calls_lauum(self):
        for precision in "sdcz":
            with self.subTest(precision):
                text = (LAPACK / f"{precision}test_rfp.in").read_text()
                for label, values in [("N", "19"), ("NRHS", "2")]:
                    text = with_values(text, f"Values of {label}", values)
                output, routines = self.check(f"xlintstrf{precision}", text, tile=4)
                self.assertRegex(output, r"PF drivers +passed the threshold")
                self.assertLessEqual({"potrf", "trtri", "lauum"}, routines)


class EmulatedLinearEquations(LapackTest):
    math = "forced"

    def test_general_and_definite_matrices(self):
        output, _ = self.check("xlintstd", linear_equations("d", "0 1 9", "GE|PO"), tile=4)
        self.assertEqual(output.count("passed the threshold"), 4)


class LinearEquationsOnThreeDevices(LinearEquations):
    devices = "host,host,host"


@unittest.skipUnless(machine_has_gpu(), "this machine has no GPU")
class LinearEquationsOnTheGpu(LinearEquations):
    devices = "0"


class LinearEquationsOnFourLogicalGpus(LinearEquationsOnTheGpu):
    devices = "0,0,0,0"


@unittest.skipUnless(machine_has_gpu(), "this machine has no GPU")
class EmulatedLinearEquationsOnTheGpu(EmulatedLinearEquations):
    devices = "0"


def eigenvalue_input(file, **lists):
    """The input of xeigtst for the drivers alone, with those sizes and the first block size."""
    text = (LAPACK / file).read_text()
    text = re.sub(r"(?m)^\d+( +Number of (values of NB|parameter values))", r"1\1", text)
    if not file.endswith("sg.in"):  # Its drivers count as routines.
        text = re.sub(r"(?m)^T( +Put T to test the LAPACK routines)", r"F\1", text)
    for label, values in lists.items():
        text = re.sub(rf"(?m)^[\d ]+(Values of {label}\b)", rf"{values} \1", text, count=1)
        text = re.sub(
            rf"(?m)^\d+( +Number of values of {label}\b)", rf"{len(values.split())}\1", text
        )
    return text


class WholeTasks(LapackTest):
    tile = 64
    # The testers mostly give these a tiny ABSTOL. POTRF is the first inner call of such a pair.
    mostly_on_the_cpu = ("syevr", "syevx", "sygvx", "heevr", "heevx", "hegvx", "potrf", "geevx")

    def check_routines(self, program, text, routines, passes):
        """`unsupported` is for the kinds of matrix that are scaled to near over- or underflow."""
        settings = FORCED | {"TILEBLAS_DEVICES": self.devices, "TILEBLAS_TILE": self.tile}
        output, report = self.run_tester(LAPACK / program, text, [LAPACK, BLAS], settings)
        self.assertEqual(len(re.findall("pass(ed)? the threshold", output)), passes, output)
        for name in in_precision(program[-1], routines):
            entry = report["routines"][name]
            share = 30 if name[1:] in self.mostly_on_the_cpu else 3
            self.assertGreaterEqual(
                share * entry["offloaded"], max(1, entry["declined"].get("unsupported", 0)), name
            )


class Eigenproblems(WholeTasks):
    def test_symmetric_and_hermitian_matrices(self):
        for precision in "sdcz":
            with self.subTest(precision):
                text = eigenvalue_input("sep.in", N="0 1 9")
                self.check_routines(f"xeigtst{precision}", text, "syev syevd syevr syevx", 1)


class DefinitePairs(WholeTasks):
    def test_every_type_of_problem(self):
        for precision in "sdcz":
            with self.subTest(precision):
                text = eigenvalue_input(f"{precision}sg.in", N="0 5")
                # The other kinds of matrix differ in their scale or their bandwidth.
                text = re.sub(r"(?m)^(\wSG) 21$", r"\1 9\n1 2 3 4 5 8 9 10 13", text)
                self.check_routines(f"xeigtst{precision}", text, "sygv sygvd sygvx", 1)


class SingularValues(WholeTasks):
    def test_tall_wide_and_square_matrices(self):
        for precision in "sdcz":
            with self.subTest(precision):
                text = eigenvalue_input("svd.in", M="0 7 3 4", N="1 3 7 4")
                self.check_routines(f"xeigtst{precision}", text, "gesdd gesvd", 1)


class QrAndLeastSquares(WholeTasks):
    def test_factors_and_solutions(self):
        for precision in "sdcz":
            with self.subTest(precision):
                text = linear_equations(precision, "0 3 9", "QR|LS")
                self.check_routines(f"xlintst{precision}", text, "geqrf orgqr ormqr gels gelsd", 2)


class QrInStrips(QrAndLeastSquares):
    devices, tile = "host,host", 2


class IndefiniteSystems(WholeTasks):
    def test_real_and_complex_symmetric_matrices(self):
        for precision in "sdcz":
            with self.subTest(precision):
                text = linear_equations(precision, "0 1 2 9", "SY")
                self.check_routines(f"xlintst{precision}", text, INDEFINITE, 2)


class GeneralEigenproblems(WholeTasks):
    # Tests 5 to 8 compare bits with a call for left vectors too, which stays on the CPU. The other
    # two patterns are for the heading and the count that come with them.
    tolerated = r"test\( [5-8]\)|VERSION 3\.\*|tests failed to pass"

    def test_both_drivers(self):
        for precision, path in product("sdcz", ("EV", "VX")):
            with self.subTest(precision + path):
                name = precision.upper() + path
                text = re.search(
                    rf"(?ms)^{name} .*?^{name} 21.*?\n", (LAPACK / f"{precision}ed.in").read_text()
                )[0]
                sizes = r"4\g<1>0 1 2 7 " if path == "EV" else r"2\g<1>0 6 "
                text = re.sub(r"(?m)^7( .*\n).*(?=Matrix dim)", sizes, text)
                routine = "geev" if path == "EV" else "geevx"
                self.check_routines(
                    f"xeigtst{precision}", text + "0 0\n" * (path == "VX"), routine, 1
                )


@needs((LAPACK / "liblapack.so.3").exists(), "liblapack3")
class LeastWorkspace(ProcessTest):
    def test_what_the_reference_accepts_is_offloaded_and_one_less_gets_its_error(self):
        xerbla = self.library("xerbla.so", "void xerbla_(void) {}")
        client = SOURCE / "testing/clients/least_workspace.py"
        command = [sys.executable, client, xerbla, LAPACK / "liblapack.so.3"]
        run = self.launch(command, FORCED, TILEBLAS_DEVICES="host", LD_LIBRARY_PATH=BLAS)
        self.assertEqual(run.stdout, "compared\n")


# The product of the singular values is the determinant, which the smallest decide as much as any.
GRADED_SVD = """
#include <math.h>
int main(void) {
  enum { n = 40, size = 20000 };
  static double a[n][n], b[n][n], lu[n][n], s[n], u[n][n], v[n][n], work[size], reals[size];
  static int ints[size], order = n, many = size, rank, info;
  for (int j = 0; j < n; ++j)
    for (int i = 0; i < n; ++i) a[j][i] = lu[j][i] = (b[j][i] = drand48() - 0.5) * pow(0.1, j);
  dgesvdq_("H", "P", "N", "A", "A", &order, &order, a, &order, s, u, &order, v, &order, &rank, ints,
           &many, work, &many, reals, &many, &info, 1L, 1L, 1L, 1L, 1L);
  dgetrf_(&order, &order, lu, &order, ints, &info);
  double ratio = 1;
  for (int i = 0; i < n; ++i) ratio *= s[i] / fabs(lu[i][i]);
  printf("%.6f", ratio);
  dgesvd_("N", "N", &order, &order, b, &order, s, u, &order, v, &order, work, &many, &info, 1L, 1L);
}
"""


class InnerCalls(ProcessTest):
    def test_gesvdq_keeps_its_tiny_singular_values_while_the_programs_gesvd_is_offloaded(self):
        run = self.launch([self.program(GRADED_SVD)], FORCED)
        self.assertEqual((run.stdout, run.counts("dgesvd")["offloaded"]), ("1.000000", 1))


@unittest.skipUnless(machine_has_gpu(), "this machine has no GPU")
class EigenproblemsOnTheGpu(Eigenproblems):
    devices = "0"


@unittest.skipUnless(machine_has_gpu(), "this machine has no GPU")
class DefinitePairsOnTheGpu(DefinitePairs):
    devices = "0"


@unittest.skipUnless(machine_has_gpu(), "this machine has no GPU")
class SingularValuesOnTheGpu(SingularValues):
    devices = "0"


@unittest.skipUnless(machine_has_gpu(), "this machine has no GPU")
class QrAndLeastSquaresOnTheGpu(QrAndLeastSquares):
    devices = "0"


@unittest.skipUnless(machine_has_gpu(), "this machine has no GPU")
class IndefiniteSystemsOnTheGpu(IndefiniteSystems):
    devices = "0"


@unittest.skipUnless(machine_has_gpu(), "this machine has no GPU")
class GeneralEigenproblemsOnTheGpu(GeneralEigenproblems):
    devices = "0"


@unittest.skipUnless(machine_has_gpu(), "this machine has no GPU")
class QrInStripsOnTheGpu(QrInStrips):
    devices = "0,0"
