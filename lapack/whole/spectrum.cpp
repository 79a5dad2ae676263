#include "lapack/whole/spectrum.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "lapack/whole/checks.hpp"

namespace tileblas::lapack {
namespace {

using Judgement = std::optional<Refusal>;

constexpr Refusal graded{"the matrix is graded, and the CPU keeps more digits of its small values"};

/// Each value may be off by the rounding of the largest. One that is above this share of the
/// largest still keeps about half of its digits; docs/lapack.md has the measurements.
double small_share(Precision precision) {
  return real_part(precision) == Precision::s ? 0x1p-11 : 0x1p-24;
}

/// Among some thousands of random numbers, one is seldom below this share of the largest.
constexpr double least_by_chance = 0x1p-20;

/// The `count` largest, in falling order.
std::vector<double> largest(std::vector<double> sizes, Index count) {
  std::ranges::nth_element(sizes, sizes.begin() + count - 1, std::greater());
  sizes.resize(count);
  std::ranges::sort(sizes, std::greater());
  return sizes;
}

bool is_bidiagonal(std::span<const Column> columns) {
  const auto has_only = [&](Index offset) {
    return std::ranges::all_of(columns, [&](const Column& column) {
      const Index row = &column - columns.data() + offset;
      return column.last < 0 || (column.first == row && column.last == row);
    });
  };
  return has_only(-1) || has_only(1);
}

/// Puts each exact value in the place of the computed one that is nearest to it.
std::vector<double> sorted_with(const std::vector<double>& computed, std::vector<double> exact) {
  std::multiset<double> rest(computed.begin(), computed.end());
  for (const double value : exact) {
    auto nearest = rest.lower_bound(value);
    if (nearest == rest.end() ||
        (nearest != rest.begin() && value - *std::prev(nearest) < *nearest - value))
      --nearest;
    rest.erase(nearest);
  }
  exact.insert(exact.end(), rest.begin(), rest.end());
  std::ranges::sort(exact);
  return exact;
}

}  // namespace

/// What the host has learnt so far, as the task runs.
struct Spectrum::Facts {
  Precision precision;
  Index count;  ///< Of the values.
  double allowed;

  std::vector<double> column_sizes;
  bool is_bidiagonal = false;
  Index zeros = 0;  ///< How many values are zero because rows or columns are.
  Index small = 0;  ///< How many others the CPU may find to more digits, if they are small.
  bool may_be_chance = true;  ///< That they are small.
  double factor = 1;
  std::vector<double> exact;  ///< Those zeros, and elements that are alone in their row and column.

  Judgement see_columns(std::span<const Column> columns, double tolerance) {
    const double size = largest_size(columns);
    // An iterative solver may never return from an Inf or a NaN.
    if (size != 0 && !(std::isfinite(size) && is_moderate(std::ilogb(size), precision)))
      return Refusal{"a matrix overflows or has an extreme scale"};
    if (tolerance > 0 && tolerance < 2 * unit_roundoff(precision) * size)
      return Refusal{"ABSTOL asks for more than the rounding of the largest value"};
    for (const Column& column : columns) column_sizes.push_back(column.size);
    is_bidiagonal = lapack::is_bidiagonal(columns);
    return std::nullopt;
  }

  /// A = R * H * C, where R and C are diagonal and each row and column of H has size 1. Unless H is
  /// near to singular, the k-th value is about the k-th largest of R times that of C.
  Judgement see_rows(std::span<const double> row_sizes) {
    if (column_sizes.empty()) return std::nullopt;
    const std::vector<double> r = largest({row_sizes.begin(), row_sizes.end()}, count);
    const std::vector<double> c = largest(std::move(column_sizes), count);
    for (Index k = 0; k < count; ++k) {
      const bool is_zero = r[k] == 0 || c[k] == 0;
      zeros += is_zero ? 1 : 0;
      small += !is_zero && r[k] * c[k] < small_share(precision) * r[0] * c[0] ? 1 : 0;
      may_be_chance &= is_zero || std::min(r[k] / r[0], c[k] / c[0]) >= least_by_chance;
    }
    // A few may be small by chance, as in a matrix of rank 1. The values themselves will tell.
    if (4 * small > count - zeros) return graded;
    // LAPACK finds every value of a bidiagonal matrix to full precision.
    if (is_bidiagonal) small = count - zeros;
    return std::nullopt;
  }

  /// cuSOLVER's reflectors lose their norms to underflow, where a matrix has tiny elements or is
  /// exactly of low rank. Noise that is smaller than the rounding errors prevents both.
  void prepare(std::span<Column> columns, bool is_svd) {
    const double size = largest_size(columns);
    if (!std::isnormal(size)) return;
    factor = std::ldexp(1, -std::ilogb(size));
    // How many columns may have a nonzero in each row. A Hermitian matrix's rows are its columns.
    std::vector<int> crossings(columns.size() + 1);
    for (const Column& column : columns) {
      if (is_svd && column.last >= 0) ++crossings[column.first], --crossings[column.last + 1];
    }
    std::partial_sum(crossings.begin(), crossings.end(), crossings.begin());
    for (std::size_t j = 0; j < columns.size(); ++j) {
      Column& column = columns[j];
      const auto [re, im] = column.diagonal;
      const bool is_alone = column.last < 0 && crossings[j] == 0;
      if (is_alone) exact.push_back(is_svd ? std::hypot(re, im) : re);
      column.factor = factor;
      if (!is_alone || column.size == 0)
        column.least_noise = unit_roundoff(precision) / static_cast<double>(count);
    }
    for (Index known = std::ranges::count(exact, 0); known < zeros && std::ssize(exact) < count;
         ++known)
      exact.push_back(0);
    set_reach_of_noise(columns);
  }

  Judgement finish(Matrix values, bool is_svd) const {
    std::vector<double> computed(count);
    for (Index i = 0; i < count; ++i) computed[i] = real_at(values, i) / factor;
    const auto is_finite = [](double value) { return std::isfinite(value); };
    if (!std::ranges::all_of(computed, is_finite)) return Refusal{"a value is not finite", true};

    // cuSOLVER leaves the values of a cluster slightly out of order. They differ only by rounding
    // errors, so their vectors need not move with them.
    std::vector<double> sorted = sorted_with(computed, exact);
    const double norm = std::max(-sorted.front(), sorted.back());
    if (is_svd) std::ranges::reverse(sorted);
    bool is_in_order = true;
    for (Index i = 0; i < count; ++i) {
      double& value = sorted[i];
      if (is_svd) value = std::max(value, 0.0);
      set_real_at(values, i, value);
      is_in_order &= std::abs(value - computed[i]) <= allowed * norm;
    }
    if (!is_in_order) return Refusal{"the values are out of order", /*is_failed_check=*/true};
    return see_values(sorted);
  }

  Judgement see_values(std::span<const double> values) const {
    double norm = 0;
    for (const double value : values) norm = std::max(norm, std::abs(value));
    const auto count_below = [&](double share) -> Index {
      return std::ranges::count_if(values,
                                   [&](double value) { return std::abs(value) < share * norm; });
    };
    const Index below_share = count_below(small_share(precision)),
                below_rounding = count_below(allowed);
    // In a matrix of low rank, the CPU too has only rounding errors for small values.
    const bool is_of_low_rank = may_be_chance && below_share <= below_rounding &&
                                4 * (count - below_rounding) <= count - zeros;
    return small > 0 && below_share > zeros && !is_of_low_rank ? Judgement(graded) : std::nullopt;
  }
};

Spectrum::Spectrum(Steps& steps, ConstMatrix a, double tolerance)
    : steps_(steps),
      facts_(
          std::make_shared<Facts>(Facts{a.precision, std::min(a.rows, a.cols), allowed_error(a)})) {
  const Columns columns(steps, a.cols);
  const Matrix rows = steps.doubles(a.rows);
  columns.measure(a);
  steps.run({.kernel = {Operation::measure_rows}, .a = a, .c = rows, .values = columns.memory()});
  columns.inspect([facts = facts_, tolerance](std::span<Column> all) {
    return facts->see_columns(all, tolerance);
  });
  steps.inspect(rows, [facts = facts_](ConstMatrix sizes) {
    return facts->see_rows(
        {reinterpret_cast<const double*>(sizes.data), static_cast<std::size_t>(sizes.rows)});
  });
}

std::function<Judgement(std::span<const double>)> Spectrum::judge_of_values() const {
  return [facts = facts_](std::span<const double> values) { return facts->see_values(values); };
}

void Spectrum::solve(Matrix input, const Launch& solver) const {
  const bool is_svd = solver.kernel.operation == Operation::gesdd;
  const Columns columns(steps_, input.cols);
  columns.measure(input);
  columns.edit(
      [facts = facts_, is_svd, is_on_cpu = steps_.site().is_last_resort](std::span<Column> all) {
        facts->prepare(all, is_svd);
        // The CPU needs no noise, and keeps a graded matrix's small values only without it.
        for (Column& column : all) column.reach = is_on_cpu ? 0 : column.reach;
        return Judgement();
      });
  steps_.run({.kernel = {Operation::add_noise}, .c = input, .values = columns.memory()});
  steps_.run(solver);
  steps_.edit(solver.values,
              [facts = facts_, is_svd](Matrix values) { return facts->finish(values, is_svd); });
}

}  // namespace tileblas::lapack
