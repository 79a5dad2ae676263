"""Whole jobs in numpy, scipy and scikit-learn, as their users write them.

A job makes its data without the BLAS, and returns the work that is to be timed. That returns arrays
whose magnitudes do not depend on where they were computed; their signs may.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse.linalg
from numpy.typing import NDArray

Array = NDArray[Any]
Work = Callable[[], Sequence[Array]]


@dataclass
class Job:
    make: Callable[..., Work]
    sizes: Sequence[int]
    size_text: str = "{}"
    # Of the results' norm. An iteration stops at its own tolerance, or amplifies rounding errors.
    tolerance: float = 1e-6


random = np.random.default_rng(0)


def matrix(rows: int, cols: int) -> Array:
    a = random.random((rows, cols))
    a -= 0.5
    return a


def shifted(a: Array, shift: float) -> Array:
    a.flat[:: len(a) + 1] += shift
    return a


def symmetric(n: int) -> Array:
    a = matrix(n, n)
    for start in range(0, n, 256):
        strip = slice(start, start + 256)
        a[strip, :start] = a[:start, strip].T
        a[strip, strip] += a[strip, strip].T.copy()
    return a


def definite(n: int) -> Array:
    return shifted(symmetric(n), n)


def clusters(count: int, features: int, centres: int) -> Array:
    points: Array = matrix(count, features) + matrix(centres, features)[np.arange(count) % centres]
    return points


# Dense solves, decompositions and fits


def product(n: int) -> Work:
    a, b = matrix(n, n), matrix(n, n)
    return lambda: [a @ b]


def solve(make: Callable[[int], Array], solver: Callable[[Array, Array], Array], n: int) -> Work:
    a, b = make(n), random.random(n)
    return lambda: [solver(a, b)]


def square(n: int) -> Array:
    return matrix(n, n)


def inv(n: int) -> Work:
    a = square(n)
    return lambda: [np.linalg.inv(a)]


def decompose(make: Callable[[int], Array], function: Callable[[Array], Any], n: int) -> Work:
    a = make(n)
    return lambda: function(a)


def lstsq(m: int, n: int) -> Work:
    a, b = matrix(m, n), random.random(m)
    return lambda: np.linalg.lstsq(a, b, rcond=None)[:1]


def expm(n: int) -> Work:
    a = square(n) / n**0.5
    return lambda: [scipy.linalg.expm(a)]


def cholesky_after_failure(n: int) -> Work:
    a, indefinite = definite(n), shifted(symmetric(n), -1)

    def work() -> Sequence[Array]:
        with suppress(np.linalg.LinAlgError):
            scipy.linalg.cho_factor(indefinite.T, check_finite=False)
        return [scipy.linalg.cho_factor(a.T, check_finite=False)[0][0].copy() for _ in range(6)]

    return work


def pca(m: int, n: int) -> Work:
    from sklearn.decomposition import PCA

    x = matrix(m, n)
    return lambda: [PCA().fit(x).components_]


def kernel_ridge(n: int) -> Work:
    from sklearn.kernel_ridge import KernelRidge

    x, y = matrix(n, 100), random.random(n)
    return lambda: [KernelRidge(kernel="rbf").fit(x, y).dual_coef_]


def eig(n: int) -> Work:
    a = square(n)
    return lambda: [np.sort(abs(np.linalg.eig(a)[0]))]


# Iterations on one large matrix


def eigsh(n: int) -> Work:
    a, start = symmetric(n), random.random(n)
    return lambda: scipy.sparse.linalg.eigsh(a, 10, which="LA", v0=start, tol=1e-8)[:1]


def svds(m: int, n: int) -> Work:
    a, start = matrix(m, n), random.random(n)
    return lambda: scipy.sparse.linalg.svds(a, 10, v0=start, tol=1e-4)[1:2]


def gmres(n: int) -> Work:
    a, b = shifted(square(n), 0.3 * n**0.5), random.random(n)
    return lambda: scipy.sparse.linalg.gmres(a, b, rtol=1e-14, restart=min(n, 300), maxiter=1)[:1]


def logistic(m: int, n: int) -> Work:
    from sklearn.linear_model import LogisticRegression

    x = matrix(m, n)
    x *= np.geomspace(1, 0.01, n)
    y = x.sum(axis=1) + random.standard_normal(m) > 0
    return lambda: [LogisticRegression(tol=0, max_iter=100).fit(x, y).decision_function(x)]


def subspace(n: int) -> Work:
    a, start = symmetric(n), matrix(n, 64)

    def work() -> Sequence[Array]:
        x = start
        for _ in range(40):
            x = a @ x
            x /= np.linalg.norm(x, axis=0)
        return [x]

    return work


def time_steps(n: int) -> Work:
    a, start = definite(n), random.random(n)

    def work() -> Sequence[Array]:
        factors, x = scipy.linalg.lu_factor(a), start
        for _ in range(100):
            x = scipy.linalg.lu_solve(factors, n * x, check_finite=False)
        return [x]

    return work


def nmf(m: int, n: int) -> Work:
    from sklearn.decomposition import NMF

    x = random.random((m, n))
    model = NMF(48, init="random", solver="mu", max_iter=30, tol=0, random_state=0)
    return lambda: [model.fit_transform(x)]


# Calls from many threads


def neighbours(m: int, n: int) -> Work:
    from sklearn.neighbors import NearestNeighbors

    x = matrix(m, n)
    return lambda: NearestNeighbors(algorithm="brute").fit(x).kneighbors()[:1]


def kmeans(m: int, n: int) -> Work:
    from sklearn.cluster import KMeans

    x = matrix(m, n)
    centres = x[: min(256, m // 4)]
    return lambda: [
        np.array(KMeans(len(centres), init=centres, n_init=1, max_iter=25).fit(x).inertia_)
    ]


def mixture(m: int, n: int) -> Work:
    from sklearn.mixture import GaussianMixture

    x = clusters(m, n, 8)
    model = GaussianMixture(8, max_iter=3, tol=0, random_state=0)
    return lambda: [np.sort(model.fit(x).means_, axis=0)]


def in_threads(order: int, tasks: int) -> Work:
    from joblib import Parallel, delayed

    a, b = square(order), square(order)

    def task(shift: int) -> Any:
        return (a @ (b + shift)).trace()

    threads = Parallel(n_jobs=-1, prefer="threads")
    return lambda: [np.array(threads(delayed(task)(shift) for shift in range(tasks)))]


# Many small calls


def network(m: int, n: int) -> Work:
    from sklearn.neural_network import MLPRegressor

    x = matrix(m, n)
    model = MLPRegressor(hidden_layer_sizes=(512, 256), batch_size=min(m, 512), solver="sgd")
    model.set_params(max_iter=3, random_state=0)
    return lambda: [model.fit(x, x[:, 0] * x[:, -1]).predict(x)]


def many(function: Callable[[Array], Any], calls: int) -> Work:
    """The orders are from 100 to 600, and the small ones are the more common."""
    matrices = [definite(round(n)) / n for n in np.geomspace(100, 600, 12)]
    turns = random.integers(len(matrices), size=calls)
    return lambda: [np.array([function(matrices[turn]).trace() for turn in turns])]


def square_root(a: Array) -> Any:
    values, vectors = np.linalg.eigh(a)
    return vectors * values**0.5 @ vectors.T


def solve_by_cholesky(a: Array) -> Any:
    return scipy.linalg.cho_solve(scipy.linalg.cho_factor(a), a)


def short_scripts(count: int) -> Work:
    """Nearly all of their time is the loading of libraries, each of which tileblas looks at."""
    source = "from sklearn import cluster; print(cluster.k_means([[1], [2], [9]], 2, n_init=9)[2])"
    command = [sys.executable, "-c", source]
    return lambda: [np.array([float(subprocess.check_output(command)) for _ in range(count)])]


BY = "{} × {}"
JOBS = {
    "numpy.matmul": Job(product, [10000]),
    "numpy.solve": Job(partial(solve, square, np.linalg.solve), [12000]),
    "numpy.inv": Job(inv, [8000]),
    "numpy.eigh": Job(partial(decompose, symmetric, np.linalg.eigh), [5000]),
    "numpy.svd": Job(partial(decompose, square, np.linalg.svd), [3000]),
    "numpy.qr": Job(partial(decompose, square, np.linalg.qr), [6000]),
    "numpy.lstsq": Job(lstsq, [20000, 2500], BY),
    "scipy.expm": Job(expm, [4000]),
    "scipy.cho_factor": Job(cholesky_after_failure, [7000], "{}, six after one that fails"),
    "sklearn.pca": Job(pca, [20000, 3000], BY),
    "sklearn.kernel_ridge": Job(kernel_ridge, [12000]),
    "numpy.eig": Job(eig, [2000]),
    "scipy.solve": Job(partial(solve, symmetric, scipy.linalg.solve), [9000], "{}, indefinite"),
    "scipy.eigsh": Job(eigsh, [16000], "{}, 10 values"),
    "scipy.svds": Job(svds, [30000, 8000], BY + ", 10 values"),
    "scipy.gmres": Job(gmres, [16000], "{}, 300 steps"),
    "sklearn.logistic": Job(logistic, [100000, 2000], BY + ", 100 steps", 1e-3),
    "numpy.subspace": Job(subspace, [16000], "{}, 40 products by 64 columns"),
    "scipy.lu_solve": Job(time_steps, [10000], "{}, 100 steps"),
    "sklearn.nmf": Job(nmf, [20000, 5000], BY + ", 30 steps"),
    "sklearn.neighbours": Job(neighbours, [30000, 640], BY),
    "sklearn.kmeans": Job(kmeans, [200000, 256], BY),
    "sklearn.mixture": Job(mixture, [30000, 256], BY),
    "joblib.small": Job(partial(in_threads, 400), [1000], "{} products of order 400"),
    "joblib.large": Job(partial(in_threads, 2000), [64], "{} products of order 2000"),
    "sklearn.network": Job(network, [60000, 784], BY),
    "small.products": Job(partial(many, lambda a: a @ (a + 1)), [6000], "{} calls"),
    "small.solves": Job(partial(many, solve_by_cholesky), [1500], "{} calls"),
    "small.eigh": Job(partial(many, square_root), [300], "{} calls"),
    "small.scripts": Job(short_scripts, [2], "{} that import scikit-learn"),
}
