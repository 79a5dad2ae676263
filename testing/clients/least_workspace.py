"""Compares the least workspaces that tileblas offloads with those that a LAPACK accepts.

Its arguments are a library whose XERBLA returns, and the LAPACK. It prints each disagreement.
"""

import ctypes
import itertools
import sys
from ctypes import byref, c_char_p, c_double, c_int

ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
LAPACK = ctypes.CDLL(sys.argv[2], ctypes.RTLD_GLOBAL)
TILEBLAS = ctypes.CDLL(None)
TILEBLAS.tileblas_last_route.restype = c_char_p

PLENTY = 20_000
WORKSPACES = {name: (c_double * (2 * PLENTY))() for name in ("work", "rwork", "iwork")}

# As LAPACK names them. What is not a flag, a size or a bound is an array of zeros.
SELECTION = "vl vu il iu abstol found w z ld"
ARGUMENTS = {
    "syev": "job uplo n a ld w work lwork rwork",
    "syevd": "job uplo n a ld w work lwork rwork lrwork iwork liwork",
    "syevr": f"job range uplo n a ld {SELECTION} isuppz work lwork rwork lrwork iwork liwork",
    "syevx": f"job range uplo n a ld {SELECTION} work lwork rwork iwork ifail",
    "sygv": "itype job uplo n a ld b ld w work lwork rwork",
    "sygvd": "itype job uplo n a ld b ld w work lwork rwork lrwork iwork liwork",
    "sygvx": f"itype job range uplo n a ld b ld {SELECTION} work lwork rwork iwork ifail",
    "geev": "left job n a ld w wi vl ld vr ld work lwork rwork",
    "geevx": "balance left job sense n a ld w wi vl ld vr ld lo hi scale norm e v work lwork iwork",
    "gesdd": "job m n a ld s u ld vt ld work lwork rwork iwork",
    "gesvd": "job jobvt m n a ld s u ld vt ld work lwork rwork",
    "gelsd": "m n nrhs a ld b ld s rcond rank work lwork rwork iwork",
    "gels": "job m n nrhs a ld b ld work lwork",
    "geqrf": "m n a ld tau work lwork",
    "orgqr": "m n k a ld tau work lwork",
    "ormqr": "job trans m n k a ld tau c ld work lwork",
}
JOBS = {"gesdd": "NASO", "gesvd": "NASO", "gels": "N", "ormqr": "LR"}


class Call:
    def __init__(self, precision, routine, **given):
        is_complex = precision == "z"
        twins = {"sy": "he", "or": "un"} if is_complex else {}
        self.symbol = f"{precision}{twins.get(routine[:2], routine[:2])}{routine[2:]}_"
        self.names = [n for n in ARGUMENTS[routine].split() if is_complex or "rwork" not in n]
        if is_complex and "wi" in self.names:
            self.names.remove("wi")
        self.workspaces = [name for name in self.names if name in ("lwork", "lrwork", "liwork")]
        self.given = given
        self.step = 2 if is_complex else 1

    def __call__(self, library, **sizes):
        """Returns `info`. A and B are the identity, except that a general A is not triangular."""
        m, n = self.given["m"], self.given["n"]
        values = {"uplo": "L", "range": "A", "trans": "N", "itype": 1, "k": min(m, n)}
        values |= {"left": "N", "balance": "B", "sense": "N"}
        values |= {"ld": max(m, n)} | dict.fromkeys(self.workspaces, PLENTY) | self.given | sizes
        arguments = []
        for name in self.names:
            value = values.get(name)
            if name in WORKSPACES:
                arguments.append(WORKSPACES[name])
            elif value is None:
                size = values["ld"] * max(m, n, values["nrhs"])
                array = (c_double * (2 * size))()
                for i in range(min(m, n) if name in ("a", "b") else 0):
                    array[i * (values["ld"] + 1) * self.step] = 1
                for i in range(n - 1 if name == "a" and "left" in self.names else 0):
                    array[(i * (n + 1) + 1) * self.step], array[(i * (n + 1) + n) * self.step] = (
                        1,
                        1,
                    )
                arguments.append(array)
            else:
                arguments.append(value.encode() if isinstance(value, str) else byref(c_int(value)))
        info = c_int(99)
        getattr(library, self.symbol)(*arguments, byref(info), *[ctypes.c_size_t(1)] * 4)
        return info.value

    def error(self, workspace):
        return -1 - self.names.index(workspace)

    def least(self, workspace):
        """By LAPACK's own check, whose inner calls are kept on the CPU."""
        TILEBLAS.tileblas_set(b"OFFLOAD", b"never")
        refused, accepted = 0, PLENTY
        while accepted - refused > 1:
            size = (refused + accepted) // 2
            if self(LAPACK, **{workspace: size}) == self.error(workspace):
                refused = size
            else:
                accepted = size
        TILEBLAS.tileblas_set(b"OFFLOAD", b"always")
        return accepted

    def expect(self, workspace, size, *wanted):
        got = self(TILEBLAS, **{workspace: size}), TILEBLAS.tileblas_last_route()
        if got != wanted:
            print(self.symbol, self.given, f"{workspace} = {size}:", got, "not", wanted)

    def check(self):
        m, n, job = self.given["m"], self.given["n"], self.given["job"]
        for workspace in self.workspaces:
            least = self.least(workspace)
            if self.symbol == "dgesdd_" and m < n and job != "N":
                # MKL asks only for what a direct reduction takes.
                least = min(least, 3 * m + max(n, (4 if job == "O" else 3) * m * m + 4 * m))
            self.expect(workspace, least, 0, b"offloaded")
            self.expect(workspace, least - 1, self.error(workspace), b"invalid")


def cases(routine):
    names = ARGUMENTS[routine].split()
    if "m" in names:
        # On both sides of the ratios at which the SVDs begin with a QR factorisation.
        shapes = [(1, 1), (5, 1), (9, 9), (13, 9), (14, 9), (16, 9), (17, 9), (60, 2)]
        if routine == "gelsd":
            shapes += [(13, 13), (14, 14), (26, 26)]
        if routine != "orgqr":
            shapes += [(n, m) for m, n in shapes if m != n]
    else:
        shapes = [(n, n) for n in (1, 2, 7)]
    jobs = JOBS.get(routine, "NV") if "job" in names else "N"
    right_jobs = "NASO" if "jobvt" in names else "N"
    counts = (1, 12) if "nrhs" in names else (1,)
    for (m, n), job, jobvt, nrhs in itertools.product(shapes, jobs, right_jobs, counts):
        if job + jobvt != "OO":
            yield {"m": m, "n": n, "job": job, "jobvt": jobvt, "nrhs": nrhs}


def main():
    for precision, routine in itertools.product("dz", ARGUMENTS):
        for case in cases(routine):
            Call(precision, routine, **case).check()
    print("compared")


if __name__ == "__main__":
    main()
