/* What the clients that time one large call have in common. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

static inline double seconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Element i of a random array. It can be had again after the array has been overwritten. */
static inline double random_value(size_t i, uint64_t seed) {
  uint64_t x = ((seed << 56) + i) * 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 31)) * 0xbf58476d1ce4e5b9;
  return (double)(int64_t)(x ^ (x >> 29)) * 0x1p-63;
}

static inline double* random_values(size_t count, uint64_t seed) {
  double* values = malloc(count * sizeof *values);
  if (values == NULL) {
    perror("malloc");
    exit(2);
  }
#pragma omp parallel for
  for (size_t i = 0; i < count; ++i) values[i] = random_value(i, seed);
  return values;
}

static inline void print_host_memory_beyond(size_t doubles) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("%.0f MiB of host memory beyond the matrices\n",
         (double)usage.ru_maxrss / 0x1p10 - (double)(doubles * sizeof(double)) / 0x1p20);
}
