"""The kinds of matrix that structured_matrices.py sweeps, made from one seeded `Source`."""

from functools import partial

import numpy as np
import scipy.linalg as sl
from numpy.linalg import norm

DTYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}


class Source:
    """The random parts, in double precision, from which one precision's matrices are made."""

    def __init__(self, n, precision, seed):
        self.n, self.dtype, self.i = n, DTYPES[precision], np.arange(n)
        limits = np.finfo(self.dtype)
        self.eps, self.tiny, self.huge = float(limits.eps), float(limits.tiny), float(limits.max)
        self.wide = complex if precision in "cz" else float
        self.rng = np.random.default_rng(seed)
        self.e, self.probe = self.normal(n, n), self.normal(n, 4) / 2
        self.q = np.linalg.qr(self.e)[0]
        self.h = (self.e + self.e.conj().T) / (4 * norm(self.e[0]))  # Its norm is about 0.7.
        self.definite = np.eye(n) + self.h
        self.limit = 10 * n * self.eps  # For Frobenius norms, which products with `probe` estimate.

    def normal(self, *shape):
        x = self.rng.standard_normal(shape)
        return x + 1j * self.rng.standard_normal(shape) if self.wide is complex else x

    def some(self, share, *shape):
        return self.rng.random(shape) < share

    def routine(self, name):
        twin = "unmqr" if name == "ormqr" and self.wide is complex else name
        find = sl.get_blas_funcs if name in ("trmm", "trsm") else sl.get_lapack_funcs
        return find(twin, dtype=self.dtype)


def gram(x, weights=1):
    return (x * weights) @ x.conj().T


def band(diagonal, beside):
    return np.diag(diagonal) + np.diag(beside, 1) + np.diag(beside.conj(), -1)


def graph(links):
    return 1.0 * (np.triu(links, 1) | np.triu(links, 1).T)


def laplacian(links):
    return np.diag(links.sum(1)) - links


def kernel(s, dimensions, typical):
    """A Gaussian kernel of random points, whose median element is `typical`."""
    products = gram(s.rng.standard_normal((s.n, dimensions)))
    distances = np.diag(products) + np.diag(products)[:, None] - 2 * products
    return typical ** (distances / np.median(distances))


def graded(s, side, depth, order):
    """Gives a matrix, the scales of its rows and of its columns, and its singular values."""
    least = {"strongly": s.eps**0.75, "mildly": 1e-3 if s.eps < 1e-10 else 0.1}
    least = least.get(depth, s.eps ** (0.3 if side == "both" else 0.6))
    power = {"falling": s.i / s.n, "rising": s.i[::-1] / s.n, "once": s.i == s.n // 3}[order]
    d, ones = least**power, np.ones(s.n)
    if side != "both":
        return (s.q * d, ones, d, d) if side == "columns" else (s.q * d[:, None], d, ones, d)
    # The Cayley transform of a graded skew matrix is unitary, and keeps the grading of d².
    skew = (np.triu(s.h, 1) - np.tril(s.h, -1)) * np.minimum(d / d[:, None], d[:, None] / d) / 2
    return gram(np.linalg.solve(np.eye(s.n) - skew, np.eye(s.n) + skew), d * d), d, d, d * d


def saddle_point(s):
    """A definite matrix, bordered by constraints and a block of zeros."""
    is_constraint = s.i >= 2 * s.n // 3
    return np.where(is_constraint & is_constraint[:, None], 0, s.definite)


def unbalanced(s, a, decades):
    d = 10 ** (decades * s.rng.random(s.n))
    return a * d / d[:, None]


def reducible(s):
    """An eighth of its values are isolated at each end, once its rows are in the right order."""
    is_core, order = abs(s.i - s.n / 2) < 3 * s.n / 8, s.rng.permutation(s.n)
    return np.where(is_core & is_core[:, None], s.e, np.triu(s.e))[np.ix_(order, order)]


# Traits: `general` is not Hermitian; `tall` and `wide` may be cut to that shape; `stays` must be
# offloaded; `exact` has its diagonal for eigenvalues; `blocks` has blocks of 17 on its diagonal.
CUT, COMMON = "tall wide", "tall wide stays"
KINDS = {
    "even spectrum": ("", lambda s: gram(s.q, np.linspace(1, s.eps, s.n) * (-1) ** s.i)),
    "geometric spectrum": ("", lambda s: gram(s.q, np.geomspace(1, s.eps, s.n) * (-1) ** s.i)),
    "cluster at eps": ("", lambda s: gram(s.q, np.where(s.i == 0, 1, s.eps))),
    "cluster at one": ("", lambda s: gram(s.q, np.where(s.i == 0, s.eps, 1))),
    "glued Wilkinson": ("", lambda s: band(abs(s.i % 21 - 10), s.eps ** ((s.i[1:] % 21 == 0) / 2))),
    "random": (COMMON, lambda s: s.h),
    **{f"rank {k}": (COMMON, lambda s, k=k: gram(s.e[:, :k])) for k in (1, 2, 7)},
    "rank n/10": (COMMON, lambda s: gram(s.e[:, : s.n // 10])),
    "ones": (COMMON, lambda s: np.ones((s.n, s.n))),
    "constant blocks": (COMMON, lambda s: s.h[np.ix_(5 * s.i // s.n, 5 * s.i // s.n)]),
    "zero rows": (COMMON + " general", lambda s: s.e * s.some(0.7, s.n, 1)),
    "zero features": (COMMON, lambda s: gram(s.e[:, :7] * s.some(0.1, s.n, 1))),
    "zeros": (CUT + " exact", lambda s: np.zeros((s.n, s.n))),
    "identity": (CUT + " exact", lambda s: np.eye(s.n)),
    "diagonal": (CUT + " exact", lambda s: np.diag(s.rng.integers(-9, 10, s.n) / 7)),
    "permutation": (CUT + " general", lambda s: s.rng.permutation(np.eye(s.n))),
    "block diagonal": ("blocks", lambda s: s.h * (s.i // 17 == s.i[:, None] // 17)),
    "tridiagonal": (CUT, lambda s: band(s.e[0].real, s.e[1, 1:])),
    "bidiagonal": ("general", lambda s: np.eye(s.n) + 2 * np.eye(s.n, k=1)),
    "nonsymmetric": ("general stays", lambda s: s.e),
    "Toeplitz": (
        "general stays",
        lambda s: sum(x * np.eye(s.n, k=k) for k, x in enumerate((0.12, 0.7, 0.1), -1)),
    ),
    "companion": ("general", lambda s: np.vstack([s.e[0], np.eye(s.n - 1, s.n)])),
    "defective": (
        "general",
        lambda s: s.q @ (np.eye(s.n) + np.diag(s.i[1:] % 4 > 0, 1)) @ s.q.conj().T,
    ),
    "badly balanced": ("general", lambda s: unbalanced(s, s.e, 4)),
    "reducible": ("general", reducible),
    "cyclic": ("general", lambda s: np.roll(np.eye(s.n), 1, 0)),
    "shifted cycle": (
        "general stays",
        lambda s: np.eye(s.n) + np.roll(np.diag(s.e[0] / abs(s.e[0])), 1, 1),
    ),
    "singular": ("general", lambda s: s.e[:, : s.n // 2] @ s.e[s.n // 2 : 2 * (s.n // 2)]),
    "Markov": ("general stays", lambda s: abs(s.e) / abs(s.e).sum(1, keepdims=True)),
    "saddle point": ("stays", saddle_point),
    "zero diagonal": ("stays", lambda s: s.h * (s.i != s.i[:, None])),
    "bipartite graph": (COMMON, lambda s: graph((s.i[:, None] < s.n // 3) & (s.i >= s.n // 3))),
    "star graph": (COMMON, lambda s: graph(np.outer(s.i == 0, s.i > 0))),
    "sparse graph": (COMMON, lambda s: graph(s.some(1.5 / s.n, s.n, s.n))),
    "graph Laplacian": (COMMON, lambda s: laplacian(graph(s.some(3 / s.n, s.n, s.n)))),
    "wide kernel": ("stays", lambda s: kernel(s, 3, 0.7)),
    "narrow kernel": ("stays", lambda s: kernel(s, 200, s.tiny**0.73)),
    "grid kernel": ("stays", lambda s: np.exp(-(((s.i - s.i[:, None]) / 4) ** 2))),
    "nearly diagonal": ("", lambda s: np.diag(1 + s.rng.random(s.n)) + s.h * s.tiny**0.48),
    "scale near underflow": (CUT, lambda s: s.h * (s.tiny / s.eps)),
    "scale near overflow": (CUT, lambda s: s.h * (s.huge / s.n)),
    "scale small": (CUT, lambda s: s.h * s.tiny**0.33),
    "scale large": (CUT, lambda s: s.h * s.huge**0.35),
    "scale 1e-12": (CUT, lambda s: s.h * 1e-12),
}
for side, traits in ("rows", "general wide"), ("columns", "general tall"), ("both", ""):
    depths = "strongly", "strongly", "strongly", "fairly", "mildly"
    for depth, order in zip(depths, ("falling", "rising", "once", "falling", "rising")):
        make = partial(graded, side=side, depth=depth, order=order)
        KINDS[f"graded {side} {depth} {order}"] = traits + " stays" * (depth == "mildly"), make
