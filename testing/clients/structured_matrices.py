"""A seeded sweep of structured matrices through scipy.linalg. Run it under LD_PRELOAD.

It prints each result that is WRONG, each call that was DECLINED though it should be offloaded,
and each result that is POOR but no worse than the CPU's. Only a wrong result fails it.
The jobs take turns on the matrices, and the seed moves the turns.
"""

import argparse
import ctypes
import itertools
import re
import sys
import time
import zlib
from collections import Counter, namedtuple
from functools import cached_property, partial

import numpy as np
import scipy.linalg as sl
from matrix_kinds import KINDS, Source
from numpy.linalg import norm

TILEBLAS = ctypes.CDLL(None)
TILEBLAS.tileblas_last_route.restype = ctypes.c_char_p
# A job yields these. One that is `conditional` binds us only where the CPU meets it with ease.
Measure = namedtuple("Measure", "name error limit conditional", defaults=[False])


class Calls:
    """Makes calls under one value of TILEBLAS_OFFLOAD. All other arithmetic is the CPU's."""

    def __init__(self, offload):
        self.offload, self.route, self.seconds = offload, "offloaded", 0.0
        self.may_decline = offload == "never"

    def __call__(self, function, *args, **options):
        TILEBLAS.tileblas_set(b"OFFLOAD", self.offload.encode())
        start = time.perf_counter()
        try:
            return function(*args, **options)
        finally:
            self.seconds += time.perf_counter() - start
            if self.route == "offloaded":
                self.route = TILEBLAS.tileblas_last_route().decode()
            TILEBLAS.tileblas_set(b"OFFLOAD", b"never")


class Matrix:
    """`given` goes to LAPACK. `a` is the same in double precision, divided by `scale`."""

    def __init__(self, traits, made, s, shape):
        is_graded = isinstance(made, tuple)
        a, rows, columns, values = made if is_graded else (made, np.ones(s.n), np.ones(s.n), None)
        m, n = (4 * s.n // 5 if shape == cut else s.n for cut in ("wide", "tall"))
        self.traits, self.rows, self.columns = traits, rows[:m, None], columns[:n, None]
        self.truth = np.sort(values[: min(m, n)]) if is_graded else None
        self.given = np.asfortranarray(a[:m, :n], s.dtype)
        self.scale = 2.0 ** np.frexp(float(abs(self.given).max()))[1]
        self.a = self.given.astype(s.wide) / self.scale

    @cached_property
    def eigenvalues(self):
        return sl.eigvalsh(self.a) if self.truth is None else self.truth / self.scale

    @cached_property
    def singular_values(self):
        """In ascending order, by the cheapest means."""
        square = self.a.shape[0] == self.a.shape[1]
        known = self.truth is not None or (square and "general" not in self.traits)
        return np.sort(abs(self.eigenvalues) if known else sl.svdvals(self.a))


def judge_values(s, m, got, want):
    yield Measure("descents", (np.diff(got) < 0).sum(), 0)
    yield Measure("values", abs(got - want).max(), max(200, s.n / 2) * s.eps * abs(want).max())
    if m and m.truth is not None:
        yield Measure("small values", abs(got / want - 1).max(), 2 * s.eps**0.5, True)


def orthogonality(s, v, slack=1):
    x = s.probe[: v.shape[1]]
    return Measure("orthogonality", norm(v.conj().T @ (v @ x) - x), slack * s.limit)


def eigh(s, m, call, driver, lower, vectors):
    half = np.tril(m.given) if lower else np.triu(m.given)
    result = call(sl.eigh, half, lower=lower, driver=driver, eigvals_only=not vectors)
    w = (result[0] if vectors else result).astype(float) / m.scale
    yield from judge_values(s, m, w, m.eigenvalues)
    if "exact" in m.traits:
        yield Measure("inexact values", (w != np.sort(m.a.diagonal().real)).sum(), 0)
    if vectors:
        v, x = result[1].astype(s.wide), s.probe
        slack = 100 if driver == "evr" and call.route != "offloaded" else 1  # The CPU's MRRR.
        yield orthogonality(s, v, slack)
        error = norm(m.a @ (v @ x) - v @ (w[:, None] * x))
        yield Measure("residual", error, slack * s.limit * abs(m.eigenvalues).max())
        if "blocks" in m.traits:
            outside = s.i[:, None] // 17 != abs(v).argmax(0) // 17
            yield Measure("elements outside their block", np.count_nonzero(v[outside]), 0, True)


def pair(s, m, call, itype):
    given = s.definite.astype(s.dtype)
    w, v = call(sl.eigh, m.given, given, type=itype, lower=itype != 2, driver="gvd")
    a, b, w, v = m.a, given.astype(s.wide), w.astype(float) / m.scale, v.astype(s.wide)
    want = sl.eigvalsh(a, b, type=itype, driver="gvd")
    yield from judge_values(s, None, w, want)
    y, wy = v @ s.probe, v @ (w[:, None] * s.probe)
    residual = [a @ y - b @ wy, a @ (b @ y) - wy, b @ (a @ y) - wy][itype - 1]
    yield Measure("residual", norm(residual), s.limit * abs(want).max())
    weighted = np.linalg.solve(b, y) if itype == 3 else b @ y
    yield Measure("orthogonality", norm(v.conj().T @ weighted - s.probe), s.limit)


def svd(s, m, call, vectors, full=False):
    result = call(sl.svd, m.given, compute_uv=vectors, full_matrices=full)
    w = (result[1] if vectors else result).astype(float) / m.scale
    yield from judge_values(s, m, w[::-1], m.singular_values)
    if vectors:
        u, vh, x = result[0].astype(s.wide), result[2].astype(s.wide), s.probe[: len(m.columns)]
        yield from (orthogonality(s, u), orthogonality(s, vh.T))
        error = norm(m.a @ x - u[:, : len(w)] @ (w[:, None] * (vh[: len(w)] @ x)))
        yield Measure("residual", error, s.limit * m.singular_values[-1])


def qr(s, m, call, form):
    k, x, work = min(m.a.shape), s.probe[: len(m.a)].astype(s.dtype), 128 * s.n + 8192
    factors, tau, *_ = call(s.routine("geqrf"), m.given, lwork=work)
    if form:
        q = call(s.routine("orgqr"), factors[:, :k], tau, lwork=work)[0].astype(s.wide)
        yield orthogonality(s, q)
        y = q.conj().T @ x
    else:
        adjoint = "C" if s.wide is complex else "T"
        y = call(s.routine("ormqr"), "L", adjoint, factors[:, :k], tau, x, work)[0].astype(s.wide)
        yield Measure("lengths", abs(norm(y) / norm(x.astype(s.wide)) - 1), s.n * s.eps)
    r = np.triu(factors[:k]).astype(s.wide) / m.scale
    errors, lengths = norm(y[:k].conj().T @ r - x.conj().T @ m.a, axis=0), norm(m.a, axis=0)
    lengths[lengths == 0] = lengths.max() or 1
    yield Measure("residual by column", (errors / lengths).max(), max(200, 2 * s.n) * s.eps)


def least_squares(s, m, call, driver, cut=False):
    """The first right-hand side has the known solution y, and the second leaves a residual."""
    w, cutoff, z = m.singular_values, s.n * s.eps, s.probe[: len(m.a)]
    singular = m.truth is None and w[0] <= cutoff * w[-1]
    y = (m.a / m.rows / m.columns.T).conj().T @ z[:, :1]
    y /= norm(y) or 1
    b = np.hstack([m.a @ (y / m.columns), z[:, 1:2] * m.rows / norm(z)])
    given = (b * m.scale).astype(s.dtype)
    if driver == "gels" and not singular:
        padded = np.pad(given, [(0, max(m.a.shape) - len(b)), (0, 0)])
        x = call(s.routine("gels"), m.given, padded, lwork=128 * s.n)[1][: len(y)]
    else:
        cut = cut or driver == "gels"
        x = call(sl.lstsq, m.given, given, cond=cutoff if cut else None)[0]
        call.may_decline |= singular and not cut
    x = x.astype(s.wide)
    errors = norm(m.a.conj().T @ (m.a @ x - b), axis=0)
    sizes = w[-1] * (w[-1] * norm(x, axis=0) + norm(b, axis=0))
    yield Measure("normal equations", (errors / (sizes + s.tiny)).max(), s.limit)
    condition = w[-1] / w[w > cutoff * w[-1] / 4].min(initial=np.inf)
    limit = s.limit * condition if m.truth is None else 2 * s.eps**0.5
    yield Measure("solution", norm(x[:, :1] * m.columns - y), limit, True)


def geev(s, m, call, vectors):
    result = call(sl.eig, m.given, right=vectors)
    w = (result[0] if vectors else result).astype(complex) / m.scale
    call.may_decline |= m.a.any(0).mean() < 0.5  # Most of it is triangular.
    size = m.singular_values[-1]
    yield Measure("trace", abs(w.sum() - m.a.trace()), 10 * s.limit * size)  # Errors add up.
    yield Measure("trace of the square", abs(w @ w - (m.a * m.a.T).sum()), s.limit * size**2, True)
    if "general" not in m.traits:
        yield from judge_values(s, m, np.sort(w.real), m.eigenvalues)
    if s.wide is float:
        first = np.flatnonzero(w.imag > 0)
        yield Measure("broken pairs", (w[first + 1] != w[first].conj()).sum(), 0)
    if vectors:
        v = result[1].astype(complex)
        yield Measure("residual", norm(m.a @ v - v * w, axis=0).max(), s.limit * size, True)
        yield Measure("lengths", abs(norm(v, axis=0) - 1).max(), max(20, s.n / 2) * s.eps)
        largest_real = abs(np.where(v.imag == 0, v, 0)).max(0)
        yield Measure("phases", (abs(v).max(0) - largest_real).max(), 20 * s.eps)


def indefinite(s, m, call, lower):
    """On the symmetric matrix that has that triangle. The CPU too must solve with our factors."""
    half = np.tril(m.given) if lower else np.triu(m.given)
    a = (half + half.T - np.diag(half.diagonal())).astype(s.wide) / m.scale
    b, size = (a @ s.probe * m.scale).astype(s.dtype), norm(a, 1)
    sysv, sytrs, sycon = (
        partial(s.routine(name), lower=lower) for name in ("sysv", "sytrs", "sycon")
    )
    factors, pivots, x, info = call(sysv, half, b)
    call.may_decline |= info != 0 or sycon(factors, pivots, size * m.scale)[0] < s.eps**1.5
    if info != 0:
        yield Measure("the pivot that info names", abs(factors[info - 1, info - 1]) > 0, 0)
        return
    for name, y in {
        "sysv": x,
        "the CPU's sytrs": sytrs(factors, pivots, b)[0],
        "sytrs": call(sytrs, factors, pivots, b)[0],
    }.items():
        y = y.astype(s.wide)
        yield Measure(
            f"residual of {name}", norm(a @ y - b / m.scale), s.limit * size * norm(y), True
        )
    got, want = (each(sycon, factors, pivots, size * m.scale)[0] for each in (call, Calls("never")))
    yield Measure("rcond's distance from the CPU's", abs(got - want), 0.9 * max(got, want))


HERMITIAN_JOBS = {
    "evd lower": partial(eigh, driver="evd", lower=True, vectors=True),
    "evr upper values": partial(eigh, driver="evr", lower=False, vectors=False),
    "gvd 1": partial(pair, itype=1),
    "evr lower": partial(eigh, driver="evr", lower=True, vectors=True),
    "evd upper": partial(eigh, driver="evd", lower=False, vectors=True),
    "gvd 2": partial(pair, itype=2),
    "evd lower values": partial(eigh, driver="evd", lower=True, vectors=False),
    "evr upper": partial(eigh, driver="evr", lower=False, vectors=True),
    "gvd 3": partial(pair, itype=3),
    "sysv lower": partial(indefinite, lower=True),
    "sysv upper": partial(indefinite, lower=False),
}
SQUARE_JOBS = {"geev": partial(geev, vectors=True), "geev values": partial(geev, vectors=False)}
GENERAL_JOBS = {
    "gesdd": partial(svd, vectors=True),
    "orgqr": partial(qr, form=True),
    "gelsd": partial(least_squares, driver="gelsd"),
    "gesdd values": partial(svd, vectors=False),
    "gels": partial(least_squares, driver="gels"),
    "ormqr": partial(qr, form=False),
    "gesdd full": partial(svd, vectors=True, full=True),
    "gelsd cond": partial(least_squares, driver="gelsd", cut=True),
}

# Each takes the routine, A, B and whether the triangle is the lower, and gives a result and info.
SOLVERS = {
    "getrf": lambda f, a, b, lower: f(a)[::2],
    "gesv": lambda f, a, b, lower: f(a, b)[2:],
    "getri": lambda f, a, b, lower: f(a, np.arange(len(a)), lwork=64 * len(a)),
    "trtri": lambda f, a, b, lower: f(a, lower),
    "potrf": lambda f, a, b, lower: f(a, lower),
    "potri": lambda f, a, b, lower: f(a, lower),
    "lauum": lambda f, a, b, lower: f(a, lower),
    "gecon": lambda f, a, b, lower: f(a, 1.0, "I" if lower else "1"),
    "pocon": lambda f, a, b, lower: f(a, 1.0, "L" if lower else "U"),
    "trtrs": lambda f, a, b, lower: f(a, b, lower),
    "trmm": lambda f, a, b, lower: (f(1, a, b, lower=lower), 0),
    "trsm": lambda f, a, b, lower: (f(1, a, b, lower=lower), 0),
}
# The place of the bad value, in sevenths of the order, for the lower triangle.
PLACES = {"corner": (6, 0), "early": (2, 1), "late": (6, 5), "diagonal": (3, 3), "B": (3, 1)}
FAULTS = [f"{value} {place}" for place in PLACES for value in ("nan", "inf")]
FAULTS += ["subnormal column", "subnormal row", "growth overflow"]


def not_finite(s, call, name, fault, lower):
    (what, place), n, is_lu = fault.split(), s.n, name in ("getrf", "gesv")
    a, b = np.array(s.definite, s.dtype, order="F"), np.array(s.e[:, : n // 2], s.dtype, order="F")
    if what == "growth":
        a[:] = np.eye(n) - 0.99 * np.tri(n, k=-1)
        a[:, -1] = max(1, s.huge * 0.5 ** (n // 2))
    target = b if place == "B" else a if lower else a.T
    where = tuple(n * k // 7 for k in PLACES.get(place, (0, 0)))
    if what == "subnormal":
        target, where = a, np.s_[:, n // 3] if place == "column" else np.s_[n // 3]
        a[where] *= s.tiny / 64
    elif what != "growth":
        target[where] = float(what)

    def solve(calls):
        # LU gets its rows reversed, so that it must pivot, but never between near equals.
        given = a[::-1] if is_lu and what != "growth" else a
        return calls(SOLVERS[name], s.routine(name), given, b, lower)

    (got, info), (want, cpu_info) = solve(call), solve(Calls("never"))
    if name.endswith("con"):
        got, want = (x if i == 0 and x > s.tiny else 0 for x, i in ((got, info), (want, cpu_info)))
        yield Measure("rcond's distance from the CPU's", abs(got - want), 0.9 * max(got, want))
        return
    bad, cpu_bad = ~np.isfinite(got), ~np.isfinite(want)
    yield Measure("vanished", (cpu_info or cpu_bad.any()) and not (info or bad.any()), 0)
    yield Measure("needless failure", info and not (cpu_info or cpu_bad.any()), 0)
    if info or cpu_info:
        return
    if is_lu:  # The choice of a NaN for a pivot is free, so the places may differ.
        yield Measure("spoilt", bad.sum(), 1.1 * cpu_bad.sum() + n * cpu_bad.any())
        if name == "gesv" and what == "nan":
            yield Measure("finite elements", (cpu_bad & ~bad).sum(), 0)
        return
    results = []
    for finite in 0.9, 1.1:  # What depends on the bad elements is what changes with them.
        target[where] = finite * (s.definite[where] if what == "subnormal" else 1)
        results.append(solve(Calls("never"))[0])
    depends = results[0] != results[1]
    if what != "subnormal":
        yield Measure("finite elements", (depends & cpu_bad & ~bad).sum(), 0)
    # OpenBLAS's kernels spoil a few neighbours, and which depends on where the blocks begin.
    yield Measure("spoilt", (bad & ~cpu_bad & ~depends).sum(), max(16, n // 20))
    apart = ~(bad | cpu_bad | depends)
    errors = abs(got - want)[apart] / (1 + abs(want[apart]))
    yield Measure("other elements", errors.max(initial=0), s.limit)


def cases(s, precision, options):
    """Yields each case's name, whether it must be offloaded, and a function of a `Calls`."""
    column = "szdc".index(precision)
    general_turns = itertools.count(options.seed + 3 * column)
    for row, (kind, (traits, make)) in enumerate(KINDS.items()):
        traits, turn, made, matrices = traits.split(), row + options.seed, None, {}
        shapes = ["square"] + [shape for shape in ("tall", "wide") if shape in traits]
        own = [] if "general" in traits else [(job, "square") for job in HERMITIAN_JOBS]
        jobs = own + [(job, shape) for shape in shapes for job in GENERAL_JOBS]
        if not options.all:
            jobs = [own[(turn + 2 * column) % len(own)]] if own else []
            if not own or (turn + column // 2) % 2:
                job = list(GENERAL_JOBS)[next(general_turns) % len(GENERAL_JOBS)]
                jobs.append((job, shapes[(turn // 2 + column) % len(shapes)]))
        jobs += [(job, "square") for job in SQUARE_JOBS if options.all or job == "geev"]
        for job, shape in jobs:
            if re.search(options.only, name := f"{precision} {kind}: {job} {shape}"):
                s.rng = np.random.default_rng([options.seed, zlib.crc32(kind.encode())])
                made = make(s) if made is None else made
                matrices[shape] = m = matrices.get(shape) or Matrix(traits, made, s, shape)
                # B fills a graph's zero rows with small elements, which in single count as grading.
                may_be_graded = "graph" in kind and job.startswith("gv") and precision in "sc"
                stays = "stays" in traits and not may_be_graded
                yield name, stays, partial((HERMITIAN_JOBS | SQUARE_JOBS | GENERAL_JOBS)[job], s, m)
    for row, solver in enumerate(SOLVERS):
        has_b, is_lu = solver in ("gesv", "trtrs", "trmm", "trsm"), solver in ("getrf", "gesv")
        faults = [f for f in FAULTS if (has_b or "B" not in f) and (is_lu or "growth" not in f)]
        for k, fault in enumerate(faults):
            turn = row + k + column + options.seed
            due = turn % 4 == 0 or (solver == "getrf" and fault[:3] not in ("nan", "inf"))
            for lower in (True, False) if options.all else [turn % 8 == 0] * due:
                name = f"{precision} {fault}: {solver} {'lower' if lower else 'upper'}"
                if re.search(options.only, name):
                    yield name, False, partial(not_finite, s, name=solver, fault=fault, lower=lower)


def judge(job, call):
    """Gives all the measures, those that fail, and those that the CPU's LAPACK fails as badly."""
    measures = list(job(call))
    failed = [m for m in measures if not m.error <= m.limit]
    failed = [m for m in failed if call.route == "offloaded" or not m.conditional]
    if not failed or job.func is not_finite:
        return measures, failed, []
    cpu = {m.name: m.error for m in job(Calls("never"))}
    failed = [m for m in failed if not m.conditional or cpu[m.name] <= m.limit / 10]
    shared = [m for m in failed if m.limit and m.error <= 2 * cpu[m.name]]
    return measures, [m for m in failed if m not in shared], shared


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("n", type=int, help="the order of the matrices, from 30")
    parser.add_argument("--precisions", default="sdcz")
    parser.add_argument("--only", default="", help="run the cases whose names match this pattern")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--all", action="store_true", help="run every job on every matrix")
    parser.add_argument("--offload", choices=["always", "never"], default="always")
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    np.seterr(all="ignore")
    TILEBLAS.tileblas_set(b"OFFLOAD", b"never")
    routes, verdicts = Counter(), Counter()
    for precision in options.precisions:
        source = Source(options.n, precision, options.seed)
        for name, stays, job in cases(source, precision, options):
            try:
                measures, failed, shared = judge(job, call := Calls(options.offload))
            except np.linalg.LinAlgError as error:
                measures, failed, shared = [], [Measure(str(error), 1, 0)], []
            declined = stays and not call.may_decline and call.route != "offloaded"
            verdict = "WRONG" if failed else "DECLINED" if declined else "POOR" if shared else "ok"
            routes[call.route] += 1
            verdicts[verdict] += 1
            if options.verbose or verdict != "ok":
                shown = measures if options.verbose and measures else failed + shared
                errors = "".join(f"; {m.name} {m.error:.2g}/{m.limit:.2g}" for m in shown)
                print(f"{verdict} {name}: {call.route}, {call.seconds:.2f} s{errors}", flush=True)
    counts = ", ".join(f"{count} {route}" for route, count in routes.most_common())
    print(f"{sum(routes.values())} cases: {counts}")
    wrong, declined, poor = (verdicts[verdict] for verdict in ("WRONG", "DECLINED", "POOR"))
    print(f"{wrong} wrong, {declined} unexpectedly declined, {poor} as poor on the CPU")
    return wrong > 0 or not routes


if __name__ == "__main__":
    sys.exit(int(main()))
