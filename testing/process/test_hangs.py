"""Locks that the program or the loader holds must not stop a call. A hang ends in SIGALRM."""

import re

from harness import FORCED, SYSTEM_LIBRARIES, ProcessTest, needs

# Its constructor runs whatever the program has put in `in_constructor`.
PLUGIN = """
extern void (*in_constructor)(void);
__attribute__((constructor)) static void start(void) { in_constructor(); }
"""

HELPERS = """
void (*in_constructor)(void);
static int size = 2;
static void* product(void* unused) { multiply(size); return unused; }
static void product_on_another_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, product, NULL);
  pthread_join(thread, NULL);
}
static void product_in_a_child(void) {
  const pid_t child = fork();
  if (child == 0) alarm(60), product(NULL), _exit(0);
  int status = -1;
  require(waitpid(child, &status, 0) == child && status == 0, "a child hung or failed");
}
"""


class Hangs(ProcessTest):
    def main(self, body, before=""):
        self.library("plugin.so", PLUGIN)
        return self.program(f"{HELPERS}{before}\nint main(void) {{ alarm(120); {body} return 0; }}")

    def test_a_constructor_that_waits_for_another_threads_call(self):
        for size, settings, routes in [
            (2, {}, {"small"}),
            (130, {}, {"small", "thin", "startup"}),
            (2, {"TILEBLAS_CPU_BLAS": "libopenblas.so.0"}, {"small"}),
            (40, FORCED, {"loading"}),
            (40, {"TILEBLAS_OFFLOAD": "always"}, {"loading"}),
        ]:
            body = f"""size = {size}; in_constructor = product_on_another_thread;
                       require(dlopen("./plugin.so", RTLD_NOW) != NULL, "not loaded");"""
            self.assertLessEqual(set(self.launch([self.main(body)], settings).counts()), routes)

    def test_a_constructor_in_a_program_that_was_started_through_the_loader(self):
        program = self.main(
            'in_constructor = product; dlopen("./plugin.so", RTLD_NOW); product(NULL);'
        )
        loader = re.search(r"interpreter: (.*)\]", self.launch(["readelf", "-l", program]).stdout)[
            1
        ]
        self.assertEqual(
            self.launch([loader, program], FORCED).counts(), {"loading": 1, "offloaded": 1}
        )

    def test_the_list_of_libraries_is_locked_by_a_thread_that_waits(self):
        before = """
        static void* fork_one(void* unused) { product_in_a_child(); return unused; }
        static int visit(struct dl_phdr_info* object, size_t bytes, void* unused) {
          pthread_t thread;
          pthread_create(&thread, NULL, fork_one, NULL);
          pthread_join(thread, NULL);
          product_on_another_thread();
          return 1;
        }"""
        program = self.main("dl_iterate_phdr(visit, NULL);", before)
        self.assertEqual(self.launch([program]).counts(), {"small": 1})

    def test_a_fork_while_another_thread_loads_the_cpu_blas(self):
        self.library(
            "slow.so",
            """#include <stdlib.h>
            #include <unistd.h>
            extern _Atomic int is_loading;
            static int is_ready;
            __attribute__((constructor)) static void start(void) {
              is_loading = 1, usleep(300000), is_ready = 1;
            }
            void dgemm_(void) { if (!is_ready) abort(); }""",
        )
        before = """
        _Atomic int is_loading;
        static void* call(void* unused) {
          const int n = 1;
          double x[4] = {1, 1, 1, 1};
          void (*gemm)() = dlsym(RTLD_DEFAULT, "dgemm_");
          gemm("N", "N", &n, &n, &n, x, x + 1, &n, x + 2, &n, x, x + 3, &n);
          return unused;
        }"""
        body = """pthread_t thread;
                  pthread_create(&thread, NULL, call, NULL);
                  while (!is_loading) sched_yield();
                  int status = -1;
                  if (fork() == 0) call(NULL), _exit(0);
                  require(wait(&status) > 0 && status == 0, "the child failed");
                  pthread_join(thread, NULL);"""
        self.launch([self.main(body, before)], TILEBLAS_CPU_BLAS=self.folder / "slow.so")

    def test_a_fork_while_another_thread_loads_openblas_and_its_threads(self):
        source = """#include <dlfcn.h>
        #include <pthread.h>
        #include <stdlib.h>
        #include <unistd.h>
        #include <sys/wait.h>
        static void* call(void* size) {
          const int n = (long)size;
          double one = 1, *x = calloc(2 * n * n, sizeof *x);
          void (*gemm)() = dlsym(RTLD_DEFAULT, "dgemm_");
          gemm("N", "N", &n, &n, &n, &one, x, &n, x, &n, &one, x + n * n, &n);
          return NULL;
        }
        int main(int count, char** words) {
          pthread_t thread;
          pthread_create(&thread, NULL, call, (void*)2);
          usleep(atoi(words[1]));
          int status = -1;
          if (fork() == 0) alarm(30), call((void*)400), _exit(0);
          wait(&status);
          pthread_join(thread, NULL);
          return status != 0;
        }"""
        program = self.build("program", source, "-pthread", "-ldl")
        for microseconds in (200, 500, 1000, 2000):
            self.launch([program, microseconds], OPENBLAS_NUM_THREADS=2, TILEBLAS_OFFLOAD="never")

    @needs((SYSTEM_LIBRARIES / "libgslcblas.so.0").exists(), "GSL's CBLAS")
    def test_forks_while_another_thread_loads_and_unloads_and_makes_first_calls(self):
        before = """
        static _Atomic int is_done;
        static void* churn(void* unused) {
          while (!is_done) dlclose(dlopen("./plugin.so", RTLD_NOW)), product(NULL);
          return unused;
        }"""
        body = """in_constructor = sched_yield;
                  pthread_t thread;
                  pthread_create(&thread, NULL, churn, NULL);
                  for (int i = 0; i < 40; ++i) product_in_a_child();
                  is_done = 1;
                  pthread_join(thread, NULL);"""
        # OpenBLAS's own fork handler is not safe against other threads' calls.
        program = self.main(body, before)
        for _ in range(10):
            self.launch([program], TILEBLAS_CPU_BLAS="libgslcblas.so.0", TILEBLAS_LOG="off")

    def test_exit_from_a_handler_that_interrupts_any_of_our_locks(self):
        before = """
        static _Thread_local int locks_left;
        int pthread_mutex_lock(pthread_mutex_t* mutex) {
          while (pthread_mutex_trylock(mutex) != 0) sched_yield();
          Dl_info caller;
          if (locks_left > 0 && dladdr(__builtin_return_address(0), &caller) &&
              strstr(caller.dli_fname, "libtileblas") && --locks_left == 0) raise(SIGINT);
          return 0;
        }
        static void quit(int signal) { exit(0); }"""
        body = """signal(SIGINT, quit); locks_left = atoi(getenv("AT"));
                  multiply(40); multiply(40); puts("ended");"""
        program = self.main(body, before)
        lock = 1
        while not self.launch([program], FORCED, AT=lock, TILEBLAS_TRACE="trace").stdout:
            lock += 1
        self.assertGreater(lock, 10)

    def test_exit_from_a_handler_that_interrupted_malloc(self):
        before = """
        static _Thread_local int is_in_malloc;
        void* __libc_malloc(size_t);
        void* malloc(size_t bytes) {
          require(!is_in_malloc, "this would wait for malloc's lock");
          return __libc_malloc(bytes);
        }"""
        run = self.launch([self.main("multiply(40); is_in_malloc = 1;", before)], FORCED)
        self.assertEqual(run.counts(), {"offloaded": 1})
