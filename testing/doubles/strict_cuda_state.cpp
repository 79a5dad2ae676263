#include "testing/doubles/strict_cuda_state.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace strict_cuda {
namespace {

thread_local Object* current_context = nullptr;

}  // namespace

void require(bool condition, const char* violation) {
  if (condition) return;
  std::fprintf(stderr, "strict CUDA: %s\n", violation);
  std::abort();
}

long setting(const char* name, long fallback) {
  const char* text = std::getenv((std::string("STRICT_CUDA_") + name).c_str());
  return text != nullptr ? std::strtol(text, nullptr, 10) : fallback;
}

void hang() {
  while (true) pause();
}

State& State::get() {
  static State& state = *new State;
  return state;
}

int State::call(const char* name, const std::function<int()>& body) {
  require(owner_ == 0 || owner_ == getpid(), "used in a forked child");
  const std::scoped_lock lock(mutex_);
  owner_ = getpid();
  require(!torn_down_, "used after its exit handler");
  const int error = injected_error(name);
  return error != 0 ? error : body();
}

int State::injected_error(const std::string& name) {
  // As on a real card, objects can still be released after a sticky error.
  const bool releases = name.find("Destroy") != std::string::npos ||
                        name.find("Free") != std::string::npos || name == "cudaHostUnregister";
  if (releases) return 0;
  const bool has_context = current_context != nullptr && current_context->alive;
  const int ordinal = has_context ? current_context->ordinal : -1;

  static const char* const failing = std::getenv("STRICT_CUDA_FAIL");
  if (failing != nullptr && name == failing && ++matching_calls_ == setting("AT", 1)) {
    const auto error = static_cast<int>(setting("ERROR", 2));
    if (error >= 700 && error != 802 && error != 803 && error != 804)
      sticky_errors_[ordinal] = error;
    return error;
  }
  const bool does_work = !name.starts_with("cuCtx") && !name.starts_with("cuDevice");
  return has_context && does_work ? sticky_errors_[ordinal] : 0;
}

Object& State::current() const {
  require(current_context != nullptr && current_context->alive, "no live context is current");
  return *current_context;
}

void State::make_current(Object* context) { current_context = context; }

Object& State::create(Kind kind) {
  auto object = std::make_unique<Object>();
  object->kind = kind;
  object->context = kind == Kind::context ? nullptr : &current();
  return *(objects_[object.get()] = std::move(object));
}

Object& State::use(const void* handle, Kind kind) {
  const auto found = objects_.find(handle);
  require(found != objects_.end() && found->second->kind == kind, "not a handle of that kind");
  Object& object = *found->second;
  require(object.alive, "an object was used after its release");
  require(kind == Kind::context || object.context == &current(),
          "an object was used with the wrong device");
  return object;
}

void State::destroy(Object& object) {
  require(!(object.context != nullptr ? *object.context : object).is_hung,
          "this would wait for a hung GPU");
  if (object.kind == Kind::context) {
    for (const auto& [handle, other] : objects_) {
      require(!other->alive || other->context != &object, "an object outlived its context");
    }
  }
  require(object.pending.empty() || sticky_errors_[current().ordinal] != 0,
          "a stream was destroyed with work in it");
  object.thread = {};
  object.alive = false;
}

int State::allocate(Kind kind, void** address, std::size_t bytes) {
  const bool on_device = kind == Kind::device_memory;
  if (on_device && bytes > free_bytes(current().ordinal)) return 2;
  Object& object = create(kind);
  *address = mmap(nullptr, bytes, on_device ? PROT_NONE : PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(*address != MAP_FAILED, "mmap failed");
  object.address = static_cast<std::byte*>(*address);
  object.bytes = bytes;
  if (on_device) object.contents.assign(bytes, std::byte{0xff});
  allocations_[object.address] = &object;
  return 0;
}

void State::register_memory(void* address, std::size_t bytes) {
  Object& object = create(Kind::pinned_memory);
  object.address = static_cast<std::byte*>(address);
  object.bytes = bytes;
  allocations_[object.address] = &object;
}

void State::unregister_memory(void* address) {
  destroy(use(&memory(Kind::pinned_memory, address, 1), Kind::pinned_memory));
  require(allocations_.erase(static_cast<std::byte*>(address)) == 1,
          "not the start of a registration");
}

void State::release(Kind kind, void* address) {
  Object& object = use(&memory(kind, address, 1), kind);
  require(object.address == address, "not the start of an allocation");
  // CUDA waits for the device here. Only cuSOLVER's workspace may rely on that.
  if (object.stream != nullptr && sticky_errors_[current().ordinal] == 0) run(*object.stream);
  mprotect(address, object.bytes, PROT_NONE);
  object.contents = std::vector<std::byte>();
  destroy(object);
}

Object& State::memory(Kind kind, const void* address, std::size_t bytes) {
  const auto* start = static_cast<const std::byte*>(address);
  const auto after = allocations_.upper_bound(start);
  require(after != allocations_.begin(), "a pointer is not CUDA's");
  Object& object = *std::prev(after)->second;
  require(object.kind == kind && start + bytes <= object.address + object.bytes,
          "a range is outside memory of that kind");
  require(object.alive, "memory was used after its release");
  return object;
}

std::size_t State::free_bytes(int ordinal) const {
  std::size_t bytes = setting("MIB", 256) << 20;
  for (const auto& [address, object] : allocations_) {
    if (object->context->ordinal == ordinal) bytes -= object->contents.size();
  }
  return bytes;
}

void State::reset(Object& context) {
  for (const auto& [handle, object] : objects_) object->alive &= object->context != &context;
  context.alive = false;
}

int State::live_contexts(std::optional<int> ordinal) const {
  return static_cast<int>(std::ranges::count_if(objects_, [=](const auto& entry) {
    return entry.second->kind == Kind::context && entry.second->alive &&
           entry.second->ordinal == ordinal.value_or(entry.second->ordinal);
  }));
}

void State::run(Object& stream, const Object* until) {
  while (!stream.context->is_hung && !stream.pending.empty() &&
         (until == nullptr || until->is_pending)) {
    stream.pending.front()();
    stream.pending.pop_front();
  }
}

void State::register_teardown() {
  std::atexit([] {
    if (get().owner_ != getpid()) return;
    const std::scoped_lock lock(get().mutex_);
    get().torn_down_ = true;
    for (const auto& [address, object] : get().allocations_) {
      require(!object->alive || msync(object->address, object->bytes, MS_ASYNC) == 0,
              "memory was unmapped while it was registered");
    }
  });
}

}  // namespace strict_cuda
