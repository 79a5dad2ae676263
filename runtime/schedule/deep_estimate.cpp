#include "runtime/schedule/deep_estimate.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "runtime/schedule/blocks.hpp"

namespace tileblas {
namespace {

/// For judging a sample of the data, and for the last tile's guard and way down.
constexpr double seconds_per_call = 3e-3;

/// A process's first emulated call loses about 0.03 s in loading and trying its kernels. Many
/// programs factor or solve only once, so a mixed program is charged a part of that.
constexpr double seconds_to_begin_emulating = 0.01;

/// Some of the uploading always counts, so that a near tie goes to the tiling that suits a slow
/// host.
constexpr double unhidden_share = 0.05;

/// A mixed program's tasks wait for each other, so it hides less, and least between its blocks.
constexpr double unhidden_share_if_mixed = 0.1;
constexpr double unhidden_share_between_blocks = 0.2;

/// In place, results come down while inputs go up, and the same threads copy both.
constexpr double share_if_both_ways = 0.75;

/// The two guards together take this share of an emulated step's time.
constexpr double guards_share = 0.125;

/// The share of the native time that refused steps and emulation's later start may cost together.
constexpr double most_loss_to_refusals = 0.07;

/// Refused steps may always cost this share, since the first few say little about the rest.
constexpr double least_loss_to_refusals = 0.01;

/// The seconds that each resource of one card spends on a deep tiling.
class Estimate {
 public:
  Estimate(const Tiling& tiling, Index budget, const emulation::Speed& speed)
      : program_(*tiling.program), plan_(*tiling.emulation), speed_(speed) {
    const Tasks tasks = all_tasks(program_);
    const Slots slots = slots_to_reserve(
        program_, tasks, budget - tiling.workspace_bytes() - program_.solver_bytes());
    const std::vector<Tasks> blocks = cut_into_blocks(program_, tasks, slots);
    for (const Tasks& block : blocks) add(block, layer_order(program_, block, slots));
    has_room_for_all_ = slots == slots_to_reserve(program_, tasks, unlimited);
    if (program_.is_mixed)
      unhidden_ = blocks.size() > 1 ? unhidden_share_between_blocks : unhidden_share_if_mixed;
  }

  double share_of_native_time() const {
    return seconds(program_.is_mixed ? share_if_both_ways : 0) / native_;
  }

  /// A slow host's uploads and downloads may have to take turns. A program of deep inputs alone is
  /// exempt: it copies little more than a native one, and gains if only the link is slow.
  bool overloads_the_host() const {
    return speed_.has_slow_host() && program_.has_ordinary_inputs() && seconds(1) > native_;
  }

  double affordable_refusals() const {
    const double seconds =
        std::max(most_loss_to_refusals * native_ - start(), least_loss_to_refusals * native_);
    return deep_flops_ * seconds / (packing_ + guarding_);
  }

  /// Only a program of deep inputs alone, all of which fit, copies just as a native one does.
  bool needs_a_fast_host() const { return program_.has_ordinary_inputs() || !has_room_for_all_; }

 private:
  double seconds(double share_of_both_ways) const {
    const double busiest = std::max({computing_ + packing_, uploading_, downloading_,
                                     share_of_both_ways * (uploading_ + downloading_)});
    return seconds_per_call + start() + busiest + unhidden_ * uploading_;
  }

  // The first 2s inputs feed s * s steps, so the card is short of work until s = upload / step. A
  // mixed program starts on ordinary steps, as a native one does.
  double start() const {
    return program_.is_mixed ? seconds_to_begin_emulating
                             : longest_upload_ * (1 + longest_upload_ / longest_step_);
  }

  void add(const Tasks& block, const LayerOrder& order) {
    results_.clear();
    fetched_.clear();
    std::map<Index, std::vector<Input>> reads_by_turn;
    for (const Task task : block) {
      if (const std::optional<TileId> result = program_.result(task)) results_.insert(*result);
      const Output output = program_.output(task);
      downloading_ += speed_.copying(output.written().value_bytes());
      // Natively, a rank update computes only half of a diagonal tile.
      const double native_share = output.triangle && !program_.is_mixed ? 0.5 : 1;
      for (Index index = 0; index < program_.step_count(task); ++index) {
        const Step step = program_.step(task, index);
        std::ranges::copy(step.inputs,
                          std::back_inserter(reads_by_turn[order.turn_of(step.layer)]));
        const Launches launches = program_.outline(task, index);
        for (const Launch& launch : launches.all())
          compute(launch, program_.is_deep(step), native_share);
      }
    }
    for (const auto& [turn, reads] : reads_by_turn) {
      for (const Input input : reads) fetch(input);
    }
  }

  void compute(const Launch& launch, bool is_deep, double native_share) {
    native_ += native_share * speed_.native(launch);
    const double seconds = plan_.seconds_for(launch, is_deep, speed_);
    computing_ += seconds;
    longest_step_ = std::max(longest_step_, seconds);
    if (!is_deep) return;
    deep_flops_ += launch.flops();
    guarding_ += guards_share * seconds;
  }

  double copying(Input input) const {
    return speed_.copying(
        program_.input(input.tile).matrix.block(program_.block_of(input)).value_bytes());
  }

  /// A result of an earlier block is taken to have been evicted.
  bool is_cached(TileId id) const {
    const InputTile tile = program_.input(id);
    return results_.contains(id) ||
           (fetched_.contains(id) && !tile.producer && tile.readers != Readers::one_task);
  }

  void fetch(Input input) {
    if (results_.contains(input.tile)) return;
    const bool is_new = !fetched_.contains(input.tile);
    double seconds = copying(input);
    if (program_.is_deep(input.tile)) {
      if (!is_new) return;
      const ConstMatrix tile = program_.input(input.tile).matrix;
      packing_ += speed_.packing(std::min(tile.rows, tile.cols), std::max(tile.rows, tile.cols));
      const Gathering gathering = program_.outline(input.tile);
      for (const Piece& piece : gathering.pieces.all())
        seconds -= is_cached(piece.from.tile) ? copying(piece.from) : 0;
    }
    double& so_far = fetched_[input.tile];
    uploading_ += std::max(seconds - so_far, 0.0);
    so_far = std::max(so_far, seconds);
    longest_upload_ = std::max(longest_upload_, seconds);
  }

  const TileProgram& program_;
  const emulation::Plan& plan_;
  const emulation::Speed& speed_;
  std::set<TileId> results_;          ///< Of one block, as is the next.
  std::map<TileId, double> fetched_;  ///< The seconds for the largest part of each tile.
  bool has_room_for_all_ = false;
  double unhidden_ = unhidden_share;
  double native_ = 0;
  double computing_ = 0;
  double packing_ = 0;
  double guarding_ = 0;  ///< If every deep step is refused.
  double uploading_ = 0;
  double downloading_ = 0;
  double deep_flops_ = 0;
  double longest_step_ = 0;
  double longest_upload_ = 0;
};

}  // namespace

DeepEstimate estimate_deep(const Tiling& tiling, Index budget, const emulation::Speed& speed) {
  const Estimate estimate(tiling, budget, speed);
  return {estimate.share_of_native_time(), estimate.affordable_refusals(),
          estimate.needs_a_fast_host(), estimate.overloads_the_host()};
}

}  // namespace tileblas
