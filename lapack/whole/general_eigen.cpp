// Eigenvalues and right eigenvectors of general matrices: GEEV and GEEVX.
#include "frontend/machine/in_parallel.hpp"
#include "lapack/reader.hpp"
#include "lapack/whole/balance.hpp"
#include "lapack/whole/checks.hpp"
#include "lapack/whole/eigenpairs.hpp"
#include "lapack/whole/spectrum.hpp"

namespace tileblas::lapack {
namespace {

/// To length 1, with the largest element real.
void normalise(std::span<Scalar> vector, bool is_real) {
  // Balancing may have given it a scale whose squares overflow.
  double size = 0;
  for (const Scalar x : vector) size = std::max({size, std::abs(x.real()), std::abs(x.imag())});
  for (Scalar& x : vector) x /= size;
  long double squares = 0;
  for (const Scalar x : vector) squares += std::norm(x);
  Scalar& largest = *std::ranges::max_element(vector, {}, [](Scalar x) { return std::norm(x); });
  const Scalar turn = is_real ? 1 : std::conj(largest) / std::abs(largest);
  const Scalar factor = turn / std::sqrt(static_cast<double>(squares));
  for (Scalar& x : vector) x *= factor;
  largest.imag(0);
}

/// The vectors are written in this many parts, which each have room for one.
constexpr Index parts = 16;

template <class T>
void write_vectors(ConstMatrix found, std::span<const Scalar> values, const Balance& balance,
                   std::span<Scalar> room, Matrix to) {
  const Index n = found.rows;
  in_parallel(parts, found.value_bytes() / parts, [&](Index part) {
    const std::span<Scalar> vector = room.subspan(part * n, n);
    for (Index j = n * part / parts; j < n * (part + 1) / parts; ++j) {
      const bool is_pair = columns_for(values[j], to.precision) == 2;
      if (is_pair && values[j].imag() < 0) continue;
      const auto* const x = reinterpret_cast<const T*>(found.column(j));
      for (Index i = 0; i < n; ++i)
        vector[i] = is_pair ? Scalar(std::real(x[i]), std::real(x[i + found.ld])) : Scalar(x[i]);
      balance.undo(vector);
      normalise(vector, !is_pair && !is_complex(to.precision));
      for (Index i = 0; i < n; ++i) {
        element<T>(to, i, j) = scalar_as<T>(vector[i]);
        if (is_pair) element<T>(to, i, j + 1) = scalar_as<T>(vector[i].imag());
      }
    }
  });
}

/// cuSOLVER leaves the Schur form in its input, but does not promise that. It gives no Schur
/// vectors, so only the form's shape, its diagonal and its norm can be checked.
bool is_schur_form(ConstMatrix t, std::span<const Scalar> values, double norm) {
  const double allowed = allowed_error(t) * norm;
  bool fits = true;
  double squares = 0;
  for (Index j = 0; j < t.cols; ++j) {
    const bool is_real = !is_complex(t.precision), begins_a_pair = is_real && values[j].imag() > 0;
    fits &= std::abs(scalar_at(t, j, j) - (is_real ? values[j].real() : values[j])) <= allowed;
    for (Index i = 0; i < t.rows; ++i) {
      const double square = std::norm(scalar_at(t, i, j));
      squares += square;
      fits &= square == 0 || i <= j + (begins_a_pair ? 1 : 0);
    }
  }
  return fits && std::abs(std::sqrt(squares) - norm) <= allowed;
}

bool repeats_often(std::vector<Scalar> values) {
  constexpr std::size_t often = 8;
  std::ranges::sort(values, {}, [](Scalar x) { return std::pair(x.real(), x.imag()); });
  for (std::size_t i = 0; i + often <= values.size(); ++i) {
    if (values[i] == values[i + often - 1]) return true;
  }
  return false;
}

/// On a complex cycle, where all the values are equally far from the shifts, cuSOLVER ends with an
/// illegal instruction. Noise below the rounding errors prevents that. A cycle has a constant
/// diagonal, so other matrices keep their zeros.
void break_cycles(Steps& steps, Matrix a, const std::shared_ptr<const Balance>& balance) {
  const Columns columns(steps, a.cols);
  columns.measure(a);
  columns.edit([=](std::span<Column> all) {
    const std::span<Column> core = all.subspan(balance->core.first, balance->core.size());
    const auto first = balance->diagonal.begin() + balance->core.first;
    if (!repeats_often({first, first + std::ssize(core)})) return std::optional<Refusal>();
    const double noise =
        unit_roundoff(a.precision) * largest_size(all) / static_cast<double>(a.cols);
    for (Column& column : core) column.least_noise = noise;
    set_reach_of_noise(all, /*least_nonzeros=*/1);
    return std::optional<Refusal>();
  });
  steps.run({.kernel = {Operation::add_noise}, .c = a, .values = columns.memory()});
}

void write_balance(const Balance& balance, const Call& call) {
  const Balancing& to = call.balancing;
  const auto reals = [&](void* data) {
    return Matrix{static_cast<std::byte*>(data), real_part(call.a.precision)};
  };
  to.low.set(0, balance.core.first + 1);
  to.high.set(0, balance.core.end);
  for (Index i = 0; i < call.a.rows; ++i) set_real_at(reals(to.scale), i, balance.scale[i]);
  set_real_at(reals(to.norm), 0, balance.one_norm);
}

void add_geev_steps(Steps& steps, const Call& call) {
  const Index n = call.a.rows;
  const Matrix a = steps.upload(call.a), vectors = steps.matrix(n, n);
  const Matrix stored_values = steps.matrix(call.is_real() ? 2 * n : n, 1);
  const auto balance = Balance::of(steps, call, a);
  const auto judge_sizes = Spectrum(steps, a).judge_of_values();
  if (!call.is_real()) break_cycles(steps, a, balance);
  steps.run(
      {.kernel = {Operation::geev}, .c = a, .values = stored_values, .right_vectors = vectors});

  const auto values = std::make_shared<std::vector<Scalar>>();
  steps.inspect(stored_values, [=](ConstMatrix copy) -> std::optional<Refusal> {
    *values = eigenvalues_in(copy);
    std::vector<double> sizes;
    bool are_exact = true;
    for (Index j = 0; j < n; ++j) {
      sizes.push_back(std::abs((*values)[j]));
      are_exact &= (j >= balance->core.first && j < balance->core.end) ||
                   (*values)[j] == balance->diagonal[j];
    }
    return are_exact ? judge_sizes(sizes) : Refusal{"an isolated value is not exact"};
  });
  const bool is_expert = call.balancing.scale != nullptr;
  steps.download(stored_values, [=](ConstMatrix result) {
    write(result.block(0, 0, n, 1), call.values);
    if (call.is_real()) write(result.block(n, 0, n, 1), call.imaginary_parts);
    // LAPACK leaves them on A's diagonal, and scipy's tests want A changed.
    const auto as_row = [n](ConstMatrix x, Index step) {
      return Matrix{const_cast<std::byte*>(x.data), x.precision, 1, n, step};
    };
    write(as_row(result, 1), as_row(call.a, call.a.ld + 1));
    if (is_expert) write_balance(*balance, call);
  });
  if (call.vectors.rows == 0) return;

  steps.download(vectors, [=, room = std::vector<Scalar>(parts * n)](ConstMatrix result) mutable {
    with_element_type(result.precision, [&]<class T>(T /*zero*/) {
      write_vectors<T>(result, *values, *balance, room, call.vectors);
    });
  });
  if (!is_expert) return;
  steps.inspect(a, [=](ConstMatrix t) -> std::optional<Refusal> {
    if (is_schur_form(t, *values, balance->frobenius_norm)) return std::nullopt;
    return Refusal{"the solver has not left the Schur form that GEEVX promises"};
  });
  steps.download(a, call.a);
}

template <bool is_expert>
void read_geev(Reader& in) {
  Call& call = in.call;
  if (is_expert) call.balancing.is_full = in.choice("BNPS") == 'B';
  const bool wants_left = in.choice("NV") == 'V', wants_right = in.choice("NV") == 'V';
  const char sense = is_expert ? in.choice("NVEB") : 'N';
  in.require(sense == 'N' || sense == 'V' || (wants_left && wants_right));
  call.needs_a_library = wants_left || sense != 'N';

  const Index n = in.order().a().tau().call.a.rows;
  call.imaginary_parts = call.values;
  if (call.is_real()) call.imaginary_parts.data = static_cast<std::byte*>(in.address());
  in.output(wants_left, n, n);
  call.vectors = in.output(wants_right, n, n);
  if (is_expert) {
    call.balancing = {call.balancing.is_full, in.integers(), in.integers(), in.address(),
                      in.address()};
    in.skip(2);
  }
  const Index columns =
      !call.is_real() ? 2 : (is_expert ? 2 : 3) + (wants_left || wants_right ? 1 : 0);
  in.work(n * (sense == 'V' || sense == 'B' ? n + (call.is_real() ? 6 : 2) : columns));
  in.skip(is_expert || !call.is_real() ? 1 : 0);
}

// The first guess is for a card that other processes use too, where cuSOLVER is much slower.
Cost geev_cost(const Call& call) {
  const auto n = static_cast<double>(call.a.rows);
  const double share = call.vectors.rows > 0 ? 1 : 0.5;
  return {.products = share * 12 * n * n * n,
          .passes = share * 500,
          .kernels_per_column = 65 + n * n / 450e3,
          .solver_products = 12 * n * n * n,
          .slowdown_if_shared = 4};
}

template <bool is_expert>
constexpr Driver general_eigensolver{.read = read_geev<is_expert>,
                                     .stages = in_turn<add_geev_steps>,
                                     .cost = geev_cost,
                                     .shape = shape_of_decomposition};

}  // namespace

constinit const Driver drivers::geev = general_eigensolver<false>;
constinit const Driver drivers::geevx = general_eigensolver<true>;

}  // namespace tileblas::lapack
