/* Multiplies by a matrix again and again, changes it in between, and checks every product:
   changing_operand CHANGE, or changing_operand SEED STEPS for a random mix.
   It prints how many calls found the matrix on the devices before the change, and after it. */
#include <cblas.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "testing/clients/checked_product.h"

enum { ROWS = 1000, COLS = 790, PAGE = 4096, HUGE_PAGE = 2 << 20, BYTES = 4 * HUGE_PAGE };
enum { NO_SUPPORT = 77 };

static char* mapping;
static double* a; /* It begins and ends within a page. */
static unsigned seed = 1;
static int file;

static int below(int end) { return rand_r(&seed) % end; }
static double new_value(void) { return 1 + below(1000); }
/* Off the diagonal, where tileblas takes its samples. */
static double* some_element(void) { return a + (size_t)ROWS * (340 + below(100)) + 1 + below(300); }
static char* page_of(void* address) { return (char*)address - (uintptr_t)address % PAGE; }

static char* new_mapping(void* place, int flags) {
  if (place == NULL) {
    char* wide = mmap(NULL, BYTES + HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    place = wide + -(uintptr_t)wide % HUGE_PAGE;
  }
  char* made = mmap(place, BYTES, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  require(made != MAP_FAILED, "no memory");
  if (below(2) == 0) madvise(made, BYTES, MADV_HUGEPAGE);
  return made;
}

static double* fill(char* memory) {
  for (size_t i = 0; i < BYTES / sizeof(double); ++i) ((double*)memory)[i] = (double)(i % 7);
  return (double*)memory + 100;
}

static long bytes_reused(void) {
  static char report[1 << 16];
  size_t (*get)(char*, size_t) = NULL;
  *(void**)&get = dlsym(RTLD_DEFAULT, "tileblas_get_report");
  get(report, sizeof report);
  long sum = 0;
  for (char* at = report; (at = strstr(at, "bytes_reused\":")) != NULL;)
    sum += strtol(at + 14, &at, 10);
  return sum;
}

static void check_product(const double* matrix, int cols, int is_transposed) {
  double x[ROWS], y[ROWS], want[ROWS] = {0};
  for (int i = 0; i < ROWS; ++i) x[i] = 1 + i % 3;
  cblas_dgemv(CblasColMajor, is_transposed ? CblasTrans : CblasNoTrans, ROWS, cols, 1, matrix, ROWS,
              x, 1, 0, y, 1);
  for (size_t j = 0; j < (size_t)cols; ++j) {
    for (size_t i = 0; i < ROWS; ++i)
      want[is_transposed ? j : i] += matrix[i + j * ROWS] * x[is_transposed ? i : j];
  }
  for (int i = 0; i < (is_transposed ? cols : ROWS); ++i)
    require(y[i] == want[i], "a stale operand");
}

static int reuses_in_three_calls(void) {
  int count = 0;
  for (int call = 0; call < 3; ++call) {
    const long before = bytes_reused();
    check_product(a, COLS, call % 2);
    count += bytes_reused() > before;
  }
  return count;
}

static void nothing(void) {}
static void store(void) { *some_element() += new_value(); }
static void first_page(void) { a[1] += new_value(); }
static void last_page(void) { a[ROWS * COLS - 2] += new_value(); }
static void neighbours(void) { a[-1] = a[(size_t)ROWS * COLS] = new_value(); }

static void write_file(void) {
  const double value = new_value();
  require(pwrite(file, &value, sizeof value, 0) == sizeof value, "cannot write");
}

static void system_call(void) {
  write_file();
  require(pread(file, some_element(), sizeof *a, 0) == sizeof *a, "cannot read");
}

static void other_process(void) {
  double value = new_value();
  const struct iovec from = {&value, sizeof value}, to = {some_element(), sizeof value};
  process_vm_writev(getpid(), &from, 1, &to, 1, 0);
}

static void discard_page(void) { madvise(page_of(some_element()), PAGE, MADV_DONTNEED); }
static void discard_huge_page(void) { madvise(mapping + HUGE_PAGE, HUGE_PAGE, MADV_DONTNEED); }

static void reclaim(void) {
  madvise(mapping + HUGE_PAGE, HUGE_PAGE, MADV_FREE);
  madvise(mapping + HUGE_PAGE, HUGE_PAGE, MADV_PAGEOUT);
  /* Whatever is left could otherwise go in the middle of a call. */
  for (volatile char* at = mapping + HUGE_PAGE; at < mapping + HUGE_PAGE + HUGE_PAGE; at += PAGE)
    *at = *at;
}

static void map_over(void) {
  fill(new_mapping(mapping, MAP_PRIVATE));
  store();
}

static void move_onto(void) {
  char* other = new_mapping(NULL, MAP_PRIVATE);
  double* twin = fill(other);
  twin[some_element() - a] += new_value();
  check_product(twin, COLS, 0);
  require(mremap(other, BYTES, BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, mapping) == mapping,
          "no mremap");
}

static void unchanged_view(void) { check_product(a, COLS + 100, 0); }

static void wider_view(void) {
  store();
  unchanged_view();
}

static void narrower_view(void) {
  store();
  check_product(a + ROWS, COLS - 100, 1);
}

static void our_own_write(void) {
  const double one = new_value();
  cblas_dgemv(CblasColMajor, CblasNoTrans, 1, 1, 1, &one, 1, &one, 1, 1, some_element(), 1);
}

static void protect_and_store(void) {
  mprotect(mapping, BYTES, PROT_READ);
  mprotect(mapping, BYTES, PROT_READ | PROT_WRITE);
  store();
}

static int is_named(int descriptor, const char* part) {
  char path[64], name[256] = {0};
  snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  return readlink(path, name, sizeof name - 1) > 0 && strstr(name, part) != NULL;
}

static void child_stores(void) {
  if (fork() == 0) {
    for (int number = 0; number < 256; ++number)
      require(!is_named(number, "userfaultfd"), "the child has its parent's watch");
    store();
    check_product(a, COLS, 0);
    store();
    check_product(a, COLS, 0);
    _exit(0);
  }
  int status = 0;
  require(wait(&status) > 0 && status == 0, "the child failed");
}

static void close_descriptors(void) {
  int taken = 0;
  while (taken < 256 && !is_named(taken, "userfaultfd")) ++taken;
  dup2(file, taken);
  store();
  check_product(a, COLS, 0);
  require(is_named(taken, "values"), "the program's descriptor was closed");
}

static void* store_and_multiply(void* unused) {
  store();
  check_product(a, COLS, 0);
  return unused;
}

static void other_thread(void) {
  pthread_t thread = 0;
  pthread_create(&thread, NULL, store_and_multiply, NULL);
  pthread_join(thread, NULL);
}

static void reallocate(void) {
  double* block = NULL;
  for (int cols = 100; cols <= 500; cols += 200) {
    block = realloc(block, sizeof *a * ROWS * cols);
    require(block != NULL, "no memory");
    memcpy(block, a + below(7), sizeof *a * ROWS * cols);
    for (int call = 0; call < 2; ++call) check_product(block, 100, 0);
  }
  free(block);
}

/* io_uring writes to a page that it has pinned, by no page table. */
static int ring = -1;
static struct io_uring_params queues;
static double* pinned;

static void pin(void) {
  ring = (int)syscall(SYS_io_uring_setup, 1, &queues);
  const struct iovec page = {page_of(pinned = some_element()), PAGE};
  if (ring < 0 || syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS, &page, 1) != 0)
    exit(NO_SUPPORT);
}

static void write_pinned(void) {
  if (ring < 0) pin();
  char* queue = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
  struct io_uring_sqe* entry =
      mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
  write_file();
  *entry = (struct io_uring_sqe){
      .opcode = IORING_OP_READ_FIXED, .fd = file, .addr = (uintptr_t)pinned, .len = sizeof *a};
  ++*(unsigned*)(queue + queues.sq_off.tail);
  const double before = *pinned;
  syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0);
  require(*pinned != before, "io_uring wrote nothing");
}

#define CHANGE(name) \
  { #name, name }
static const struct {
  const char* name;
  void (*make)(void);
} changes[] = {CHANGE(nothing),
               CHANGE(store),
               CHANGE(first_page),
               CHANGE(last_page),
               CHANGE(neighbours),
               CHANGE(system_call),
               CHANGE(other_process),
               CHANGE(discard_page),
               CHANGE(discard_huge_page),
               CHANGE(reclaim),
               CHANGE(map_over),
               CHANGE(move_onto),
               CHANGE(unchanged_view),
               CHANGE(wider_view),
               CHANGE(narrower_view),
               CHANGE(our_own_write),
               CHANGE(protect_and_store),
               CHANGE(child_stores),
               CHANGE(other_thread),
               CHANGE(reallocate),
               /* These are not for the mix. */
               CHANGE(close_descriptors),
               {"pinned_later", write_pinned},
               {"pinned_before", write_pinned},
               {"shared", child_stores}};
enum { CHANGES = sizeof changes / sizeof *changes, MIXED = CHANGES - 4 };

int main(int argc, char** argv) {
  require(argc > 1, "usage: changing_operand CHANGE, or changing_operand SEED STEPS");
  if (argc > 2) seed = (unsigned)strtol(argv[1], NULL, 10);
  file = memfd_create("values", 0);
  mapping = new_mapping(NULL, strcmp(argv[1], "shared") == 0 ? MAP_SHARED : MAP_PRIVATE);
  a = fill(mapping);
  if (strcmp(argv[1], "pinned_before") == 0) pin();
  printf("%d ", reuses_in_three_calls());
  fflush(stdout);

  int reuses = 0;
  for (long step = argc > 2 ? strtol(argv[2], NULL, 10) : 0; step > 0; --step) {
    for (int count = 1 + below(2); count > 0; --count) changes[below(MIXED)].make();
    reuses += reuses_in_three_calls();
    if (below(3) == 0) fill(mapping);
  }
  for (int i = 0; i < CHANGES; ++i) {
    if (strcmp(argv[1], changes[i].name) != 0) continue;
    changes[i].make();
    reuses += reuses_in_three_calls();
  }
  printf("%d\n", reuses);
}
