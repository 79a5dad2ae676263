/* Things that real programs do around their BLAS calls: scenarios NAME. Status 0 means right. */
#include <cblas.h>
#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "testing/clients/checked_product.h"

static int count_threads(void) {
  DIR* tasks = opendir("/proc/self/task");
  int count = -2; /* . and .. */
  while (tasks != NULL && readdir(tasks) != NULL) ++count;
  if (tasks != NULL) closedir(tasks);
  return count;
}

static void starts_nothing(void) {
  require(count_threads() == 1, "a thread was started");
  require(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) == NULL, "the driver was loaded");
}

static void small_calls(void) {
  for (int i = 0; i < 3; ++i) multiply(20);
  starts_nothing();
}

static void one_call(void) { multiply(70); }

static void three_calls(void) {
  for (int i = 0; i < 3; ++i) one_call();
}

static void invalid_calls(void) {
  const double a[4] = {1, 2, 3, 4};
  double c[4] = {5, 6, 7, 8};
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, 2, 2, 2, 1, a, 1, a, 2, 0, c, 2);
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, -1, 2, 2, 1, a, 2, a, 2, 0, c, 2);
  cblas_dgemm(CblasColMajor, (enum CBLAS_TRANSPOSE)7, CblasNoTrans, 2, 2, 2, 1, a, 2, a, 2, 0, c,
              2);
  cblas_dgemm((enum CBLAS_ORDER)7, CblasNoTrans, CblasNoTrans, 2, 2, 2, 1, a, 2, a, 2, 0, c, 2);
  require(c[0] == 5 && c[1] == 6 && c[2] == 7 && c[3] == 8, "an invalid call wrote C");
}

static void calls_from_an_exit_handler(void) {
  atexit(one_call);
  one_call();
}

static void changes_directory(void) {
  multiply(2);
  require(chdir("/") == 0, "chdir failed");
  one_call();
}

static void fork_and_multiply(void) {
  const pid_t child = fork();
  if (child == 0) {
    one_call();
    exit(0);
  }
  int status = -1;
  require(waitpid(child, &status, 0) == child && status == 0, "the child failed");
}

static void forks(void) {
  one_call();
  fork_and_multiply();
  one_call();
}

static atomic_int calls_made;
static atomic_int should_stop;
static pthread_t caller;

static void* keep_calling(void* unused) {
  for (; !should_stop; ++calls_made) multiply(100);
  return unused;
}

/* Returns while another thread is all but certainly inside a call. */
static void start_caller(void) {
  pthread_create(&caller, NULL, keep_calling, NULL);
  while (calls_made == 0) usleep(1000);
  usleep(1500);
}

static void stop_caller(void) {
  should_stop = 1;
  pthread_join(caller, NULL);
}

static void forks_during_a_call(void) {
  start_caller();
  for (int i = 0; i < 5; ++i) fork_and_multiply();
  stop_caller();
}

static void linger(void) { usleep(100000); }

static void exits_during_a_call(void) {
  atexit(linger);
  start_caller();
}

static void joins_a_caller_at_exit(void) {
  atexit(stop_caller);
  start_caller();
}

static void dies_on_ctrl_c(void) {
  signal(SIGINT, SIG_DFL);
  start_caller();
  pthread_kill(caller, SIGINT);
  stop_caller();
}

static void exit_quietly(int signal_number) { exit(signal_number - SIGINT); }

/* The handler runs on a thread that is waiting for its call. */
static void exits_on_ctrl_c(void) {
  signal(SIGINT, exit_quietly);
  atexit(linger);
  start_caller();
  pthread_kill(caller, SIGINT);
  pthread_join(caller, NULL);
}

static void ends_its_main_thread(void) {
  one_call();
  pthread_exit(NULL);
}

static void* call_once(void* unused) {
  one_call();
  return unused;
}

static void many_threads(void) {
  pthread_t threads[8];
  for (int i = 0; i < 8; ++i) pthread_create(&threads[i], NULL, call_once, NULL);
  for (int i = 0; i < 8; ++i) pthread_join(threads[i], NULL);
}

/* Meant for a threshold between the two sizes. Small calls that queued behind the large ones would
   only take turns with them. */
static void small_calls_overtake(void) {
  start_caller();
  for (int attempt = 0; attempt < 1000; ++attempt) {
    const int before = calls_made;
    for (int i = 0; i < 50; ++i) multiply(4);
    if (calls_made == before) break;
    require(attempt < 999, "small calls wait for large ones");
  }
  stop_caller();
}

static void releases(void) {
  void (*release)(void) = NULL;
  *(void**)&release = dlsym(RTLD_DEFAULT, "tileblas_release");
  release();
  for (int round = 0; round < 2; ++round) {
    one_call();
    release();
    int (*live_contexts)(void) = NULL;
    *(void**)&live_contexts = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "strict_cuda_live_contexts");
    require(live_contexts() == 0, "a context is still open");
  }
}

/* Uses the CUDA double's primary context, as a program that uses the CUDA runtime would. */
static void* use_and_reset_the_card(void* unused) {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  int (*retain)(void**, int) = NULL;
  int (*reset)(int) = NULL;
  *(void**)&retain = dlsym(driver, "cuDevicePrimaryCtxRetain");
  *(void**)&reset = dlsym(driver, "cuDevicePrimaryCtxReset_v2");
  void* context = NULL;
  require(retain(&context, 0) == 0 && reset(0) == 0, "the program is locked out of the card");
  return unused;
}

static void shares_the_card(void) {
  one_call();
  pthread_t thread;
  pthread_create(&thread, NULL, use_and_reset_the_card, NULL);
  pthread_join(thread, NULL);
  three_calls();
}

/* The signal is sent to the process while the only thread of the program blocks it. Any other
   thread that took it would end the process. */
static void waits_for_a_signal(void) {
  one_call();
  sigset_t term;
  sigemptyset(&term);
  sigaddset(&term, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &term, NULL);
  kill(getpid(), SIGTERM);
  int received = 0;
  require(sigwait(&term, &received) == 0 && received == SIGTERM, "the signal went astray");
}

static long context_switches_of_other_threads(void) {
  struct rusage all;
  struct rusage own;
  getrusage(RUSAGE_THREAD, &own);
  getrusage(RUSAGE_SELF, &all);
  return all.ru_nvcsw + all.ru_nivcsw - own.ru_nvcsw - own.ru_nivcsw;
}

/* Threads that poll or spin would never let a whole interval pass without a context switch or a
   tick of CPU time. A busy machine only makes this take longer. */
static void rests_between_calls(void) {
  one_call();
  for (int attempt = 0; attempt < 40; ++attempt) {
    const long switches = context_switches_of_other_threads();
    const clock_t used = clock();
    usleep(100000);
    if (context_switches_of_other_threads() <= switches && clock() - used < CLOCKS_PER_SEC / 50) {
      return;
    }
  }
  require(0, "threads stay busy between calls");
}

int main(int argc, char** argv) {
  const struct Scenario scenarios[] = {SCENARIO(starts_nothing),
                                       SCENARIO(small_calls),
                                       SCENARIO(one_call),
                                       SCENARIO(three_calls),
                                       SCENARIO(invalid_calls),
                                       SCENARIO(calls_from_an_exit_handler),
                                       SCENARIO(changes_directory),
                                       SCENARIO(forks),
                                       SCENARIO(forks_during_a_call),
                                       SCENARIO(exits_during_a_call),
                                       SCENARIO(joins_a_caller_at_exit),
                                       SCENARIO(dies_on_ctrl_c),
                                       SCENARIO(exits_on_ctrl_c),
                                       SCENARIO(many_threads),
                                       SCENARIO(ends_its_main_thread),
                                       SCENARIO(small_calls_overtake),
                                       SCENARIO(releases),
                                       SCENARIO(shares_the_card),
                                       SCENARIO(waits_for_a_signal),
                                       SCENARIO(rests_between_calls),
                                       {NULL, NULL}};
  return run_scenario(scenarios, argc, argv);
}
