"""numpy and scipy as people use them. einsum, which calls no BLAS, gives the right answers."""

import warnings

import numpy as np
import scipy.linalg

warnings.simplefilter("error")
random = np.random.default_rng(1)
a = random.standard_normal((70, 50))
z = a + 1j * random.standard_normal(a.shape)
square = random.standard_normal((50, 50)) + 20 * np.eye(50)


def check(got, left, right):
    np.testing.assert_allclose(got, np.einsum("ik,kj", left, right), atol=1e-10, equal_nan=False)


check(a @ square, a, square)
check(a.T @ a, a.T, a)
check(z @ z.conj().T, z, z.conj().T)
blas = scipy.linalg.blas
check(blas.dtrmm(1, square, a.T), np.triu(square), a.T)
check(a.T, np.triu(square), blas.dtrsm(1, square, a.T))
check(blas.dsymm(1, square + square.T, a.T), square + square.T, a.T)

definite = np.einsum("ki,kj", a, a) + np.eye(50)
identity = np.eye(50)
# Its rows are out of order, so that the factorisation has to pivot.
general = square[::-1]
check(a.T, general, np.linalg.solve(general, a.T))
check(z.T, 1j * general, np.linalg.solve(1j * general, z.T))
check(identity, general, np.linalg.inv(general))
lower = np.linalg.cholesky(definite)
check(definite, lower, lower.T)

check(a.T, general, scipy.linalg.solve(general, a.T))
check(a.T, definite, scipy.linalg.solve(definite, a.T, assume_a="pos"))
check(a.T, definite, scipy.linalg.cho_solve(scipy.linalg.cho_factor(definite), a.T))
check(a.T, lower, scipy.linalg.solve_triangular(lower, a.T, lower=True))
check(identity, general, scipy.linalg.inv(general))

# An estimate may flatter the matrix a little, but is never below the truth.
norm, inverse_norm = (np.abs(x).sum(axis=0).max() for x in (general, np.linalg.inv(general)))
rcond, info = scipy.linalg.lapack.dgecon(scipy.linalg.lu_factor(general)[0], norm)
assert info == 0 and 0.999 < rcond * norm * inverse_norm < 3, rcond
with np.testing.assert_raises(scipy.linalg.LinAlgWarning):
    scipy.linalg.solve(general * np.logspace(0, -20, 50), a.T)
with np.testing.assert_raises(np.linalg.LinAlgError):
    np.linalg.cholesky(definite - 50 * identity)
print("right")
