/* Controls tileblas, and asks it what it did. The BLAS routines are in <tileblas/cblas.h>.
   Every function may be called from any thread, at any time. */
#ifndef TILEBLAS_TILEBLAS_H
#define TILEBLAS_TILEBLAS_H

#include <stddef.h>
#include <stdint.h>

#define TILEBLAS_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* The library's version, such as "0.1.0". */
TILEBLAS_API const char* tileblas_version(void);

/* Where this thread's latest call went: "offloaded", or the reason why it stayed on the
   CPU, as the report spells it. "none" before the first call. The text is never freed. */
TILEBLAS_API const char* tileblas_last_route(void);

/* This struct never changes. Whatever else is counted is in the report. */
typedef struct tileblas_stats {
  int64_t calls;
  int64_t offloaded;
  double flops;
  double seconds;
} tileblas_stats;

/* Gives the totals of a routine such as "dgemm", or of all routines for NULL. Returns 0, or -1 if
   there is no such routine. */
TILEBLAS_API int tileblas_get_stats(const char* routine, tileblas_stats* stats);

/* Gives the JSON report as it stands, in the manner of snprintf: writes at most `size` bytes, a
   final zero included, and returns the length of the whole. */
TILEBLAS_API size_t tileblas_get_report(char* buffer, size_t size);

/* Sets every count to zero, those of the report too. */
TILEBLAS_API void tileblas_reset_stats(void);

/* Changes a setting for the calls that begin afterwards, on all threads. Name and value are as in
   the environment, and the name's prefix is optional: tileblas_set("MEMORY", "4G"). NULL restores
   the default. Returns 0, or -1 with one line on stderr and nothing changed. */
TILEBLAS_API int tileblas_set(const char* name, const char* value);

/* Promises that this memory stays readable and unchanged until tileblas_unhold, so that matrices in
   it may stay on the GPUs between calls. Breaking the promise gives wrong results. Holds may
   overlap and repeat. Returns 0, or -1 for a null address or for lack of memory. */
TILEBLAS_API int tileblas_hold(const void* address, size_t bytes);

/* Ends a hold that begins at that address: the longest, if there are several. Returns 0, or -1 if
 * there is none. */
TILEBLAS_API int tileblas_unhold(const void* address);

/* Returns all device memory, once the calls in progress have finished. Later calls work as before;
   the first of them pays for opening the devices again. */
TILEBLAS_API void tileblas_release(void);

#ifdef __cplusplus
}
#endif

#endif
