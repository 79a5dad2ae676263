// The product of a panel's reflectors, H = I - V * T * V', with the BLAS and our own kernels alone.
#pragma once

#include "lapack/programs/kernels.hpp"

namespace tileblas::lapack {

/// Lays matrices out one after another in a slot's notes. With no notes, it only measures them.
class NoteLayout {
 public:
  explicit NoteLayout(const Note* notes) : start_(reinterpret_cast<std::uintptr_t>(notes)) {}

  Matrix take(Precision precision, Index rows, Index cols) {
    const Matrix x = device_layout({nullptr, precision, rows, cols},
                                   reinterpret_cast<std::byte*>(start_ + bytes_));
    bytes_ += round_up(x.pitch() * cols, slot_alignment);
    return x;
  }
  /// So far.
  Index notes() const { return bytes_ / Index{sizeof(Note)}; }

 private:
  std::uintptr_t start_;
  Index bytes_ = 0;
};

/// Two square matrices, as wide as a strip, that a task may overwrite at any step.
struct Scratch {
  Matrix top;
  Matrix sums;

  static Scratch in(NoteLayout& layout, Precision precision, Index width) {
    return {layout.take(precision, width, width), layout.take(precision, width, width)};
  }
};

class BlockReflector {
 public:
  /// The reflectors lie below the diagonal in those rows of the strip's first columns. This adds
  /// the first of the kernels; the scratch is then in use until the last.
  BlockReflector(ConstMatrix strip, Range on, Scratch scratch, Launches& launches);

  /// Makes T, and leaves each reflector's squared length in the row `squares`, if there is one.
  void form(Matrix tau, Matrix t, Matrix squares = {}) const;
  /// c = op(H) * c, or c * op(H), where c is as long as the strip.
  void apply(Side side, Op op, ConstMatrix t, Matrix c) const;

 private:
  Range on_;
  Matrix top_;  ///< Of V, with its ones and zeros.
  ConstMatrix rest_;
  Matrix sums_;
  Op adjoint_;
  Launches& launches_;
};

}  // namespace tileblas::lapack
