"""Julia, through the file that forwards its BLAS and LAPACK."""

import shutil
import unittest

from harness import BUILD, FORCED, ProcessTest, in_precision

SCRIPT = """
include(ARGS[1])
using LinearAlgebra
function work(T)
    A = T[1 / (i + 2j) + (i == j) for i in 1:60, j in 1:60]
    S = A' * A
    H = Hermitian(S)
    [A * A, S, A \\ S, inv(A), cholesky(H).U, UpperTriangular(A) * S, eigvals(H)]
end
function decompose(T)
    A = T[1 / (i + 2j) + (i == j) * j for i in 1:14, j in 1:9] .* (T <: Complex ? T(1 + 2im) : 1)
    H = Hermitian(A' * A)
    for (values, Z) in (eigen(H), eigen(H, 2:4))
        @assert H * Z ≈ Z * Diagonal(values) && Z' * Z ≈ I
    end
    for X in (A, Matrix(A'))
        U, S, V = svd(X)
        @assert U * Diagonal(S) * V' ≈ X && U' * U ≈ I && V' * V ≈ I && svdvals(X) ≈ S
    end
end
for T in (Float32, Float64, ComplexF32, ComplexF64)
    Tileblas.set("offload", "never")
    expected = work(T)
    Tileblas.set("offload", "always")
    @assert all(work(T) .≈ expected)
    decompose(T)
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
            for name in in_precision(precision, "syevr gesdd"):
                self.assertEqual(set(run.counts(name)) - {"disabled"}, {"offloaded"}, name)
