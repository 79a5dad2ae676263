#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Ends the process with status 1 unless `condition` holds. */
void require(int condition, const char* complaint);

/* Makes one n x n cblas_dgemm call with beta != 0, and requires every element to be exact. */
void multiply(int n);

/* The same with any beta, on A, B and C one after the other in `memory`. */
void multiply_in(double* memory, int n, double beta);

struct Scenario {
  const char* name;
  void (*run)(void);
};

#define SCENARIO(function) \
  { #function, function }

/* Runs the scenario that the command line names. The list ends on a null name. */
int run_scenario(const struct Scenario* scenarios, int argc, char** argv);

#ifdef __cplusplus
}
#endif
