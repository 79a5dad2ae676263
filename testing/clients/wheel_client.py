"""A product, a solve, an eigh and a kept operand. Prints the CUDA libraries that it maps."""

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
with tileblas.constant(a):
    assert np.allclose(a @ np.ones(n), a.sum(axis=1)) and np.allclose(a @ np.zeros(n), 0)
assert sum(device["bytes_reused"] for device in tileblas.report()["devices"]) > 0

maps = Path("/proc/self/maps").read_text()
print(
    *sorted(set(re.findall(r"/.*/lib(?:cublas|cusolver|cusparse|cudart|nvJitLink).*", maps))),
    sep="\n",
)
