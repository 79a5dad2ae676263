"""LAPACK on matrices whose structure or scale random ones lack."""

import unittest

from harness import SOURCE, ProcessTest, machine_has_gpu, needs
from test_programs import WHEELS


@needs(WHEELS, "numpy and scipy from PyPI")
class StructuredMatrices(ProcessTest):
    def sweep(self, devices, *arguments, **settings):
        client = SOURCE / "testing/clients/structured_matrices.py"
        run = self.launch(
            [WHEELS, client, *arguments], settings, TILEBLAS_DEVICES=devices, TILEBLAS_STRICT=1
        )
        self.assertIn("\n0 wrong, 0 unexpectedly declined", run.stdout)

    def test_on_a_host_device(self):
        self.sweep("host", 60, "--all")

    def test_qr_in_strips(self):
        self.sweep("host,host", 60, "--all", "--only=qr |gels ", TILEBLAS_TILE=16)

    @unittest.skipUnless(machine_has_gpu(), "this machine has no GPU")
    def test_on_the_gpu(self):
        self.sweep("0", 300)


class TallMatrices(ProcessTest):
    settings = {"TILEBLAS_DEVICES": "host", "TILEBLAS_OFFLOAD": "always", "TILEBLAS_MEMORY": "75M"}

    @needs(WHEELS, "numpy and scipy from PyPI")
    def test_larger_than_the_device_and_with_graded_columns(self):
        source = """
import numpy as np
a = np.random.default_rng(0).standard_normal((70000, 200))
q, r = np.linalg.qr(a)
assert abs(np.einsum("ij,j", q, r[:, -1]) - a[:, -1]).max() < 1e-12
assert abs(np.linalg.lstsq(a, a.sum(1))[0] - 1).max() < 1e-13
weighted = np.vstack([1e15 * a[:3], a[3:]])
assert np.linalg.svd(weighted, compute_uv=False)[-1] > 200
units = np.geomspace(1, 1e-12, 200)
assert abs(np.linalg.svd(q * units, compute_uv=False) / units - 1).max() < 1e-12
"""
        run = self.launch([WHEELS, "-c", source], self.settings)
        self.assertEqual(run.stderr, "")
        for routine in ("dgeqrf", "dorgqr", "dgelsd", "dgesdd"):
            self.assertEqual(set(run.counts(routine)), {"offloaded"})

    @needs(WHEELS, "numpy and scipy from PyPI")
    def test_gels_ends_as_on_the_cpu_for_a_repeated_zero_or_nearly_repeated_column(self):
        source = """
import numpy as np
from scipy.linalg.lapack import dgels
a = np.random.default_rng(0).standard_normal((70000, 200))
a[:, 0] = np.arange(len(a)) < 4
nearly_repeated = a[:, 0].copy()
nearly_repeated[-1] = 2**-50
for column in (a[:, 0], 0, nearly_repeated):
    a[:, 150] = column
    _, x, info = dgels(a, a[:, 1])
    print(info, info == 0 and abs(np.einsum("ij,j", a, x[:200]) - a[:, 1]).max() < 1e-12)
"""
        run = self.launch([WHEELS, "-c", source], self.settings)
        # Whether the CPU finds the repeated column's zero depends on its kernels.
        self.assertEqual(run.stdout, self.launch([WHEELS, "-c", source], preload=None).stdout)
        self.assertEqual(run.stdout.splitlines()[1:], ["151 False", "0 True"])
        self.assertEqual(run.counts("dgels"), {"unsupported": 1, "offloaded": 2})
        self.assertEqual(run.counts("dgeqrf"), {"unsupported": 1})
