#include "runtime/engine/peer_link.hpp"

#include <algorithm>
#include <cstring>
#include <future>
#include <random>
#include <vector>

#include "runtime/device_error.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas {
namespace {

/// Many pages, since a link can map some of them wrongly.
constexpr Index pattern_bytes = Index{1} << 20;

using Pattern = std::vector<std::uint64_t>;

/// One column, so it travels as one chunk.
Matrix as_tile(const Pattern& pattern, void* address) {
  return {static_cast<std::byte*>(address), Precision::d, std::ssize(pattern), 1,
          std::ssize(pattern)};
}

/// Starts a transfer by giving `start` its callback, and waits for it.
template <class Start>
void stage(Start start) {
  const auto outcome = std::make_shared<std::promise<Status>>();
  std::future<Status> status = outcome->get_future();
  start([outcome](Status ended) { outcome->set_value(ended); });
  check(status.get());
}

void store(Pattern& pattern, ActiveDevice& active) {
  stage([&](Stager::Done done) {
    active.stager().upload(as_tile(pattern, pattern.data()), as_tile(pattern, active.address_of(0)),
                           std::move(done));
  });
}

void load(ActiveDevice& active, Pattern& pattern) {
  const auto deliver = [&](Index /*chunk*/, ConstMatrix values) {
    std::memcpy(pattern.data(), values.data, values.value_bytes());
  };
  stage([&](Stager::Done done) {
    active.stager().download(as_tile(pattern, active.address_of(0)), deliver, std::move(done));
  });
}

}  // namespace

LinkState try_link(ActiveDevice& from, ActiveDevice& to) {
  if (!check(to.device().connect(from.device()))) return LinkState::absent;

  const Index bytes = std::min({pattern_bytes, from.arena_bytes(), to.arena_bytes()});
  Pattern sent(bytes / sizeof(Pattern::value_type));
  Pattern received(sent.size());
  std::ranges::generate(sent, std::mt19937_64());
  store(sent, from);
  store(received, to);  // Else a copy that does nothing could pass on an earlier test's data.

  Fence& copied = to.first_fence(ActiveDevice::peer_queue);
  check(to.device().copy(Link::peer, as_tile(sent, from.address_of(0)),
                         as_tile(sent, to.address_of(0)), copied));
  check(copied.wait());
  load(to, received);
  return received == sent ? LinkState::good : LinkState::corrupts;
}

}  // namespace tileblas
