// cblas_?gemm_batch, which PyTorch's bmm calls: groups of products, alike within each group.
//
// As in frontend/process/dispatch.hpp, the CPU library may throw past these functions.
#include <algorithm>

#include "blas/decode.hpp"
#include "blas/stand_in.hpp"
#include "frontend/process/dispatch.hpp"

namespace tileblas::blas {
namespace {

/// The arguments. Most are arrays with an element for each group; a, b and c have one for each
/// product.
struct Batch {
  int layout;
  const int* trans_a;
  const int* trans_b;
  const std::byte *m, *n, *k, *alpha;
  const void* const* a;
  const std::byte* lda;
  const void* const* b;
  const std::byte *ldb, *beta;
  void* const* c;
  const std::byte* ldc;
  Word groups;
  const std::byte* sizes;

  void pass_to(void* function) const {
    const auto call = [=](auto... arguments) {
      reinterpret_cast<void (*)(decltype(arguments)...)>(function)(arguments...);
    };
    call(layout, trans_a, trans_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, groups, sizes);
  }
};

/// Walks through a batch, product by product.
class Cursor {
 public:
  Cursor(const Batch& batch, Precision precision, IntWidth width)
      : rest_(batch),
        reader_(gemm, precision, width),
        integer_bytes_(width == IntWidth::bits64 ? 8 : 4) {
    rest_.groups = reader_.integer(batch.groups);
    start_group();
  }

  bool is_at_end() const { return rest_.groups <= 0; }
  Index left_in_group() const { return left_; }

  Call product() const {
    const Batch& x = rest_;
    const auto in = [](const std::byte* address) -> const void* { return address; };
    return decode::Cblas<decode::Gemm>::decode(reader_, x.layout, *x.trans_a, *x.trans_b, in(x.m),
                                               in(x.n), in(x.k), in(x.alpha), *x.a, in(x.lda), *x.b,
                                               in(x.ldb), in(x.beta), *x.c, in(x.ldc));
  }

  /// Has the CPU library make the next products of this group.
  void pass_to(void* function, Word count) const {
    Batch part = rest_;
    part.groups = 1;
    part.sizes = reinterpret_cast<const std::byte*>(&count);
    part.pass_to(function);
  }

  void skip(Index count) {
    rest_.a += count;
    rest_.b += count;
    rest_.c += count;
    left_ -= count;
    if (left_ > 0) return;
    leave_group();
    start_group();
  }

  /// Whether a group so far has had a negative size.
  bool has_passed_an_error() const { return has_passed_an_error_; }

 private:
  void start_group() {
    for (; !is_at_end(); leave_group()) {
      left_ = reader_.integer(rest_.sizes);
      if (left_ > 0) return;
      has_passed_an_error_ |= left_ < 0;
    }
  }

  void leave_group() {
    Batch& x = rest_;
    ++x.trans_a;
    ++x.trans_b;
    for (const std::byte** array : {&x.m, &x.n, &x.k, &x.lda, &x.ldb, &x.ldc, &x.sizes})
      *array += integer_bytes_;
    for (const std::byte** array : {&x.alpha, &x.beta})
      *array += element_bytes(reader_.precision());
    --x.groups;
  }

  Batch rest_;
  decode::Reader reader_;
  Index integer_bytes_;
  Index left_ = 0;
  bool has_passed_an_error_ = false;
};

/// Why all of a batch is to stay on the CPU, as far as its arguments tell; or nothing.
Objection judge_batch(Cursor cursor, OffloadRule rule) {
  Objection common = Route::empty;
  for (; !cursor.is_at_end(); cursor.skip(cursor.left_in_group())) {
    const Call call = cursor.product();
    const Objection objection = judge_arguments(call.describe(), rule);
    if (objection == Route::invalid) return objection;
    if (common && objection != Route::empty) common = objection;
  }
  return cursor.has_passed_an_error() ? Route::invalid : common;
}

/// Runs `work`, and tells whether that made calls to us. A library may make its batches from single
/// products, and those have then been counted.
bool calls_back(ThreadState& thread, auto work) {
  thread.last_route.reset();
  work();
  return thread.last_route.has_value();
}

/// Counts a batch that the CPU library made whole. Its time goes to the first group.
void count_whole(Process& process, Cursor cursor, Route route, CallTimes times) {
  ThreadState& thread = ThreadState::get();
  thread.last_route = route;
  for (; !cursor.is_at_end(); cursor.skip(cursor.left_in_group())) {
    const Call call = cursor.product();
    process.finish(thread, call.describe(), {route}, std::exchange(times, {}),
                   cursor.left_in_group());
  }
}

void route_each(Process& process, Cursor cursor, const Binding& cpu, const char* name) {
  ThreadState& thread = ThreadState::get();
  while (!cursor.is_at_end()) {
    const Call call = cursor.product();
    const CallTimer timer(thread);
    const Attempt attempt = process.try_devices(call.describe(), cpu);
    const Route route = attempt.route;
    // Other reasons hold for the rest of the group, which the library makes faster together.
    const bool is_lasting = route != Route::offloaded && route != Route::startup &&
                            route != Route::trial && route != Route::busy;
    const Index count = is_lasting && cpu.function != nullptr ? cursor.left_in_group() : 1;
    const auto on_cpu = [&] {
      cpu.function != nullptr ? cursor.pass_to(cpu.function, count) : stand_in_for(name, call);
    };
    if (route == Route::offloaded || !calls_back(thread, on_cpu)) {
      thread.last_route = route;
      process.finish(thread, call.describe(), attempt, timer.stop(), count);
    }
    cursor.skip(count);
  }
}

[[gnu::noinline]] void run_batch(CpuSymbol& symbol, Precision precision, const void* return_address,
                                 const Batch& batch) {
  const Binding cpu = symbol.bind(Caller::of(ThreadState::get(), return_address));
  if (cpu.wide_alternative) symbol.die_undecided(cpu);
  Process* const process = Process::get();
  // The arrays cannot be read unless the width of their integers is certain.
  if (cpu.function != nullptr && (process == nullptr || !cpu.is_plain()))
    return batch.pass_to(cpu.function);
  if (process == nullptr) log::die("no memory to compute ", symbol.name());

  const Cursor cursor(batch, precision, cpu.width);
  const Objection objection = judge_batch(cursor, process->settings.offload(Api::blas));
  if (!objection || cpu.function == nullptr)
    return route_each(*process, cursor, cpu, symbol.name());
  ThreadState& thread = ThreadState::get();
  const CallTimer timer(thread);
  if (!calls_back(thread, [&] { batch.pass_to(cpu.function); }))
    count_whole(*process, cursor, *objection, timer.stop());
}

}  // namespace

// clang-format off
#define ENTRY(prefix, suffix, width, p)                                                            \
  extern "C" [[gnu::visibility("default")]] void prefix##p##gemm_batch##suffix(                    \
      int layout, const int* trans_a, const int* trans_b, Array m, Array n, Array k, Array alpha,  \
      const void* const* a, Array lda, const void* const* b, Array ldb, Array beta,                \
      void* const* c, Array ldc, Word groups, Array sizes) {                                       \
    static constinit CpuSymbol symbol({#prefix #p "gemm_batch" #suffix, IntWidth::width});         \
    run_batch(symbol, Precision::p, __builtin_return_address(0),                                   \
              {layout, trans_a, trans_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, groups, sizes}); \
  }

using Array = const std::byte*;
TILEBLAS_CBLAS_SPELLINGS(ENTRY, s)
TILEBLAS_CBLAS_SPELLINGS(ENTRY, d)
TILEBLAS_CBLAS_SPELLINGS(ENTRY, c)
TILEBLAS_CBLAS_SPELLINGS(ENTRY, z)
#undef ENTRY
// clang-format on

}  // namespace tileblas::blas
