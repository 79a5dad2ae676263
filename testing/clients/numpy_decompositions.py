"""numpy's and scipy's decompositions, judged by residuals and orthogonality."""

import numpy as np
import scipy.linalg as sl

RANDOM = np.random.default_rng(1)


def near(got, want):
    """In the precision of `got`."""
    tolerance = 32 * max(got.shape) * np.finfo(got.dtype).eps * max(1, np.abs(want).max())
    assert got.shape == want.shape and np.abs(got - want).max() <= tolerance, (got, want)


def adjoint(x):
    return x.conj().T


def orthonormal(q):
    near(adjoint(q) @ q, np.eye(q.shape[1]))


def general(dtype, *shape):
    x = RANDOM.uniform(-1, 1, (2, *shape))
    return (x[0] + 1j * x[1] if np.dtype(dtype).kind == "c" else x[0]).astype(dtype)


def eigenproblems(dtype, n=11):
    x, y = general(dtype, n, n), general(dtype, n, n) / n
    a, b = x + adjoint(x), y + adjoint(y) + 2 * np.eye(n, dtype=dtype)
    w, z = np.linalg.eigh(a)
    near(a @ z, z * w)
    orthonormal(z)
    near(np.linalg.eigvalsh(np.triu(a), "U"), w)
    near(sl.eigvalsh(a), w)

    by_value = {"subset_by_value": ((w[1] + w[2]) / 2, (w[5] + w[6]) / 2)}
    subsets = [({"subset_by_index": (2, 5)}, w[2:6]), (by_value, w[2:6])]
    for driver in ("ev", "evd", "evr", "evx"):
        for subset, wanted in [({}, w), *(subsets if driver in ("evr", "evx") else [])]:
            values, z = sl.eigh(np.tril(a), driver=driver, **subset)
            near(values, wanted)
            near(a @ z, z * values)
            orthonormal(z)

    for kind in (1, 2, 3):
        for driver, subset in [("gv", None), ("gvd", None), ("gvx", (1, 3))]:
            w, z = sl.eigh(a, b, type=kind, driver=driver, subset_by_index=subset, lower=kind != 2)
            assert len(w) == (3 if subset else n)
            near([a, a @ b, b @ a][kind - 1] @ z, (b @ z if kind == 1 else z) * w)
            near(adjoint(z) @ (sl.solve(b, z) if kind == 3 else b @ z), np.eye(len(w)))


def singular_values(a):
    k = min(a.shape)
    for full in (False, True):
        by_scipy = [sl.svd(a, full, lapack_driver=driver) for driver in ("gesdd", "gesvd")]
        for u, s, vt in [np.linalg.svd(a, full), *by_scipy]:
            near(u[:, :k] * s @ vt[:k], a)
            orthonormal(u)
            orthonormal(adjoint(vt))
    near(np.linalg.svd(a, compute_uv=False), s)
    near(sl.svdvals(a), s)


def qr(a):
    for q, r in [np.linalg.qr(a), np.linalg.qr(a, "complete"), sl.qr(a), sl.qr(a, mode="economic")]:
        near(q @ np.triu(r), a)
        orthonormal(q)
    c = general(a.dtype, 2, len(a))
    near(sl.qr_multiply(a, c)[0], c @ q)


def least_squares(a, rank):
    b = general(a.dtype, len(a), 3)
    inverse = np.linalg.pinv(a, 1e-4)
    near(a @ inverse @ a, a)
    near(inverse @ a @ inverse, inverse)
    near(sl.pinv(a, rtol=1e-4), inverse)
    for x, squares, found, _ in (np.linalg.lstsq(a, b, 1e-4), sl.lstsq(a, b, 1e-4)):
        assert found == rank
        near(x, inverse @ b)
        if rank == a.shape[1] < len(a):
            near(squares, (np.abs(a @ x - b) ** 2).sum(axis=0))
    if rank == min(a.shape):
        padded = np.zeros((max(a.shape), 3), a.dtype)
        padded[: len(b)] = b
        _, x, info = sl.get_lapack_funcs("gels", [a])(a, padded)
        assert info == 0
        near(x[: a.shape[1]], inverse @ b)


for dtype in (np.float32, np.float64, np.complex64, np.complex128):
    eigenproblems(dtype)
    tall = general(dtype, 19, 7)
    repeated = np.hstack([tall[:, :4], tall[:, :3]])
    for a, rank in [(tall, 7), (tall.T, 7), (repeated, 4), (repeated.T, 4)]:
        singular_values(a)
        qr(a)
        least_squares(a, rank)
print("right")
