#pragma once

#include "runtime/engine/cpu_run.hpp"
#include "runtime/engine/spreading.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas {

/// Uses the parts of the matrix that the devices have kept, or else uploads it. The caller's memory
/// is written only at the end.
Outcome run_thin_stage(const ThinStage& stage, CallContext& call);

/// Applies each range of the matrix's columns where it lies: on a device, or else on the CPU. Only
/// the vectors travel, and with no scheduler, since a call may take under a
/// millisecond.
class ThinRun final : public CpuRun {
 public:
  ThinRun(ThinStage stage, CpuKernel cpu_kernel);

  /// What a device needs for the vectors. OpenBLAS's ZGEMV reads a little past them.
  ArenaLayout arena() const { return {{2, 0}, slot_bytes_, 0, slot_alignment}; }

  /// The devices must have that arena, and a result buffer.
  void run(DevicePool& pool, std::span<const PlacedPart> parts);
  bool finish() noexcept override;

 private:
  struct Piece {
    Range columns;
    PlacedPart placed;  ///< With no part, the CPU has it.
  };

  void copy_vectors(const Vectors& vectors, Matrix dense, auto copy);
  void begin();
  void end();
  void multiply(const Kernel& kernel, std::span<const Piece> pieces);
  void start(const Kernel& kernel, PlacedPart placed);
  void collect(const Kernel& kernel, PlacedPart placed);
  void run_on_cpu(const Kernel& kernel, Range columns);
  Share share_on(ActiveDevice& active, const Kernel& kernel, const KeptParts::Part& part) const;
  /// Adds a product's share to the result, or takes over that of a solve.
  void absorb(ConstMatrix out, Block written);

  ThinStage stage_;
  CpuKernel cpu_kernel_;
  DevicePool* pool_ = nullptr;
  Stager* stager_ = nullptr;  ///< Only if one device has all the work, so that the cores are free.
  Index slot_bytes_;
  std::unique_ptr<std::byte[]> memory_;
  Matrix result_;
  Matrix input_;  ///< For a solve, the result so far.
  Matrix cpu_share_;
  /// With all of the matrix in one part there is nothing to add up, so the input and then the
  /// result lie in that device's pinned buffer.
  bool is_in_place_ = false;
};

}  // namespace tileblas
