// The LAPACK routines.
#pragma once

#include <array>

#include "frontend/description.hpp"

namespace tileblas::lapack {

struct Call;
class Reader;

/// What `auto` expects of a call.
struct Cost {
  double products = 0;  ///< Multiplications, as LAPACK would do them.
  /// How many times a CPU library reads A, beside its matrix products.
  double passes = 0;
  /// Whether A's columns must be finished one after another.
  bool has_panels = false;
  /// The small kernels that a card runs one after another, for each column.
  double kernels_per_column = 0;
  /// Multiplications in a whole task, whose method may take more than LAPACK's.
  double solver_products = 0;
  double slowdown_if_shared = 1;  ///< As in `SerialWork`. Measured with four processes.
};

/// For `Driver::shape`: the columns that are written, of A and B together.
Shape shape_of_solver(const Call& call);
/// The same for a routine that has `values`.
Shape shape_of_decomposition(const Call& call);

/// All that is particular to a routine, in every precision.
struct Driver {
  /// Takes the arguments before INFO.
  void (*read)(Reader& in);
  /// How the devices compute a valid call that has work.
  Stages (*stages)(const Call& call);
  Cost (*cost)(const Call& call);
  Shape (*shape)(const Call& call) = shape_of_solver;
  /// How many of A's triangles travel, and whether they come back.
  int triangles = 2;
  bool writes_a = false;
  /// False for data that only the CPU library serves.
  bool (*suits_a_device)(const Call& call) = [](const Call& /*call*/) { return true; };
  /// For a routine that only solves with A: its triangular solves, in order.
  std::vector<Kernel> (*solves)(const Call& call) = nullptr;
  /// As `Description::will_stop_early`.
  bool (*will_stop_early)(const Call& call) = [](const Call& /*call*/) { return false; };
  /// LAPACK's quick returns, for the stand-in: whether the call is over. Null if that is so just
  /// when it has no work.
  bool (*returns_early)(const Call& call) = nullptr;
  /// For a whole task that no device has room for: the same call in tiles, or nothing for a job
  /// that has no such form.
  Stages (*in_tiles)(const Call& call) = [](const Call& /*call*/) { return Stages(); };
  /// Whether the data allow that. It may read them all.
  bool (*suits_tiles)(const Call& call) = [](const Call& /*call*/) { return true; };
};

struct Routine : PublicRoutine {
  const Driver& driver;
  bool has_info = true;
};

#define LAPACK(name, complex_name, words, complex_words, ...)                           \
  namespace drivers {                                                                   \
  extern const Driver name;                                                             \
  }                                                                                     \
  inline constinit const Routine name{{#name, Api::lapack, #complex_name, __VA_ARGS__}, \
                                      drivers::name};
#define LINPACK(name)       \
  namespace drivers {       \
  extern const Driver name; \
  }                         \
  inline constinit const Routine name{{#name, Api::lapack}, drivers::name, false};
#include "routines.def"

inline constexpr std::array routines{
#define LAPACK(name, ...) &name,
#include "routines.def"
};

}  // namespace tileblas::lapack
