// GECON and POCON.
#include "lapack/estimates.hpp"
#include "lapack/programs/solve.hpp"

namespace tileblas::lapack {
namespace {

/// Each pass solves for the estimator's vector, while the factor stays on the device.
template <class T>
class Condition final : public Solve {
 public:
  /// The estimate is of the matrix whose inverse `sweeps` apply, and `adjoint_sweeps` apply its
  /// adjoint.
  Condition(const Call& call, Index width, NormEstimator<T> estimator, std::vector<Triangle> sweeps,
            std::vector<Triangle> adjoint_sweeps)
      : Solve(with_vector(call, estimator.x()), {call.a, width}, width, std::move(sweeps)),
        estimator_(std::move(estimator)),
        other_sweeps_(std::move(adjoint_sweeps)) {
    must_fit = true;
  }

  InputTile input(TileId id) const override {
    InputTile tile = Solve::input(id);
    if (id < a_.count()) tile.readers = Readers::every_pass;
    return tile;
  }

  Sequel finish_pass(CpuKernel cpu) override {
    // LAPACK's own solves scale their vector, and so can tell a singular matrix from a large
    // inverse.
    const auto is_finite = [](T value) { return std::isfinite(std::abs(value)); };
    if (!std::ranges::all_of(estimator_.x(), is_finite)) return Sequel::declined;

    using Request = typename NormEstimator<T>::Request;
    if (const Request request = estimator_.advance(); request != Request::none) {
      const bool wants_adjoint = request == Request::adjoint_product;
      if (std::exchange(is_adjoint_, wants_adjoint) != wants_adjoint) sweeps_.swap(other_sweeps_);
      return Sequel::another_pass;
    }
    if (!std::isnormal(rcond_of(estimator_, call_))) return Sequel::declined;
    write_estimate(estimator_, call_);
    return Solve::finish_pass(cpu);
  }

 private:
  static Call with_vector(Call call, std::vector<T>& x) {
    call.b = {reinterpret_cast<std::byte*>(x.data()), precision_of<T>, call.a.rows, 1, call.a.rows};
    return call;
  }

  NormEstimator<T> estimator_;
  std::vector<Triangle> other_sweeps_;
  bool is_adjoint_ = false;
};

std::unique_ptr<TileProgram> cut_estimate(const Call& call, Index width,
                                          const std::vector<Triangle>& sweeps,
                                          const std::vector<Triangle>& adjoint_sweeps) {
  return with_element_type(
      call.a.precision, [&]<class T>(T /*zero*/) -> std::unique_ptr<TileProgram> {
        return std::make_unique<Condition<T>>(call, width, NormEstimator<T>(call.a.rows), sweeps,
                                              adjoint_sweeps);
      });
}

// The pivots do not change the norm, and the infinity norm is the 1-norm of the adjoint.
std::unique_ptr<TileProgram> cut_gecon(const Call& call, Index width) {
  const bool is_one_norm = call.op == Op::none;
  return cut_estimate(call, width, lu_sweeps(is_one_norm ? Op::none : Op::adjoint),
                      lu_sweeps(is_one_norm ? Op::adjoint : Op::none));
}

std::unique_ptr<TileProgram> cut_pocon(const Call& call, Index width) {
  return cut_estimate(call, width, cholesky_sweeps(call.uplo), cholesky_sweeps(call.uplo));
}

void read_gecon(Reader& in) {
  in.call.op = in.choice("1OI") == 'I' ? Op::transpose : Op::none;
  read_estimate(in.order().a()).skip();
}

bool has_usable_factor(const Call& call) {
  return std::isfinite(call.norm) && has_normal_diagonal(call.a);
}

}  // namespace

constinit const Driver drivers::gecon =
    estimator(read_gecon, in_turn<cut_gecon>, 2, has_usable_factor);
constinit const Driver drivers::pocon =
    estimator([](Reader& in) { read_estimate(in.uplo().order().a()).skip(); }, in_turn<cut_pocon>,
              1, has_usable_factor);

}  // namespace tileblas::lapack
