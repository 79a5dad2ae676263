"""What `tileblas run` says once the program has ended."""

import os
import platform
import re
import unittest

from harness import CLIENTS, SOURCE, machine_has_gpu, needs, python_with, scenario
from test_cli import HOSTS, STRICT_CUDA, CommandTest

SCIPY = python_with("import scipy.linalg")

# Sorts the diagonal of a symmetric matrix's Schur form, with the last of GEES's 17 words in use.
SCHUR = """
#include <stdio.h>
#include <stdlib.h>
void dgees_();
static int is_large(const double* real) { return *real > 50; }
void schur(void) {
  enum { N = 200 };
  static double a[N * N], q[N * N], real[N], imaginary[N], work[100 * N];
  int n = N, words = 100 * N, large = 0, flags[N], info = -1;
  for (int i = 0; i < N * N; ++i) a[i] = rand() % 100 / 100.0;
  dgees_("V", "S", is_large, &n, a, &n, &large, real, imaginary, q, &n, work, &words, flags, &info,
         1L, 1L);
  printf("%d large, info %d\\n", large, info);
}
"""

INNER_CALLS = """
#include <cblas.h>
static double x[3][100 * 100];
void dlamch_(void) {}
void dgees_(void) {
  for (int n = 100; n > 0; n -= 60)
    cblas_dgemm(102, 111, 111, n, n, n, 1, x[0], n, x[1], n, 0, x[2], n);
}
"""


class Summary(CommandTest):
    def test_sums_up_all_the_programs_processes(self):
        script = '"$0" three_calls; TILEBLAS_OFFLOAD=auto "$0" one_call'
        run = self.tileblas("run", *HOSTS, "--", "sh", "-c", script, CLIENTS / "scenarios")
        self.assertEqual(run.stdout, "")
        self.assertRegex(
            run.stderr, r"dgemm +4 +3 +\d+\.\d+ +\d+\.\d+  1 small\n +small: too small"
        )
        self.assertEqual(len(run.reports), 2, "the user's own reports are still written")

    def times(self, summary):
        rows = re.findall(r"(?m)^ +([\d.]+) s +(\d+)%  (?:or more )?(.*?)(?:,|$)", summary)
        return {where: (float(seconds), int(share)) for seconds, share, where in rows}

    def test_divides_the_wall_time(self):
        program = self.program("int main(void) { multiply(200); multiply(100); usleep(300000); }")
        run = self.tileblas("run", "--devices=host", "--offload=150", "--tile=32", "--", program)
        wall = float(re.search(r"took ([\d.]+) s of wall time", run.stderr)[1])
        times = self.times(run.stderr)
        self.assertEqual(len(times), 4, run.stderr)
        self.assertAlmostEqual(sum(seconds for seconds, _ in times.values()), wall, delta=0.003)
        self.assertAlmostEqual(sum(share for _, share in times.values()), 100, delta=2)
        self.assertGreaterEqual(times["elsewhere"][0], 0.3)
        self.assertGreater(times["in offloaded calls"][0], 0)
        in_calls = run.report["routines"]["dgemm"]["seconds"]
        self.assertAlmostEqual(wall - times["elsewhere"][0], in_calls, delta=0.002)
        self.assertNotRegex(run.stderr, "overlap|gained nothing")

    @unittest.skipUnless(STRICT_CUDA.exists(), "built without the CUDA toolkit")
    def test_keeps_the_start_of_the_devices_apart(self):
        command = self.copy_installation("strict", STRICT_CUDA / "tileblas")
        # The first GPU never answers, so starting takes the whole timeout.
        flags = ["--offload=always", "--tile=16", "--timeout=1", "--"]
        run = self.tileblas(
            "run",
            *flags,
            *scenario("one_call"),
            command=command,
            LD_LIBRARY_PATH=STRICT_CUDA,
            STRICT_CUDA_HANG=0,
        )
        self.assertGreaterEqual(self.times(run.stderr)["starting the devices"][0], 1)

    def test_counts_workers_however_they_end(self):
        source = """int main(void) {
          multiply(40);
          for (int way = 0; way < 4; ++way) {
            if (fork() > 0) { wait(NULL); continue; }
            multiply(40);
            if (way == 0) _exit(0);
            if (way == 1) raise(SIGKILL);
            if (way == 2) execlp("true", "true", NULL);
            exit(0);
          }
        }"""
        run = self.tileblas("run", *HOSTS, "--", self.program(source))
        self.assertRegex(run.stderr, r"(?s)dgemm +5 +5 .*summed over threads and processes")

    @unittest.skipIf(machine_has_gpu(), "this machine has a GPU")
    def test_with_no_gpu_it_does_not_ask_for_more_work(self):
        program = self.program("int main(void) { multiply(1100); }")
        run = self.tileblas("run", "--", "taskset", "-c", min(os.sched_getaffinity(0)), program)
        self.assertEqual(run.counts(), {"startup": 1})
        self.assertRegex(
            run.stderr, r"(?s)gained nothing.*no usable GPU.*1 no_device\n.*Run tileblas doctor"
        )
        self.assertNotIn("startup", run.stderr)

    def test_says_why_it_may_have_seen_nothing(self):
        self.assertRegex(self.tileblas("run", "true").stderr, r"(?s)saw no call to any.*statically")
        self.assertEqual(self.tileblas("run", "--quiet", "true").stderr, "")

    def test_leads_with_an_estimate_of_the_time_saved(self):
        # A host device that computes nothing is faster than the CPU would have been.
        idle = self.library(
            "idle.so",
            "int isamax_(int* n) { return *n > 0; } void dgemm_() {} void cblas_dgemm() {}",
        )
        source = """int main(void) {
          double* x = calloc(3 << 22, sizeof *x);
          cblas_dgemm(102, 111, 111, 2048, 2048, 2048, 1, x, 2048, x + (1 << 22), 2048, 0,
                      x + (2 << 22), 2048);
        }"""
        program = self.program(source)
        flags = ["--devices=host", f"--cpu-blas={idle}", "--log=calls", "--"]
        lines = self.tileblas("run", *flags, program).stderr
        taken, expected = map(float, re.search(r" ms=(\S+) expects_cpu_ms=(\S+)", lines).groups())
        lead = re.search(
            r"(saved|lost) about (\S+) s\. This is an estimate.*\ntileblas: routine", lines
        )
        saved = float(lead[2]) * (1 if lead[1] == "saved" else -1)
        self.assertAlmostEqual(saved, (expected - taken) / 1000, delta=0.06)

    def test_raises_no_floating_point_flag(self):
        source = """int main(void) {
          static double x[3][200 * 200];
          feenableexcept(FE_ALL_EXCEPT);
          for (int call = 0; call < 9; ++call)
            cblas_dgemm(102, 111, 111, 200, 200, 200, 1, x[0], 200, x[1], 200, 0, x[2], 200);
        }"""
        for rule in ("auto", "always"):
            self.tileblas("run", "--devices=host", "--offload", rule, self.program(source))

    def test_a_failed_factorisation_shows_no_rate(self):
        source = """void dpotrf_();
        int main(void) {
          int n = 300, info;
          dpotrf_("L", &n, calloc(n * n, sizeof(double)), &n, &info, 1L);
        }"""
        for flags in (HOSTS, ["--offload=never"]):
            run = self.tileblas("run", *flags, "--", self.program(source))
            self.assertRegex(run.stderr, r"dpotrf +1 +[01] +[\d.]+ +-")
            self.assertEqual(run.report["routines"]["dpotrf"]["flops"], 0)


@unittest.skipUnless(platform.machine() == "x86_64", "only there are they timed")
class RoutinesNotTaken(CommandTest):
    def test_are_named_however_the_program_reaches_them(self):
        main = "void schur(void); int main(void) { schur(); }"
        loads = """int main(void) {
          void* plugin = dlopen("./plugin.so", %s);
          ((void (*)(void))dlsym(plugin, "schur"))();
          dlclose(plugin);
        }"""
        self.library("plugin.so", SCHUR, "-lopenblas")
        loader = "#include <dlfcn.h>\n" + loads
        for source, flags in [
            (SCHUR + main, ["-lopenblas", "-Wl,-z,lazy"]),
            (SCHUR + main, ["-lopenblas", "-Wl,-z,now,-z,relro", "-fno-plt"]),
            (SCHUR + main, ["-lopenblas", "-no-pie"]),
            (loader % "RTLD_LAZY", []),
            (loader % "RTLD_NOW | RTLD_DEEPBIND", []),
        ]:
            with self.subTest(flags=flags, source=source[-150:]):
                run = self.tileblas("run", "--", self.build("program", source, *flags))
                self.assertEqual(run.stdout, "1 large, info 0\n")
                self.assertEqual(
                    re.findall(r"in (\w+), which tileblas does not", run.stderr), ["dgees"]
                )
                self.assertNotRegex(run.stderr, "dgemm|dormqr|join them")

    def test_their_inner_calls_are_listed_only_if_offloaded(self):
        lapack = self.library("lapack.so", INNER_CALLS)
        program = self.program("int main(void) { dgees_(), multiply(100); }", lapack)
        run = self.tileblas("run", "--devices=host", "--offload=60", "--", program)
        self.assertEqual(run.counts(), {"offloaded": 2, "small": 1})
        self.assertRegex(run.stderr, r"(?s)dgemm +2 +2 .*in dgees, which")
        self.assertNotIn("small", run.stderr)

    def test_calls_after_a_jump_out_of_one_are_the_programs_own(self):
        lapack = self.library("lapack.so", "void dgees_(void) { jump(); }")
        source = """#include <setjmp.h>
        static jmp_buf back;
        void jump(void) { longjmp(back, 1); }
        int main(void) {
          if (setjmp(back) == 0) dgees_();
          char* volatile deeper = __builtin_alloca(99999);
          multiply(40);
        }"""
        self.assertRegex(self.tileblas("run", self.program(source, lapack)).stderr, "dgemm +1 ")

    @needs(SCIPY, "scipy")
    def test_each_is_passed_all_its_words(self):
        source = (
            "import scipy.linalg as l; print(open(l.__path__[0] + '/cython_lapack.pxd').read())"
        )
        declared = re.findall(
            r"cdef void [sdcz](\w+)\((.*)\)", self.launch([SCIPY, "-c", source]).stdout
        )
        rows = re.findall(r"(?m)^TIMED\((.*?),(.*)\)", (SOURCE / "routines.def").read_text())
        passed = {name: int(words) for words, names in rows for name in re.findall(r"\w+", names)}
        timed = [(name, arguments) for name, arguments in declared if name in passed]
        self.assertGreater(len(timed), 150)
        for name, arguments in timed:
            words = arguments.count("*") + arguments.count("char")
            self.assertIn(passed[name] - words, range(4), name)

    @needs(SCIPY, "scipy")
    def test_numpys_eig_is_not_shown_as_its_inner_calls(self):
        source = """
import numpy, scipy.linalg
a = numpy.random.default_rng(0).random((300, 300))
numpy.linalg.eig(a), scipy.linalg.qr(a, pivoting=True, mode="r"), scipy.linalg.eig(a, a.T)
"""
        summary = self.tileblas("run", "--", SCIPY, "-c", source).stderr
        named = re.findall(r"in (\w+), which tileblas does not take", summary)
        self.assertCountEqual(named, ["dgeqp3", "dggev"])
        self.assertRegex(summary, r"dgeev +1 ")
        self.assertNotIn("dormqr", summary)
