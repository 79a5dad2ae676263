"""Short memory, and no threads: a right result, and one warning."""

import json

from harness import FORCED, ProcessTest, scenario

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

enum { n = 16 };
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
          int m = 1 << 20, n = 8, one = 1, size = 16, info = 1;
          double *a = calloc(m * n, sizeof *a), *b = calloc(m, sizeof *b), work[16];
          for (int call = 0; call < 2; ++call) {
            for (int j = 0; j < n; ++j) a[j * m + j] = b[j] = j + 1;
            dgels_("T", &m, &n, &one, a, &m, b, &m, work, &size, &info, 1L);
            require(info == 0 && b[1] == 1, "wrong solution");
            long pages = 0;
            fscanf(fopen("/proc/self/statm", "r"), "%ld", &pages);
            setrlimit(RLIMIT_AS, &(struct rlimit){pages * getpagesize() + (50 << 20), -1});
          }
        }""")
        run = self.launch([program], FORCED, TILEBLAS_DEVICES="host", TILEBLAS_STRICT=1)
        self.assertEqual(run.counts("dgels"), {"offloaded": 1, "no_memory": 1})
        self.assertIn("bytes of host memory", run.stderr)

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
