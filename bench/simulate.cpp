// Prints the simulated figures of docs/performance.md.
#include <sys/resource.h>

#include <cstdio>
#include <string>

#include "bench/cards.hpp"
#include "bench/simulator.hpp"
#include "runtime/support/text.hpp"

namespace tileblas::bench {
namespace {

void print_row(const std::string& label, const SimulatedMachine& machine, Index n,
               const lapack::Routine* solver = nullptr) {
  const Simulation run = solver != nullptr ? simulate(machine, n, *solver) : simulate(machine, n);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("| %-32s | %6ld | %8.3f | %5.3f | %10.2f | %11.3f | %8ld |\n", label.c_str(), n,
              run.seconds, run.share_of_peak, run.host_reads, run.scheduler_seconds,
              usage.ru_maxrss >> 10);
}

void print_emulation() {
  std::puts(
      "\nWith emulation, on one H100:\n\n"
      "| Call | n | Tile memory, GiB | Staging, GB/s | Times the native rate | Host reads "
      "|\n|---|---|---|---|---|---|");
  const auto row = [](const blas::Routine& routine, Precision precision, Index n, Index gib,
                      double staging = 45) {
    const SimulatedMachine machine{
        {{53.5e12, gib << 30, 50e9}}, 0, staging * 1e9, CardRates::of(h100)};
    const Simulation run = simulate(machine, n, routine, precision);
    std::printf("| %s | %ld | %ld | %.0f | %.2f | %.2f |\n",
                concat(letter(precision), routine.name).c_str(), n, gib, staging, run.share_of_peak,
                run.host_reads);
  };
  for (const Index n : {16384, 24576, 32768, 50000}) row(blas::gemm, Precision::d, n, 60);
  row(blas::gemm, Precision::d, 50000, 10);
  row(blas::gemm, Precision::d, 50000, 10, 22);
  row(blas::syrk, Precision::d, 32768, 60);
  for (const Index gib : {60, 10}) {
    for (const blas::Routine* routine : {&blas::symm, &blas::trmm, &blas::trsm})
      row(*routine, Precision::d, 32768, gib);
  }
  row(blas::gemm, Precision::s, 32768, 60);
  row(blas::gemm, Precision::z, 24576, 60);
}

void print_solvers() {
  std::puts(
      "\nOn one card, natively and with emulation:\n\n| Card | Call | n | Tile memory, GiB | "
      "Native seconds | Times as fast |\n|---|---|---|---|---|---|");
  const auto row = [](const char* name, const CardModel& model, const auto& routine, Index n,
                      Index gib) {
    const CardRates card = CardRates::of(model);
    SimulatedMachine machine{
        {{0.8 * card.flops[1], gib << 30, 1.25 * card.link_bytes}}, 0, 1.1 * card.link_bytes};
    const double native = simulate(machine, n, routine).seconds;
    machine.card = card;
    std::printf("| %s | %s | %ld | %ld | %.2f | %.2f |\n", name, concat('d', routine.name).c_str(),
                n, gib, native, native / simulate(machine, n, routine).seconds);
  };
  for (const Index n : {24576, 32768, 49152, 65536, 105000})
    row("H100", h100, lapack::potrf, n, 60);
  for (const Index n : {32768, 49152}) row("H100", h100, lapack::potrf, n, 10);
  for (const auto* routine : {&blas::symm, &blas::trmm, &blas::trsm})
    row("RTX 4090", rtx_4090, *routine, 32768, 19);
  for (const auto* routine : {&lapack::potrf, &lapack::trtri, &lapack::lauum, &lapack::getrf})
    row("RTX 4090", rtx_4090, *routine, 32768, 19);
}

void print_table() {
  std::puts(
      "Simulated, and DGEMM unless named: nothing here is measured but the scheduler's own time "
      "and memory.\n\n"
      "| Machine                          |      n |  Seconds | Share | Host reads | Scheduler s | "
      "Peak MiB |\n"
      "| -------------------------------- | ------ | -------- | ----- | ---------- | ----------- | "
      "-------- |");
  const auto fast = [](int count) {
    return SimulatedMachine{gpus(count, 52, 80, 50), 300e9, 150e9};
  };
  for (const Index n : {16384, 32768})
    print_row("1 fast, staging 42 GB/s", {fast(1).gpus, 0, 42e9}, n);
  for (const int count : {2, 4, 8}) print_row(concat(count, " fast"), fast(count), 65536);
  print_row("4 small, no peer links", {gpus(4, 0.35, 10, 12), 0, 150e9}, 50000);
  SimulatedMachine uneven = fast(4);
  uneven.gpus.back().flops /= 3;
  print_row("4 fast, one at a third the rate", uneven, 65536);
  print_row("4 fast, DGETRF", fast(4), 131072, &lapack::getrf);
  print_row("4 fast, DPOTRF", fast(4), 131072, &lapack::potrf);
  print_row("4 fast, DGEQRF", fast(4), 131072, &lapack::geqrf);
  for (const Index n : {250000, 500000}) print_row("8 fast", fast(8), n);
}

}  // namespace
}  // namespace tileblas::bench

int main() {
  tileblas::bench::print_table();
  tileblas::bench::print_emulation();
  tileblas::bench::print_solvers();
}
