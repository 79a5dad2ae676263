// ORMQR and ORGQR in strips.
#include "lapack/programs/block_reflector.hpp"
#include "lapack/programs/householder.hpp"
#include "lapack/programs/strip_program.hpp"

namespace tileblas::lapack {
namespace {

struct ProductNotes {
  ProductNotes(Precision precision, Index width, const Note* notes) {
    NoteLayout layout(notes);
    tau = layout.take(precision, width, 1);
    t = layout.take(precision, width, width);
    scratch = Scratch::in(layout, precision, width);
    in_all = layout.notes();
  }

  Matrix tau, t;
  Scratch scratch;
  Index in_all;
};

/// A strip stays on the device while the panels of reflectors stream past, each with its part of
/// tau. A step forms T anew, which adds a quarter to its work.
class ProductWithQ : public StripProgram {
 public:
  InputTile input(TileId id) const final {
    InputTile tile = StripProgram::input(id);
    if (id >= panels_) return tile;
    const Matrix tau = call_.values.block(reflectors(id).first, 0, reflectors(id).size(), 1);
    tile.readers = Readers::one_pass;
    tile.notes = {reinterpret_cast<const Note*>(tau.data), tau.column_bytes() / sizeof(Note)};
    return tile;
  }

  Output output(Task task) const final { return {strip(strip_of(task))}; }

  Sequel finish_pass(CpuKernel /*cpu*/) final {
    call_.report(0);
    return Sequel::done;
  }

 protected:
  /// Without a B, it writes A.
  ProductWithQ(const Call& call, Index width)
      : StripProgram({call.a, width}, {call.b, width, call.side == Side::right}, call.b.cols == 0,
                     ProductNotes(call.a.precision, edge_for(call, width), nullptr).in_all),
        call_(call),
        width_(width),
        panels_(ceil_div(call.values.rows, width)) {}

  Inputs panel(Index l) const { return only(old(l), a_.stored(l, Uplo::lower)); }

  void reflect(Index l, Op op, const Operands& tiles, Launches& launches) const {
    const ProductNotes own(call_.a.precision, edge_for(call_, width_), tiles.notes);
    const Matrix tau = own.tau.block(0, 0, reflectors(l).size(), 1);
    launches.add(copy(tau.at(reinterpret_cast<std::byte*>(tiles.input_notes)), tau));
    const BlockReflector reflector(tiles.inputs[0], reflectors(l), own.scratch, launches);
    reflector.form(tau, own.t);
    reflector.apply(call_.side, op, own.t, tiles.accumulator);
  }

  Call call_;
  Index width_;
  Index panels_;

 private:
  static Index edge_for(const Call& call, Index width) {
    return std::min(width,
                    std::max(call.a.cols, call.side == Side::left ? call.b.cols : call.b.rows));
  }
  Range reflectors(Index l) const {
    return {l * width_, std::min((l + 1) * width_, call_.values.rows)};
  }
};

class Ormqr final : public ProductWithQ {
 public:
  /// The rest of each of B's strips is taken as zero.
  Ormqr(const Call& call, Index width, Index given_length)
      : ProductWithQ(call, width), given_{0, given_length} {}

  Index step_count(Task /*task*/) const override { return 1 + panels_; }

  Step step(Task task, Index index) const override {
    if (index == 0) return {only(old(strip_of(task)), given_)};
    return {panel(panel_at(index)), index - 1};
  }

  Launches kernels(Task /*task*/, Index index, const Operands& tiles) const override {
    if (index == 0) {
      return {copy(b_.part(tiles.inputs[0], given_), b_.part(tiles.accumulator, given_)),
              set_diagonal(0, b_.part(tiles.accumulator, {given_.end, b_.length()}))};
    }
    Launches launches;
    reflect(panel_at(index), call_.op, tiles, launches);
    return launches;
  }

 private:
  Index panel_at(Index step) const {
    const bool ascends = (call_.side == Side::left) == (call_.op != Op::none);
    return ascends ? step - 1 : panels_ - step;
  }

  Range given_;
};

/// Strip j of Q is H(0) * ... * H(j) times that of the identity. The last strip goes first, so the
/// reflectors that a task needs are not yet overwritten.
class Orgqr final : public ProductWithQ {
 public:
  Orgqr(const Call& call, Index width) : ProductWithQ(call, width) { is_backwards_ = true; }

  Index step_count(Task task) const override { return std::min(strip_of(task) + 1, panels_); }

  Step step(Task task, Index index) const override {
    const Index l = step_count(task) - 1 - index;
    return {panel(l), panels_ - 1 - l};
  }

  Launches kernels(Task task, Index index, const Operands& tiles) const override {
    const Index j = strip_of(task);
    Launches launches;
    if (index == 0) {
      launches.add(set_diagonal(0, a_.part(tiles.accumulator, a_.before(j))));
      launches.add(set_diagonal(1, a_.part(tiles.accumulator, a_.stored(j, Uplo::lower))));
    }
    reflect(step_count(task) - 1 - index, Op::none, tiles, launches);
    return launches;
  }
};

}  // namespace

std::unique_ptr<TileProgram> cut_orgqr(const Call& call, Index width) {
  return std::make_unique<Orgqr>(call, width);
}

std::unique_ptr<TileProgram> cut_ormqr(const Call& call, Index width) {
  return std::make_unique<Ormqr>(call, width, call.a.rows);
}

std::unique_ptr<TileProgram> cut_extension(const Call& call, Index width) {
  return std::make_unique<Ormqr>(call, width, call.a.cols);
}

}  // namespace tileblas::lapack
