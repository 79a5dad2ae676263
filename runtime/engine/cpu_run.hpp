// The last resort: a stage on the calling thread, with the CPU's kernels.
#pragma once

#include <memory>

#include "runtime/engine/ledger.hpp"
#include "runtime/problem.hpp"

namespace tileblas {

/// It reserves its memory when it is made, so that it cannot fail once part of the output is
/// written. That memory takes no pages until it is used.
class CpuRun {
 public:
  static std::unique_ptr<CpuRun> of(const Stage& stage, CpuKernel cpu_kernel);
  virtual ~CpuRun() = default;

  /// Whether the devices have written some of the stage's output.
  virtual bool is_begun() const { return false; }
  /// Does what they have left. False if the stage declines the call.
  virtual bool finish() noexcept = 0;
  /// Whether `finish` has ended the call with an error, which no later stage may hide.
  virtual bool has_failed() const { return false; }
};

/// Of a tile program, which devices may work on first through its ledger.
class TiledCpuRun final : public CpuRun {
 public:
  TiledCpuRun(std::shared_ptr<TileProgram> program, CpuKernel cpu_kernel);

  Ledger& ledger() { return ledger_; }
  bool is_begun() const override { return !ledger_.untouched(); }
  bool finish() noexcept override;

 private:
  void run(Task task);
  Index slot_bytes() const { return std::max(program_->slot_bytes(), program_->deep_tile_bytes); }
  Matrix in_slot(int slot, ConstMatrix tile) const;
  ConstMatrix fetch(int slot, Input input) const;

  std::shared_ptr<TileProgram> program_;
  CpuKernel cpu_kernel_;
  std::unique_ptr<std::byte[]> scratch_;
  Ledger ledger_;
};

}  // namespace tileblas
