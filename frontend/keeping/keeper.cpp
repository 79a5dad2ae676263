#include "frontend/keeping/keeper.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace tileblas {
namespace {

/// A smaller operand stays in the CPU's caches.
constexpr Index least_watched_bytes = Index{16} << 20;

constexpr std::size_t most_operands = 64;

/// The wait doubles with each loss, and trying again costs at most about 3% of the time since.
double backed_off(double uploads_to_repay) { return std::max(2 * uploads_to_repay, 32.0); }

AddressRange span_of(ConstMatrix matrix) {
  return {reinterpret_cast<std::uintptr_t>(matrix.data),
          static_cast<std::uintptr_t>(matrix.span_bytes())};
}

AddressRange whole_pages_of(ConstMatrix matrix) {
  static const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  const auto [start, bytes] = span_of(matrix);
  const std::uintptr_t first = (start + page - 1) / page * page;
  const std::uintptr_t end = (start + bytes) / page * page;
  return first < end ? AddressRange{first, end - first} : AddressRange{start, 0};
}

/// The elements' bytes that lie outside those pages.
std::vector<std::byte> ends_of(ConstMatrix matrix) {
  const AddressRange pages = whole_pages_of(matrix);
  const auto head = static_cast<Index>(pages.start - span_of(matrix).start);
  std::vector<std::byte> ends;
  for (const Range end :
       {Range{0, head}, Range{head + static_cast<Index>(pages.bytes), matrix.span_bytes()}}) {
    for (Index top = end.first / matrix.pitch() * matrix.pitch(); top < end.end;
         top += matrix.pitch()) {
      const Index first = std::max(top, end.first);
      const Index last = std::min(top + matrix.column_bytes(), end.end);
      if (first < last) ends.insert(ends.end(), matrix.data + first, matrix.data + last);
    }
  }
  return ends;
}

// Rough times. Each operand's own calls correct the first, and its `seconds_saved` cover the
// others.

double nominal_seconds(const Keeping& call) {
  return std::max(static_cast<double>(call.operand.matrix.value_bytes()) / 100e9,
                  call.flops / 500e9);
}

double seconds_if_kept(const Keeping& call) { return 2e-4 + nominal_seconds(call) / 10; }

/// To start a watch, ask CUDA about each page, and upload. For the first 0.1 s, the CPU library's
/// threads still spin on the cores that do it.
double seconds_to_keep(ConstMatrix matrix) {
  const double unhindered = static_cast<double>(matrix.value_bytes()) / 30e9;
  return 2e-3 + unhindered + std::min(3 * unhindered, 0.075);
}

}  // namespace

// A single timing may be an odd one.
double Keeper::Operand::slowness() const {
  constexpr double most_from_one = 4;
  return timings > 1 ? *least_slowness : std::min(least_slowness.value_or(1), most_from_one);
}

// On the diagonal, if it is square, since that is in either triangle.
Keeper::Samples Keeper::samples_of(ConstMatrix matrix) {
  Samples samples{};
  constexpr Index last = Samples().size() - 1;
  for (Index i = 0; i <= last; ++i) {
    const ConstMatrix one =
        matrix.block((matrix.rows - 1) * i / last, (matrix.cols - 1) * i / last, 1, 1);
    std::memcpy(samples[i].data(), one.data, one.column_bytes());
  }
  return samples;
}

Keeper::Operand& Keeper::operand_for(ConstMatrix matrix) {
  const auto known = std::ranges::find(operands_, matrix, &Operand::matrix);
  if (known != operands_.end()) {
    operands_.splice(operands_.end(), operands_, known);
    return *known;
  }
  if (operands_.size() == most_operands) {
    give_up(operands_.front());
    operands_.pop_front();
  }
  return operands_.emplace_back(Operand{matrix});
}

const Keeper::Hold* Keeper::hold_on(ConstMatrix matrix) const {
  const auto covers = [&](const Hold& hold) { return hold.memory.covers(span_of(matrix)); };
  const auto found = std::ranges::find_if(holds_, covers);
  return found != holds_.end() ? &*found : nullptr;
}

std::optional<Keeping> Keeper::consider(const Description& call, Terms terms) {
  const std::optional<ConstMatrix> matrix = call.largest_input();
  if (terms.mode == Keep::off || !matrix) return std::nullopt;
  Keeping keeping{
      {*matrix}, call.is_thin(), terms.is_timed && terms.mode != Keep::always, call.flops()};
  const std::scoped_lock lock(mutex_);
  const Hold* const hold = hold_on(*matrix);
  const bool is_forced = terms.mode == Keep::always;
  if (hold == nullptr && !is_forced &&
      !(terms.may_watch && matrix->value_bytes() >= least_watched_bytes))
    return std::nullopt;

  // Samples decide only whether to try. They never prove that a copy is good.
  Operand& operand = operand_for(*matrix);
  const Samples samples = samples_of(*matrix);
  const bool looks_the_same = std::exchange(operand.samples, samples) == samples;
  if (const std::optional<Copy>& copy = operand.copy) {
    const bool is_gone = copy->has_served && terms.startup_seconds > 0;
    if (is_gone || !looks_the_same || !is_still_good(*copy, *matrix)) give_up(operand);
  }
  // Nothing would have stayed on the devices through a long pause.
  const auto now = std::chrono::steady_clock::now();
  if (now - std::exchange(operand.last_seen, now) > default_idle_release || !looks_the_same)
    operand.missed_savings = 0;

  const bool is_held = hold != nullptr;
  const auto is_due_within = [&](int calls) {
    return is_forced || ((is_held || (looks_the_same && keeping.is_thin)) &&
                         is_due(operand, keeping, terms, is_held, calls));
  };
  keeping.is_due = is_due_within(1);
  keeping.operand.may_upload = keeping.is_thin || is_forced || is_held;
  // A watch that begins a call early finds a write that the samples miss, before it costs an
  // upload.
  if (!operand.copy && is_due_within(2)) {
    const AddressRange pages = whole_pages_of(*matrix);
    if (is_held) {
      operand.copy = Copy{.version = ++last_version_, .hold = hold->id};
    } else if (const auto obstacle = pages.bytes > 0 ? watcher_.obstacle_to(pages) : std::nullopt) {
      refuse(operand, *obstacle);
    } else {
      keeping.awaits_watch = true;
    }
  }
  offer(operand, keeping);
  return keeping;
}

void Keeper::begin_watch(Keeping& keeping, std::optional<Clearance> clearance) {
  const ConstMatrix matrix = keeping.operand.matrix;
  const std::scoped_lock lock(mutex_);
  Operand& operand = operand_for(matrix);
  if (operand.copy) return;  // Another thread was quicker.
  if (!clearance) return refuse(operand, "");
  if (clearance->obstacle != nullptr) return refuse(operand, clearance->obstacle);

  Copy copy{.version = ++last_version_, .ends = ends_of(matrix)};
  if (const AddressRange pages = whole_pages_of(matrix); pages.bytes > 0) {
    std::string obstacle;
    copy.watch = watcher_.begin(pages, clearance->yields_to_cuda, obstacle);
    give_up_what_has_ended();
    if (!copy.watch) return refuse(operand, obstacle);
  }
  operand.copy = std::move(copy);
  offer(operand, keeping);
}

// An operand is kept once its calls, with so many more, would have repaid that. A promise counts as
// the first upload.
bool Keeper::is_due(const Operand& operand, const Keeping& keeping, Terms terms, bool is_held,
                    int calls) {
  const double cost =
      (operand.uploads_to_repay - (is_held ? 1 : 0)) * seconds_to_keep(operand.matrix);
  if (!terms.is_timed || !keeping.is_thin) return operand.missed_savings >= cost;
  const double gain = operand.slowness() * nominal_seconds(keeping) - seconds_if_kept(keeping);
  return gain > 0 && operand.missed_savings + calls * gain >= cost + terms.startup_seconds;
}

void Keeper::offer(Operand& operand, Keeping& keeping) {
  if (!operand.copy || !(operand.copy->is_in_use |= keeping.is_due)) return;
  keeping.operand.version = operand.copy->version;
  keeping.operand.is_watched = !operand.copy->hold;
}

void Keeper::refuse(Operand& operand, std::string_view obstacle) {
  if (!obstacle.empty()) listeners_.on_obstacle(obstacle);
  operand.uploads_to_repay = backed_off(operand.uploads_to_repay);
}

bool Keeper::is_still_good(const Copy& copy, ConstMatrix matrix) {
  if (copy.hold) return !has_ended(copy);
  return (!copy.watch || watcher_.is_unchanged(*copy.watch)) && copy.ends == ends_of(matrix);
}

void Keeper::give_up(Operand& operand) {
  const std::optional<Copy> copy = std::exchange(operand.copy, std::nullopt);
  if (!copy) return;
  if (copy->watch) watcher_.end(*copy->watch);
  listeners_.on_end(copy->version);
  operand.missed_savings = 0;
  const bool has_paid = copy->is_in_use && copy->seconds_saved >= 0;
  operand.uploads_to_repay = has_paid ? 1 : backed_off(operand.uploads_to_repay);
}

bool Keeper::has_ended(const Copy& copy) {
  if (copy.hold) return std::ranges::count(holds_, *copy.hold, &Hold::id) == 0;
  return copy.watch && !watcher_.has(*copy.watch);
}

// The program may have freed them, and so never ask again.
void Keeper::give_up_what_has_ended() {
  for (Operand& operand : operands_) {
    if (operand.copy && has_ended(*operand.copy)) give_up(operand);
  }
}

void Keeper::learn(const Keeping& keeping, bool was_offloaded, double seconds) noexcept {
  const KeptOperand& used = keeping.operand;
  if (used.obstacle != nullptr) listeners_.on_obstacle(used.obstacle);
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(operands_, used.matrix, &Operand::matrix);
  if (found == operands_.end()) return;
  Operand& operand = *found;
  const double upload = seconds_to_keep(used.matrix);
  if (!operand.copy || !operand.copy->is_in_use) {
    const double slowness = seconds / nominal_seconds(keeping);
    if (keeping.is_thin) {
      operand.least_slowness = std::min(slowness, operand.least_slowness.value_or(slowness));
      ++operand.timings;
    }
    const bool is_timed = keeping.is_timed && keeping.is_thin;
    operand.missed_savings +=
        is_timed ? operand.slowness() * nominal_seconds(keeping) - seconds_if_kept(keeping)
                 : upload;
    return;
  }

  operand.copy->has_served |= was_offloaded;
  double& seconds_saved = operand.copy->seconds_saved;
  // This sum covers what no guess does: a weak or busy card, or an operand that is evicted again
  // and again. Old gains are forgotten, so that they do not hide new losses.
  constexpr double uploads_remembered = 4;
  if (keeping.decides_route()) {
    const double untimed = used.was_uploaded ? -upload : upload;
    const double saved =
        keeping.is_timed ? operand.slowness() * nominal_seconds(keeping) - seconds : untimed;
    // No single call decides, since the first may also load kernels.
    seconds_saved =
        std::min(seconds_saved + std::max(saved, -2 * upload), uploads_remembered * upload);
  }
  const bool was_refused = used.obstacle != nullptr || (keeping.decides_route() && !was_offloaded);
  if (was_refused) seconds_saved = -upload;
  if (was_refused || seconds_saved < -uploads_remembered * upload) give_up(operand);
}

void Keeper::hold(AddressRange memory) {
  const std::scoped_lock lock(mutex_);
  holds_.push_back({memory, ++last_version_});
}

bool Keeper::unhold(const void* address) {
  const std::scoped_lock lock(mutex_);
  const auto start = reinterpret_cast<std::uintptr_t>(address);
  // Of two alike the later ends, since copies rest on the earlier.
  const auto longest = std::ranges::max_element(holds_, {}, [=](const Hold& hold) {
    return std::tuple(hold.memory.start == start, hold.memory.bytes, hold.id);
  });
  if (longest == holds_.end() || longest->memory.start != start) return false;
  holds_.erase(longest);
  give_up_what_has_ended();
  return true;
}

void Keeper::forget_all() {
  const std::scoped_lock lock(mutex_);
  for (Operand& operand : operands_) give_up(operand);
  operands_.clear();
}

}  // namespace tileblas
