"""A product, a solve and an eigh under the wheel. Prints the CUDA libraries that it maps."""

import re
from pathlib import Path

import tileblas

assert tileblas.enable()

import numpy as np  # noqa: E402

n = 1500
a = np.random.default_rng(1).random((n, n)) + n * np.eye(n)
b = a @ a
assert np.allclose(np.linalg.solve(a, b), a)
symmetric = a + a.T
values, vectors = np.linalg.eigh(symmetric)
assert np.allclose(symmetric @ vectors, vectors * values)

maps = Path("/proc/self/maps").read_text()
print(
    *sorted(set(re.findall(r"/.*/lib(?:cublas|cusolver|cusparse|cudart|nvJitLink).*", maps))),
    sep="\n",
)
