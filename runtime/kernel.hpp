#pragma once

#include <algorithm>
#include <span>

#include "runtime/operation.hpp"

namespace tileblas {

/// An integer that travels with a tile: a pivot, or the status of a factorisation.
using Note = std::int32_t;

enum class Side : std::uint8_t { left, right };
enum class Uplo : std::uint8_t { upper, lower };
enum class Diag : std::uint8_t { non_unit, unit };

constexpr char letter(Side side) { return "LR"[static_cast<int>(side)]; }
constexpr char letter(Uplo uplo) { return "UL"[static_cast<int>(uplo)]; }
constexpr char letter(Diag diag) { return "NU"[static_cast<int>(diag)]; }

/// An operation with its flags and scalars.
struct Kernel {
  Operation operation = Operation::gemm;
  Op op_a = Op::none;
  Op op_b = Op::none;
  Side side = Side::left;
  Uplo uplo = Uplo::upper;
  Diag diag = Diag::non_unit;
  Scalar alpha = 1;
  Scalar beta = 0;
  bool has_real_diagonal = false;

  friend bool operator==(const Kernel&, const Kernel&) = default;
};

/// The multiplications in the LU factorisation of an m x n matrix, to leading order.
inline double lu_products(double m, double n) {
  const double k = std::min(m, n);
  return m * n * k - (m + n) * k * k / 2 + k * k * k / 3;
}

/// Likewise in applying k reflectors of length m to n vectors.
inline double applying_products(double m, double n, double k) { return (2 * m - k) * n * k; }

/// A kernel and the memory that it works on.
struct Launch {
  Kernel kernel;
  ConstMatrix a;  ///< As stored, before `op_a`; likewise `b`.
  ConstMatrix b;
  Matrix c;
  std::span<Note> notes;
  Matrix values;  ///< One column.
  Matrix right_vectors;

  /// Another operation on the same memory.
  Launch as(Operation operation) const {
    Launch other = *this;
    other.kernel.operation = operation;
    return other;
  }

  /// The inner dimension of the product.
  Index depth() const { return kernel.op_a == Op::none ? a.cols : a.rows; }

  /// To leading order.
  double flops() const { return (is_complex(c.precision) ? 8 : 2) * products(); }

 private:
  double products() const {
    const auto m = static_cast<double>(c.rows), n = static_cast<double>(c.cols);
    const auto reflectors = static_cast<double>(values.rows);
    switch (kernel.operation) {
      case Operation::getrf: return lu_products(m, n);
      case Operation::sytrf:
      case Operation::potrf: return n * n * n / 6;
      case Operation::geqrf: return 2 * lu_products(m, n);
      case Operation::ormqr:
        return kernel.side == Side::left ? applying_products(m, n, reflectors)
                                         : applying_products(n, m, reflectors);
      // How many iterations these take depends on the data.
      case Operation::syevd: return 7 * n * n * n / 3;
      case Operation::gesdd: return 14 * n * n * n / 3;
      case Operation::geev: return 12 * n * n * n;
      case Operation::multiply_by_d:
      case Operation::divide_by_d:
      case Operation::measure_columns:
      case Operation::measure_rows:
      case Operation::redo_trmm:
      case Operation::redo_inverse:
      case Operation::pack:
      case Operation::quick_guard:
      case Operation::guard: return 0;
      default: break;
    }
    if (a.data == nullptr) return 0;
    const bool is_halved = is_triangular(kernel.operation) || is_rank_k(kernel.operation) ||
                           kernel.operation == Operation::trsv;
    return m * n * static_cast<double>(depth()) / (is_halved ? 2 : 1);
  }
};

/// Runs a kernel on host memory and returns when it is done. It does not throw.
struct CpuKernel {
  void (*function)(const Launch&, const void* library) = nullptr;
  const void* library = nullptr;

  void operator()(const Launch& launch) const { function(launch, library); }
};

namespace emulation {
enum class Verdict : std::int32_t;
}

/// The memory of an emulated product, beside its operands.
struct EmulationMemory {
  std::byte* a = nullptr;  ///< Its planes; likewise `b`.
  std::byte* b = nullptr;
  std::byte* scratch = nullptr;
  emulation::Verdict* verdict = nullptr;  ///< In staging memory.
};

/// What kernels that are launched together need beside their operands.
struct Resources {
  CpuKernel on_cpu;                ///< For a device that has no kernels of its own.
  std::byte* workspace = nullptr;  ///< A solver's. Without it, a device uses memory of its own.
  EmulationMemory emulation;
};

/// Kernels on one lane run in order, and other lanes fill the gaps that they leave. The last lane
/// goes before the others, and is the only one that takes a solver's kernels.
inline constexpr int compute_lanes = 4;
inline constexpr int urgent_lane = compute_lanes - 1;

}  // namespace tileblas
