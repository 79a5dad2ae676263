#include "frontend/cpu_library/thread_limit.hpp"

#include "frontend/cpu_library/binding.hpp"

namespace tileblas {

std::optional<int> thread_limit_beside(const void* function) noexcept {
  static constexpr std::array<Spelling, 7> names{{{"openblas_get_num_threads"},
                                                  {"openblas_get_num_threads64_"},
                                                  {"scipy_openblas_get_num_threads"},
                                                  {"scipy_openblas_get_num_threads64_"},
                                                  {"MKL_Get_Max_Threads"},
                                                  {"bli_thread_get_num_threads"},
                                                  {"flexiblas_get_num_threads"}}};
  static constinit Bindings bindings;
  const Binding* const known = bindings.find(function);
  const std::uint64_t generation = loader_generation();
  void* const ask = known != nullptr ? known->function : find_beside(names, function).function;
  if (known == nullptr) bindings.keep(range_around(function), {ask}, generation);
  if (ask == nullptr) return std::nullopt;
  return reinterpret_cast<int (*)()>(ask)();
}

}  // namespace tileblas
