#pragma once

#include <memory>

#include "runtime/engine/ledger.hpp"

namespace tileblas {

/// The last resort: runs a program's tasks on the calling thread. It reserves its three tiles when
/// it is made, so that it cannot fail once part of the output is written.
class CpuFinisher {
 public:
  CpuFinisher(TileProgram& program, CpuKernel cpu_kernel);

  /// Runs the tasks that the ledger still lacks, and any passes that follow. False if the program
  /// declines the call.
  bool run(Ledger& ledger) noexcept;

 private:
  void run(Task task, Ledger& ledger);
  Matrix in_slot(int slot, ConstMatrix tile) const;
  ConstMatrix fetch(int slot, Input input) const;

  TileProgram& program_;
  CpuKernel cpu_kernel_;
  std::unique_ptr<std::byte[]> scratch_;  ///< Takes no pages until it is used.
};

}  // namespace tileblas
