"""Operands that stay on the devices between calls, and every way in which one can change."""

import json
import shutil
import unittest

from harness import (
    BUILD,
    CLIENTS,
    COMMAND,
    SOURCE,
    ProcessTest,
    machine_has_gpu,
    needs,
    python_with,
)

SCIPY = python_with("import scipy.linalg")
STRICT_CUDA = BUILD / "strict_cuda"
CHANGING = CLIENTS / "changing_operand"

# A matrix of 18 MiB, which is enough for `auto`.
LOOP = """
__attribute__((weak)) int tileblas_hold(), tileblas_unhold(), tileblas_release();
enum { N = 1536 };
static double x[N], y[N], *a;
static void apply(int calls) {
  while (calls-- > 0) cblas_dgemv(102, 111, N, N, 1, a, N, x, 1, 0, y, 1);
}
int main(void) {
  a = malloc(sizeof *a * N * N);
  for (int i = 0; i < N * N; ++i) a[i] = i & 3;
  %s
}"""
LOOP_BYTES = 1536 * 1536 * 8

SECCOMP = """
  struct { short code, jumps; int value; } allow = {6, 0, 0x7fff0000};
  struct { short length; void* filter; } program = {1, &allow};
  require(prctl(38, 1, 0, 0, 0) == 0 && prctl(22, 2, &program) == 0, "no filter");
"""


def reused(run):
    return sum(device["bytes_reused"] for device in run.report["devices"])


class KeepingTest(ProcessTest):
    devices = "host,host"

    def keeping(self, command, **settings):
        return self.launch(command, {"TILEBLAS_DEVICES": self.devices}, **settings)

    def loop(self, body, **settings):
        return self.keeping([self.program(LOOP % body)], **settings)


@needs(COMMAND.exists(), "libcli11-dev and nlohmann-json3-dev")
class WatchingTest(KeepingTest):
    def setUp(self):
        super().setUp()
        doctor = [COMMAND, "doctor", "--json", "--devices=host"]
        state = json.loads(self.launch(doctor, preload=None, status=None).stdout)["keeping"]
        if state != "usable":
            self.skipTest(state)


class Changes(WatchingTest):
    def reuses(self, *words, **settings):
        """In three calls before the change, and in three after it."""
        run = self.keeping([CHANGING, *words], TILEBLAS_KEEP="always", status=None, **settings)
        self.assertRegex(run.stderr, r"^(.*as in any process forked.*\n)*$")
        return tuple(map(int, run.stdout.split()))

    def test_an_operand_that_has_not_changed_stays(self):
        for change in ("nothing", "neighbours", "child_stores"):
            self.assertEqual(self.reuses(change), (2, 3), change)

    def test_one_that_has_changed_travels_again(self):
        changes = """store first_page last_page system_call map_over move_onto wider_view
            narrower_view unchanged_view our_own_write protect_and_store"""
        for change in changes.split():
            self.assertEqual(self.reuses(change), (2, 2), change)

    def test_the_program_may_close_our_descriptors_and_use_their_numbers(self):
        self.assertEqual(self.reuses("close_descriptors"), (2, 3))

    def test_pages_that_are_discarded_count_as_changed(self):
        for change in ("discard_page", "discard_huge_page"):
            # Older kernels cannot watch them afterwards.
            self.assertIn(self.reuses(change), [(2, 2), (2, 0)], change)

    def test_memory_that_others_can_write_unseen_is_not_kept(self):
        self.assertEqual(self.reuses("shared"), (0, 0))
        if not (pinned_before := self.reuses("pinned_before")):
            self.skipTest("there is no io_uring")
        self.assertEqual((pinned_before, self.reuses("pinned_later")), ((0, 0), (2, 0)))

    def test_a_random_mix_of_changes_never_leaves_one_stale(self):
        for seed, cap in [(1, "64M"), (2, "64M"), (3, "5M"), (4, "2M")]:
            _, reuses = self.reuses(seed, 60, TILEBLAS_MEMORY=cap)
            self.assertGreater(reuses, 30)

    @needs(SCIPY, "scipy")
    def test_scipys_solves_and_iterations(self):
        source = """
import numpy as np, scipy.linalg as sl, scipy.sparse.linalg as sparse
random = np.random.default_rng(0)
for kind in "fdFD":
    def draw(*shape):
        parts = random.random((2, *shape)) - 0.5
        return np.asfortranarray(parts[0] + 1j * parts[1] if kind in "FD" else parts[0], kind)
    def check(matrix, x):
        assert abs(np.einsum("ij,jk", matrix, x) - b).max() < 1e4 * np.finfo(kind).eps
    a, b = draw(90, 90) + 9 * np.roll(np.eye(90, dtype=kind), 1, 0), draw(90, 3)
    definite = np.asfortranarray(np.einsum("ki,kj", a.conj(), a))
    factors = sl.lu_factor(a)
    for trans, op in enumerate([lambda x: x, np.transpose, lambda x: x.T.conj()]):
        check(op(a), sl.lu_solve(factors, b, trans))
        for lower, part in [(True, np.tril), (False, np.triu)]:
            check(op(part(definite)), sl.solve_triangular(definite, b, trans, lower))
            check(definite, sl.cho_solve(sl.cho_factor(definite, lower), b))
values = sparse.eigsh(definite, 3, return_eigenvectors=False)
assert np.allclose(sorted(values), np.linalg.eigvalsh(definite)[-3:])
"""
        for cap in ("1G", "28K"):
            run = self.keeping([SCIPY, "-c", source], TILEBLAS_KEEP="always", TILEBLAS_MEMORY=cap)
            for routine in ("sgetrs", "zgetrs", "dpotrs", "cpotrs", "dtrtrs", "zgemv"):
                self.assertIn("offloaded", run.counts(routine), routine)
            self.assertGreater(reused(run), 0)


@unittest.skipUnless(machine_has_gpu(), "this machine has no GPU")
class ChangesOnTheGpu(Changes):
    devices = "0,0"


class Rules(WatchingTest):
    def test_by_default_an_operand_is_kept_from_its_second_call(self):
        run = self.loop("apply(10);")
        self.assertEqual(run.counts("dgemv"), {"small": 1, "offloaded": 9})
        self.assertEqual(reused(run), 8 * LOOP_BYTES)

    def test_none_is_kept_if_that_is_off_or_the_bits_must_repeat(self):
        for settings in ({"TILEBLAS_KEEP": "off"}, {"TILEBLAS_OFFLOAD": 100}):
            self.assertEqual(reused(self.loop("apply(4);", **settings)), 0)

    def test_under_a_size_to_offload_level_2_stays_on_the_cpu(self):
        self.assertEqual(self.loop("apply(2);", TILEBLAS_OFFLOAD=100).counts("dgemv"), {"thin": 2})

    def test_a_matrix_that_keeps_changing_is_seldom_tried(self):
        for change, tries in [("a[0] += 1", 0), ("a[5 * N] += 1", 3)]:
            run = self.loop(f"for (int i = 0; i < 150; ++i) {change}, apply(1);")
            self.assertEqual(run.counts("dgemv").get("offloaded", 0), tries)

    def test_a_watch_is_lifted_after_a_write_and_on_release(self):
        for event in ("a[5 * N] += 1", "tileblas_release()"):
            self.loop(f"""apply(3);
              const char* listing = "ls -l /proc/$PPID/fd | grep -q userfaultfd";
              require(system(listing) == 0, "no watch");
              {event};
              alarm(15);
              while (system(listing) == 0) {{}}""")

    @needs(shutil.which("Rscript"), "r-base-core")
    def test_an_r_loop(self):
        loop = (
            "a <- matrix(1, 1536, 1536); for (i in 1:9) stopifnot(a %*% rep(i, 1536) == 1536 * i)"
        )
        self.assertEqual(reused(self.keeping(["Rscript", "-e", loop])), 7 * LOOP_BYTES)

    @unittest.skipUnless(STRICT_CUDA.exists(), "built without the CUDA toolkit")
    def test_memory_that_cuda_can_write_is_not_kept(self):
        register = """char page[32];
          sprintf(page, "%ld", (long)(a + 1000 * N) / 4096);
          setenv("STRICT_CUDA_REGISTERED_PAGE", page, 1);"""
        context = """void* make(void* context) {
            int (*create)() = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxCreate_v2");
            return create(&context, 0, 0), context;
          }
          pthread_t maker;
          pthread_create(&maker, NULL, make, NULL), pthread_join(maker, NULL);"""
        settings = {"LD_LIBRARY_PATH": STRICT_CUDA, "preload": STRICT_CUDA / "libtileblas.so.0"}
        settings |= {"TILEBLAS_DEVICES": "0,1", "TILEBLAS_KEEP": "always", "TILEBLAS_LOG": "info"}
        for start, pageable, cause in [
            ("", 1, ""),
            (register, 0, "registered"),
            ("", 2, "own CUDA"),
            (context, 0, ""),
            (context, 1, "own CUDA"),
        ]:
            run = self.loop(start + "apply(2);", STRICT_CUDA_PAGEABLE=pageable, **settings)
            self.assertEqual(reused(run), 0 if cause else LOOP_BYTES)
            self.assertEqual("not keeping" in run.stderr, bool(cause))
            self.assertIn(cause, run.stderr)


class Promises(KeepingTest):
    @needs(COMMAND.exists(), "libcli11-dev and nlohmann-json3-dev")
    def test_under_a_seccomp_filter_the_summary_says_what_to_do(self):
        command = [COMMAND, "run", self.program(LOOP % (SECCOMP + "apply(5);"))]
        run = self.keeping(command, preload=None)
        self.assertEqual(run.counts("dgemv"), {"small": 5})
        self.assertRegex(run.stderr, r"(?s)not kept.*seccomp filter.*tileblas_hold")

    def test_a_hold_needs_nothing_of_the_kernel_and_ends_with_unhold(self):
        hold = "tileblas_hold(a, sizeof *a * N * N); x[5] = 1; apply(3); tileblas_unhold(a);"
        change = 'a[5 * N] = 7; apply(1); require(y[0] == 7, "stale");'
        run = self.loop(SECCOMP + hold + change)
        self.assertEqual(reused(run), 2 * LOOP_BYTES)

    def test_holds_may_end_in_any_order_and_their_copies_go_with_them(self):
        holds = "tileblas_hold(a, sizeof *a * N * N), tileblas_hold(a, 8L); x[5] = 1; apply(2);"
        change = 'tileblas_unhold(a); a[5 * N] = 7; apply(1); require(y[0] == 7, "stale");'
        other = "a = calloc(N * N, sizeof *a); tileblas_hold(a, sizeof *a * N * N); apply(1);"
        devices = self.loop(SECCOMP + holds + change + other).report["devices"]
        self.assertLess(sum(device["peak_bytes"] for device in devices), 1.1 * LOOP_BYTES)

    @needs(SCIPY, "scipy")
    def test_a_constant_array_may_be_a_mapped_file_and_is_read_only_meanwhile(self):
        source = """
import contextlib, numpy as np, tileblas
a = np.memmap("matrix", float, "w+", shape=(400, 300))
view, x = a[:200].T, np.ones(200)
with tileblas.constant(view):
    assert not a.flags.writeable and not view.flags.writeable
    assert all((view @ x == 0).all() for _ in range(3))
view[3, 9] = 1
assert (view @ x).sum() == 1
with contextlib.suppress(ValueError), tileblas.constant(a[::2]):
    raise AssertionError("the odd rows would be held too")
"""
        settings = {"PYTHONPATH": SOURCE / "python", "TILEBLAS_OFFLOAD": "always"}
        self.assertEqual(reused(self.keeping([SCIPY, "-B", "-c", source], **settings)), 2 * 480000)
