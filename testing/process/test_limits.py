"""Short memory, limits, privileges and odd modes: a right result, and one warning."""

import json
import os
import shutil
import unittest

from harness import BUILD, CLIENTS, COMMAND, FORCED, ProcessTest, needs, scenario

# The allocations from number AT on fail, COUNT of them, on any thread, but only during the calls.
FAILING_MALLOC = """
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_memalign(size_t, size_t);
static _Atomic long made, first, count;
static int fails(void) {
  if (first == 0) return 0;
  const long number = ++made;
  return number >= first && number < first + count && (errno = ENOMEM);
}
void* malloc(size_t bytes) { return fails() ? NULL : __libc_malloc(bytes); }
void* calloc(size_t n, size_t bytes) { return fails() ? NULL : __libc_calloc(n, bytes); }
void* aligned_alloc(size_t to, size_t bytes) { return fails() ? NULL : __libc_memalign(to, bytes); }

enum { n = 24 };
static double memory[3 * n * n];
static int trial(long at) {
  alarm(60);
  first = at;
  multiply_in(memory, n, 2);
  double *a = memory, *b = memory + n * n;
  for (int i = 0; i < n * n; ++i) a[i] = 1, b[i] = i % n + 1;
  cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasUnit, n, n, 1, a, n, b, n);
  for (int i = 0; i < n * n; ++i) require(b[i] == 1, "wrong solution");
  /* A diagonal matrix's eigenvalues, with its eigenvectors written over it. */
  int order = 4, size = 100, info = 1, integers[100];
  for (int i = 0; i < 16; ++i) a[i] = i % 5 == 0 ? -i : 0;
  dsyevd_("V", "L", &order, a, &order, b, b + order, &size, integers, &size, &info);
  require(info == 0 && b[0] == -15 && b[3] == 0 && a[3] * a[3] == 1, "wrong eigenvalues");
  return made < at ? 3 : 0;
}
int main(void) {
  count = atol(getenv("COUNT"));
  long at = 1;
  for (int status = 0; status == 0; ++at) {
    if (fork() == 0) exit(trial(at));
    wait(&status);
    if (status != 0 && WEXITSTATUS(status) != 3) return printf("status %d at %ld", status, at), 1;
  }
  printf("%ld", at);
}
"""


class Memory(ProcessTest):
    def test_any_allocation_may_fail_once_or_for_good(self):
        program = self.program(FAILING_MALLOC)
        settings = FORCED | {
            "TILEBLAS_TILE": 8,
            "TILEBLAS_THREADS": 2,
            "TILEBLAS_REPORT": "last.json",
        }
        settings |= {"TILEBLAS_TRACE": "trace.json"}
        for count in (1, 10**9):
            self.assertGreater(int(self.launch([program], settings, COUNT=count).stdout), 300)
        report = json.loads((self.folder / "last.json").read_text())
        self.assertEqual([entry["offloaded"] for entry in report["routines"].values()], [1, 1, 1])

    def test_results_that_the_host_has_no_room_for_stay_on_the_cpu(self):
        program = self.program("""int main(void) {
          int m = 1 << 20, n = 8, size = 8, info = 1;
          double *a = calloc(m * n, sizeof *a), tau[8], work[8];
          for (int call = 0; call < 2; ++call) {
            for (int j = 0; j < n; ++j) a[j * m + j] = j + 1;
            dgeqrf_(&m, &n, a, &m, tau, work, &size, &info);
            require(info == 0 && a[m + 1] * a[m + 1] == 4, "wrong factor");
            long pages = 0;
            fscanf(fopen("/proc/self/statm", "r"), "%ld", &pages);
            setrlimit(RLIMIT_AS, &(struct rlimit){pages * getpagesize() + (50 << 20), -1});
          }
        }""")
        run = self.launch([program], FORCED, TILEBLAS_DEVICES="host", TILEBLAS_STRICT=1)
        self.assertEqual(run.counts("dgeqrf"), {"offloaded": 1, "no_memory": 1})
        self.assert_one_line(run.stderr, "bytes of host memory")

    def test_a_query_may_pass_null_for_what_lapack_does_not_read(self):
        program = self.program("""int main(void) {
          int n = 300, query = -1, ints = 0, info = 1;
          double size = 0;
          dgelsd_(&n, &n, &n, NULL, &n, NULL, &n, NULL, NULL, NULL, &size, &query, &ints, &info);
          require(info == 0 && size > n, "no answer");
        }""")
        self.launch([program], FORCED)

    def test_near_the_limit_of_address_space_the_cpu_computes(self):
        for flag, kib, routes in [
            ("-v", 500_000, {"no_memory": 3}),
            ("-d", 500_000, {"no_memory": 3}),
            ("-v", 4_000_000, {"offloaded": 3}),
        ]:
            limited = [
                "bash",
                "-c",
                f'ulimit {flag} {kib}; exec "$@"',
                "-",
                *scenario("three_calls"),
            ]
            run = self.launch(limited, FORCED)
            self.assertEqual(run.counts(), routes)
            self.assertEqual(run.stderr.count(f"ulimit {flag} leaves"), int("no_memory" in routes))

    def test_with_no_threads_there_is_one_warning(self):
        source = """int pthread_create(pthread_t* t, const pthread_attr_t* a,
                                       void* (*f)(void*), void* x) { return EAGAIN; }
                    int main(void) { for (int i = 0; i < 9; ++i) multiply(40); }"""
        run = self.launch([self.program(source)], FORCED)
        self.assertEqual(run.counts(), {"failed": 9})
        self.assert_one_line(run.stderr, "computing on the CPU")

    def test_changing_settings_takes_no_more_and_more_memory(self):
        source = """
        int main(void) {
          int (*set)(const char*, const char*) = dlsym(RTLD_DEFAULT, "tileblas_set");
          size_t settled = 0;
          for (int i = 0; i < 20000; ++i) {
            char value[32];
            snprintf(value, sizeof value, "%d", 1000000 + i);
            require(set("MEMORY", value) == 0 && set("TIMEOUT", value) == 0, "not set");
            if (i % 100 == 0) multiply(20);
            if (i == 5001 || i == 19901) {
              ((void (*)(void))dlsym(RTLD_DEFAULT, "tileblas_release"))();
              if (settled == 0) settled = mallinfo2().uordblks;
              require(mallinfo2().uordblks < settled + 100000, "memory grows");
            }
          }
        }"""
        self.assertEqual(self.launch([self.program(source)], FORCED).counts(), {"offloaded": 200})


class Refusals(ProcessTest):
    def test_tiles_too_small_for_the_call(self):
        for settings, route, cause in [
            ({"TILEBLAS_TILE": 2}, "tiny_tiles", "TILEBLAS_TILE=2"),
            ({"TILEBLAS_TILE": "", "TILEBLAS_MEMORY": 40000}, "no_memory", "only 40000 bytes"),
        ]:
            run = self.launch([CLIENTS / "square_dgemm", 1100, 2], FORCED | settings)
            self.assertEqual(run.counts(), {route: 2})
            self.assert_one_line(run.stderr, cause, "size 1100")

    @needs(COMMAND.exists(), "libcli11-dev and nlohmann-json3-dev")
    def test_the_doctor_finds_them(self):
        for flag, name in [("--memory=40000", "TILEBLAS_MEMORY"), ("--tile=2", "TILEBLAS_TILE")]:
            run = self.launch([COMMAND, "doctor", "--devices=host", flag], preload=None, status=1)
            self.assertIn(f"Problem: {name}", run.stdout)

    def test_too_many_devices(self):
        run = self.launch(scenario("small_calls"), TILEBLAS_DEVICES=",".join(["host"] * 65))
        self.assert_one_line(run.stderr, "up to 64")

    def test_a_rounding_mode_other_than_to_nearest(self):
        source = """
        int main(void) {
          const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
          for (int i = 0; i < 4; ++i) fesetround(modes[i]), multiply(40);
        #ifdef __x86_64__
          __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x4000);
        #else
          fesetround(FE_UPWARD);
        #endif
          multiply(40);
        }"""
        self.assertEqual(
            self.launch([self.program(source)], FORCED).counts(), {"rounding": 4, "offloaded": 1}
        )

    @unittest.skipUnless(os.geteuid() == 0, "only root can give a file to another group")
    def test_a_set_group_id_program_ignores_the_environment(self):
        source = """
        #include <sys/auxv.h>
        int main(void) {
          multiply(40);
          printf("%lu %s", getauxval(AT_SECURE), tileblas_last_route());
        }"""
        library = shutil.copy(BUILD / "lib/libtileblas.so.0", self.folder)
        flags = [
            "-include",
            BUILD / "include/tileblas/tileblas.h",
            library,
            f"-Wl,-rpath,{self.folder}",
        ]
        program = self.program(source, *flags)
        os.chown(program, 0, 12345)
        program.chmod(0o2755)
        run = self.launch(
            [program],
            FORCED,
            preload=None,
            TILEBLAS_CPU_BLAS=CLIENTS / "libmarked_blas32.so",
            status=None,
        )
        if not run.stdout.startswith("1") and "wrong product" not in run.stderr:
            self.skipTest("this file system ignores set-group-ID")
        self.assertEqual((run.stdout, run.stderr, run.reports), ("1 small", "", []))


class Files(ProcessTest):
    def test_the_trace_keeps_out_of_descriptors_that_the_program_reuses(self):
        source = """
        int main(void) {
          multiply(40);
          for (int number = 3; number < 100; ++number) close(number);
          for (int i = 0; i < 10; ++i) open("own", O_WRONLY | O_CREAT, 0600);
          multiply(40);
        }"""
        self.launch([self.program(source)], FORCED, TILEBLAS_TRACE="trace.json")
        self.assertEqual((self.folder / "own").read_text(), "")
        events = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
        self.assertEqual(sum(e["pid"] == 1 and e["ph"] == "X" for e in events), 2)

    def test_a_limit_on_file_size_ends_only_our_files(self):
        source = """
        int main(void) {
          const rlim_t bytes = atol(getenv("LIMIT"));
          setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, bytes});
          for (int i = 0; i < 3; ++i) multiply(70);
        }"""
        program = self.program(source)
        run = self.launch([program], FORCED, TILEBLAS_TRACE="trace.json", LIMIT=5000)
        self.assert_one_line(run.stderr, "TILEBLAS_TRACE", "too large")
        self.assertTrue(json.loads((self.folder / "trace.json").read_text())["traceEvents"])
        run = self.launch([program], FORCED, TILEBLAS_REPORT="cut.json", LIMIT=10)
        self.assert_one_line(run.stderr, "TILEBLAS_REPORT", "too large")


@unittest.skipUnless(len(os.sched_getaffinity(0)) > 1, "needs two cores")
class OpenMp(ProcessTest):
    SOURCE = """
    int main(void) {
      cpu_set_t before, after;
      require(dlopen(getenv("RUNTIME"), RTLD_NOW | atoi(getenv("SCOPE"))) != NULL, dlerror());
      sched_getaffinity(0, sizeof before, &before);
      multiply(130);
      sched_getaffinity(0, sizeof after, &after);
      require(CPU_EQUAL(&before, &after), "the caller was moved");
    }"""

    def test_a_runtime_that_would_bind_the_caller_is_not_asked(self):
        llvm = self.library(
            "llvm.so",
            """
            #include <stdlib.h>
            void __kmpc_fork_call(void) {}
            int omp_get_place_num_procs(void) { abort(); }
            int omp_get_place_proc_ids(void) { abort(); }
            int omp_get_num_places(void) { abort(); }""",
        )
        self.launch([self.program(self.SOURCE)], RUNTIME=llvm, SCOPE=os.RTLD_GLOBAL)

    @needs((BUILD / "strict_cuda").exists(), "the CUDA toolkit")
    def test_a_local_runtime_that_has_bound_the_caller_costs_no_staging_thread(self):
        double = BUILD / "strict_cuda"
        settings = {"TILEBLAS_OFFLOAD": "always", "TILEBLAS_DEVICES": 0, "TILEBLAS_LOG": "info"}
        settings |= {"RUNTIME": "libgomp.so.1", "SCOPE": 0, "LD_LIBRARY_PATH": double}
        program = self.program(self.SOURCE)

        def opening(bind):
            run = self.launch(
                [program], settings, preload=double / "libtileblas.so.0", OMP_PROC_BIND=bind
            )
            return [line for line in run.stderr.splitlines() if "staging threads" in line]

        self.assertEqual(len(opening("false")), 1)
        self.assertEqual(opening("true"), opening("false"))
