"""Julia, through the file that forwards its BLAS and LAPACK."""

import shutil
import unittest

from harness import BUILD, FORCED, ProcessTest

SCRIPT = """
include(ARGS[1])
using LinearAlgebra
function work(T)
    A = T[1 / (i + 2j) + (i == j) for i in 1:60, j in 1:60]
    S = A' * A
    H = Hermitian(S)
    [A * A, S, A \\ S, inv(A), cholesky(H).U, UpperTriangular(A) * S, eigvals(H)]
end
for T in (Float32, Float64, ComplexF32, ComplexF64)
    Tileblas.set("offload", "never")
    expected = work(T)
    Tileblas.set("offload", "always")
    @assert all(work(T) .≈ expected)
end
ones(20, 20) * ones(20, 20)
println(Tileblas.last_route())
try Tileblas.set("tile", "many") catch error println(typeof(error)) end
Tileblas.release()
"""


@unittest.skipUnless(shutil.which("julia"), "not installed: julia")
class Julia(ProcessTest):
    def test_products_and_solvers_are_offloaded(self):
        command = ["julia", "-e", SCRIPT, BUILD / "share/tileblas/tileblas.jl"]
        run = self.launch(command, FORCED, preload=None)
        self.assertEqual(run.stdout, "offloaded\nArgumentError\n")
        for precision in "sdcz":
            for routine in ("gemm", "trmm", "getrf", "getrs", "getri", "potrf"):
                self.assertIn("offloaded", run.counts(precision + routine))
