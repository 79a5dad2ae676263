"""Programs that pass 64-bit integers."""

from harness import FORCED, SYSTEM_LIBRARIES, needs, python
from test_programs import ProgramTest


class WideIntegers(ProgramTest):
    @needs((SYSTEM_LIBRARIES / "libopenblas64.so.0").exists(), "libopenblas64-0")
    def test_plain_names_with_64_bit_integers(self):
        # This OpenBLAS may lack GEMMT, whose width must then follow from its other symbols.
        source = """
from ctypes import CDLL, RTLD_GLOBAL, byref, c_double, c_int64
CDLL("libopenblas64.so.0", RTLD_GLOBAL)
blas = CDLL(None)
one, ld, x, y = byref(c_int64(1)), byref(c_int64(2**32)), byref(c_double(2)), c_double(1)
blas.dsyrk_(b"U", b"N", one, one, x, x, ld, x, byref(y), ld)
blas.dgemmt_(b"U", b"N", b"N", one, one, x, x, ld, x, ld, x, byref(y), ld)
print("right" if y.value == 28 else y.value)
"""
        self.assert_offloads(self.launch(python(source), FORCED), ["dsyrk", "dgemmt"])
        self.assertEqual(self.launch(python(source)).stdout, "right\n")

    @needs((SYSTEM_LIBRARIES / "libopenblas64.so.0").exists(), "libopenblas64-0")
    def test_lapack_with_64_bit_integers(self):
        # Pivots and `info` begin as all ones, which a store of 32 bits would leave half there.
        source = """
import random
from ctypes import CDLL, RTLD_GLOBAL, byref, c_double, c_int64
own = CDLL("libopenblas64.so.0", RTLD_GLOBAL)
n, size = 40, byref(c_int64(40))
pivots, work = (c_int64 * n)(*[-1] * n), (c_double * n**2)()
random.seed(1)

def call(name, *arguments, library=CDLL(None)):
    info = c_int64(-1)
    getattr(library, name)(*arguments, byref(info))
    assert info.value == 0, (name, info)

def copy(x):
    return (c_double * n**2)(*x)

def product(x, y):
    return [sum(x[i + k * n] * y[k + j * n] for k in range(n)) for j in range(n) for i in range(n)]

def check(x, y):
    assert all(abs(p - q) < 1e-9 for p, q in zip(x, y))

a, b = ([random.gauss(0, 1) for _ in range(n**2)] for _ in "ab")
lu, x, y = copy(a), copy(b), copy(b)
call("dgesv_", size, size, lu, size, pivots, x, size)
check(product(a, x), b)
call("dgetrs_", b"N", size, size, lu, size, pivots, y, size, library=own)
check(y, x)
call("dgetri_", size, lu, size, pivots, work, byref(c_int64(n**2)))
check(product(lu, b), x)

upper = [(i == j) * 9 + (i < j) * a[i + j * n] for j in range(n) for i in range(n)]
s = copy(product([upper[j + i * n] for j in range(n) for i in range(n)], upper))
call("dpotrf_", b"U", size, s, size)
check([(i <= j) * s[i + j * n] for j in range(n) for i in range(n)], upper)
print("right")
"""
        self.assert_offloads(self.launch(python(source), FORCED), ["dgesv", "dgetri", "dpotrf"])
        self.assertEqual(self.launch(python(source)).stdout, "right\n")

    def test_a_dimension_past_two_to_the_31(self):
        # Zero pages that are only read take no memory.
        source = """
import mmap, struct
from ctypes import CDLL, byref, c_float, c_int64
k = 2**31 + 5
memory = mmap.mmap(-1, 4 * k, flags=mmap.MAP_PRIVATE | 0x4000)  # MAP_NORESERVE
memory.madvise(mmap.MADV_HUGEPAGE)
memory[:4], memory[-4:] = struct.pack("f", 3), struct.pack("f", 4)
a, c, one = byref(c_float.from_buffer(memory)), c_float(), byref(c_int64(1))
depth = byref(c_int64(k))
CDLL(None).sgemm_64_(b"T", b"N", one, one, depth, byref(c_float(1)), a, depth, a, depth,
                     byref(c_float(0)), byref(c), one)
print("right" if c.value == 25 else c.value)
"""
        run = self.launch(python(source), TILEBLAS_DEVICES="host", TILEBLAS_OFFLOAD="always")
        self.assert_offloads(run, ["sgemm"])
