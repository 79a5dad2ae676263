#pragma once

#include <span>

#include "lapack/whole/steps.hpp"
#include "runtime/portable/element_args.hpp"

namespace tileblas::lapack {

using portable::Column;

/// A `Column` for each column of a matrix. The device fills them in, and the host judges them.
class Columns {
 public:
  using Judge = std::function<std::optional<Refusal>(std::span<Column>)>;

  Columns(Steps& steps, Index count) : steps_(steps), memory_(steps.doubles(count * words)) {}

  /// Those of x, or of x - y, from number `first` on.
  void measure(ConstMatrix x, ConstMatrix y = {}, Index first = 0) const {
    steps_.run(
        {{Operation::measure_columns}, x, y, memory_.block(first * words, 0, x.cols * words, 1)});
  }

  void inspect(const Judge& judge) const { steps_.inspect(memory_, on_matrix(judge)); }
  void edit(const Judge& judge) const { steps_.edit(memory_, on_matrix(judge)); }

  /// For the `values` of a kernel.
  Matrix memory() const { return memory_; }

 private:
  static constexpr Index words = sizeof(Column) / sizeof(double);

  static WholeTask::Inspection::Judge on_matrix(const Judge& judge) {
    return [judge](Matrix copy) {
      return judge(
          {reinterpret_cast<Column*>(copy.data), static_cast<std::size_t>(copy.rows / words)});
    };
  }

  Steps& steps_;
  Matrix memory_;
};

/// NaN if any is.
inline double largest_size(std::span<const Column> columns) {
  double most = 0;
  for (const Column& column : columns) portable::raise_size(most, column.size);
  return most;
}

inline std::optional<Refusal> refuse_extreme_columns(std::span<const Column> columns,
                                                     Precision precision) {
  const auto is_extreme = [=](const Column& column) {
    return column.size != 0 && !is_moderate(std::ilogb(column.size), precision);
  };
  if (std::ranges::any_of(columns, is_extreme)) return Refusal{"a column has an extreme scale"};
  return std::nullopt;
}

/// Chooses the elements that get noise. A column with two nonzeros off its diagonal makes the
/// solver mix all the rows between them and the diagonal, so those get it. Elsewhere the zeros
/// stay, and what is diagonal, tridiagonal, block diagonal or a permutation stays so. With
/// `least_nonzeros` of 1, a permutation does not.
inline void set_reach_of_noise(std::span<Column> columns, int least_nonzeros = 2) {
  for (Index j = 0; j < std::ssize(columns); ++j) {
    const Column& column = columns[j];
    if (column.last - column.first + 1 < least_nonzeros) continue;
    columns[j].reach = std::max<Index>(columns[j].reach, column.last);
    if (column.first < j)
      columns[column.first].reach = std::max<Index>(columns[column.first].reach, j);
  }
  for (std::size_t j = 1; j < columns.size(); ++j)
    columns[j].reach = std::max(columns[j].reach, columns[j - 1].reach);
}

}  // namespace tileblas::lapack
