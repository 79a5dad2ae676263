// What the engine asks of anything that computes tiles.
//
// Failures are values here. The CUDA module and the library each carry a private C++ runtime, and
// an exception cannot pass from one to the other.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "runtime/kernel.hpp"

namespace tileblas {

enum class Fault : std::uint8_t {
  none,
  out_of_memory,
  recoverable,  ///< The device may work again once it is reopened.
  fatal,        ///< The device is gone for this process.
};

inline constexpr const char* no_answer =
    "no answer within TILEBLAS_TIMEOUT; see whether nvidia-smi shows the card as hung";

inline constexpr const char* programs_kernels =
    "the program's own CUDA kernels could use ordinary memory, which a watch would hinder";

struct [[nodiscard]] Status {
  Fault fault = Fault::none;
  const char* operation = "";  ///< Static text, as is `cause`.
  const char* cause = "";
  Index bytes_wanted = 0;  ///< By a failed allocation, as is `bytes_free`.
  Index bytes_free = 0;

  bool ok() const { return fault == Fault::none; }
};

template <class T>
struct [[nodiscard]] Result {
  Status status;
  T value{};
};

/// Owns memory that a device allocated. It must not outlive the device.
using Buffer = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

enum class MemoryKind : std::uint8_t {
  tiles,    ///< The device's own memory.
  staging,  ///< Host memory that the device can copy asynchronously, and its kernels can write.
};

struct MemoryInfo {
  Index total = 0;
  Index free = 0;
};

/// When an operation ran, by the device's own timing, on the scale of the host's clock.
struct Interval {
  std::chrono::steady_clock::time_point start;
  std::chrono::nanoseconds length{};
};

enum class Timing : std::uint8_t { off, on };

/// Tells when the operation that it was last given to has finished.
///
/// Lifetime: it must not outlive its device. It may be reused or destroyed once that operation has
/// finished, or the device has been drained.
/// Threads: any thread may use it, but only one at a time.
/// Failures: a fault in any of the device's operations may be reported here. The operation's output
/// is then undefined, and may go on changing until the device is drained.
class Fence {
 public:
  virtual ~Fence() = default;
  virtual Result<bool> poll() = 0;
  virtual Status wait() = 0;
  /// Only of a timed fence, once it has signalled.
  virtual Result<Interval> interval() = 0;
};

enum class Link : std::uint8_t {
  up,    ///< From staging memory to this device.
  down,  ///< From this device to staging memory.
  peer,  ///< From a connected device, or from this one, to this one.
};
inline constexpr int link_count = 3;

/// Kernels that a device may lack. Every device has the BLAS's own.
enum class Feature : std::uint8_t {
  elements,   ///< Our own that work on single elements, and LU's.
  solver,     ///< Those for which `needs_solver` holds.
  emulation,  ///< Those that pack, guard and multiply in integers.
};

/// Memory for tiles, and a queue for each link and each compute lane. A queue runs its operations
/// in order, but there is no order between queues.
///
/// Lifetime: drain it, and destroy its buffers and fences, before it is destroyed. The memory of an
/// operation must stay valid until its fence has signalled.
/// Threads: `copy` and `launch` return at once, and may be called from several threads together,
/// but from one at a time for each lane. The program's own threads never call a device.
/// Failures: nothing throws. After any fault the target of the operation is undefined, and the
/// operation may still run until `drain` returns.
class Device {
 public:
  virtual ~Device() = default;

  virtual std::string_view name() const = 0;
  virtual Result<MemoryInfo> memory() = 0;

  virtual Result<Buffer> allocate(MemoryKind kind, Index bytes) = 0;
  virtual Result<std::unique_ptr<Fence>> make_fence(Timing timing) = 0;

  /// Prepares for copies from `source`, a device of the same class. False if there is no link.
  virtual Result<bool> connect(Device& source) = 0;

  /// Fastest for a single column: see `Matrix::flat`.
  virtual Status copy(Link link, ConstMatrix from, Matrix to, Fence& done) = 0;
  /// Runs the kernels one after another.
  virtual Status launch(int lane, std::span<const Launch> launches, const Resources& resources,
                        Fence& done) = 0;

  /// Prepares for a feature's kernels. Gives why the device cannot run them, or null if it can.
  virtual Result<const char*> prepare(Feature feature) = 0;

  /// What a kernel needs as `Resources::workspace`, once its feature is prepared. Nothing if the
  /// device's library refuses its sizes. No matrix is read.
  virtual Result<std::optional<Index>> workspace_bytes(const Launch& launch) = 0;

  /// Gives why the kernel's watch on that host memory is not to be trusted beside this kind of
  /// device, or null.
  virtual Result<const char*> obstacle_to_watching(ConstMatrix memory) = 0;

  /// Returns when no operation is left that could touch a buffer or a fence, even after a fault.
  virtual void drain() = 0;
};

using OpenedDevice = Result<std::unique_ptr<Device>>;

}  // namespace tileblas
