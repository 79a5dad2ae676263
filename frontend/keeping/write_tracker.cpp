#include "frontend/keeping/write_tracker.hpp"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>

#include "runtime/matrix.hpp"

namespace tileblas {
namespace {

/// Linux's interface of version 6.7, which older headers lack.
namespace linux_6_7 {

constexpr int user_mode_only = 1;
constexpr std::uint64_t protects_unpopulated = 1 << 13;
constexpr std::uint64_t is_asynchronous = 1 << 15;
constexpr std::uint64_t fails_if_unregistered = 2;
enum Category : std::uint64_t { written = 2, of_a_file = 4, present = 8, zero_page = 32 };

struct Region {
  std::uint64_t start, end, categories;
};

struct Scan {
  std::uint64_t size = sizeof(Scan);
  std::uint64_t flags = fails_if_unregistered;
  std::uint64_t start, end, walk_end, regions, region_count, most_pages;
  std::uint64_t inverted, required, any_of, returned;
};
constexpr auto scan_request = _IOWR('f', 16, Scan);

}  // namespace linux_6_7

/// Programs close descriptors that are not theirs, and the number then goes to another file.
class GuardedDescriptor {
 public:
  bool adopt(long number) {
    inode_ = inode_of(static_cast<int>(number));
    number_ = static_cast<int>(number);
    return number >= 0;
  }

  /// -1 unless it is still the same file.
  int get() const {
    const int number = number_;
    return number >= 0 && inode_of(number) == inode_ ? number : -1;
  }

  void close() {
    if (const int number = get(); number >= 0) ::close(number);
    number_ = -1;
  }

 private:
  static std::pair<dev_t, ino_t> inode_of(int number) {
    struct stat file {};
    fstat(number, &file);
    return {file.st_dev, file.st_ino};
  }

  std::atomic<int> number_ = -1;
  std::pair<dev_t, ino_t> inode_;
};

constinit GuardedDescriptor faults;
constinit GuardedDescriptor pagemap;

/// A filter may kill the process for a call that it denies.
bool has_seccomp_filter() {
  std::ifstream status("/proc/thread-self/status");
  for (std::string word; status >> word;) {
    if (word == "Seccomp:") return !(status >> word) || word != "0";
  }
  return false;
}

/// Gives the number of regions found, up to one, or -1.
int scan(AddressRange pages, linux_6_7::Scan question, linux_6_7::Region& found) {
  question.start = pages.start;
  question.end = pages.start + pages.bytes;
  question.regions = reinterpret_cast<std::uintptr_t>(&found);
  question.region_count = 1;
  return ioctl(pagemap.get(), linux_6_7::scan_request, &question);
}

bool set_protection(AddressRange pages, std::uint64_t mode) {
  uffdio_writeprotect request{{pages.start, pages.bytes}, mode};
  return ioctl(faults.get(), UFFDIO_WRITEPROTECT, &request) == 0;
}

}  // namespace

std::unique_ptr<WriteTracker> WriteTracker::open(std::string& obstacle) {
  using namespace linux_6_7;
  if (has_seccomp_filter()) {
    obstacle = "the process has a seccomp filter, as in Docker";
    return nullptr;
  }
  std::unique_ptr<WriteTracker> tracker(new WriteTracker);
  uffdio_api features{UFFD_API, protects_unpopulated | is_asynchronous};
  if (faults.adopt(syscall(SYS_userfaultfd, O_CLOEXEC | user_mode_only)) &&
      ioctl(faults.get(), UFFDIO_API, &features) == 0 &&
      pagemap.adopt(::open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)) && tracker->passes_trial())
    return tracker;
  obstacle = "the kernel does not report writes to this process, as Linux does from 6.7";
  return nullptr;
}

void WriteTracker::close_descriptors() noexcept {
  faults.close();
  pagemap.close();
}

bool WriteTracker::is_own_descriptor(int number) { return number == faults.get(); }

bool WriteTracker::passes_trial() {
  constexpr std::size_t huge_page = 2 << 20;
  constexpr std::size_t bytes = 3 * huge_page;
  const auto unmap = [](void* memory) { munmap(memory, bytes); };
  void* const memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return false;
  const std::unique_ptr<void, decltype(unmap)> scratch(memory);
  const auto start = reinterpret_cast<std::uintptr_t>(memory);
  const AddressRange page{start, static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE))};
  volatile char& byte = *static_cast<char*>(memory);

  byte = 1;
  if (!register_mapping({start, bytes}) || !protect(page) || !is_intact(page) || was_written(page))
    return false;
  byte = 2;
  // A huge page that is discarded leaves a hole with no page table, which some kernels pass over.
  counts_holes_as_written_ = was_written({(start / huge_page + 1) * huge_page, huge_page});
  // The quicker question is also trusted with pages that have only been read.
  const AddressRange unwritten{(start / huge_page + 2) * huge_page, page.bytes};
  volatile char& zero = static_cast<char*>(memory)[unwritten.start - start];
  counts_holes_as_written_ &= protect(unwritten) && zero == 0 && !was_written(unwritten);
  zero = 1;
  counts_holes_as_written_ &= was_written(unwritten);
  return was_written(page) && !is_intact(page);
}

bool WriteTracker::register_mapping(AddressRange mapping) const {
  uffdio_register request{{mapping.start, mapping.bytes}, UFFDIO_REGISTER_MODE_WP};
  return ioctl(faults.get(), UFFDIO_REGISTER, &request) == 0;
}

bool WriteTracker::protect(AddressRange pages) const {
  return set_protection(pages, UFFDIO_WRITEPROTECT_MODE_WP);
}

void WriteTracker::unprotect(AddressRange pages) const { set_protection(pages, 0); }

bool WriteTracker::is_intact(AddressRange pages) const {
  using namespace linux_6_7;
  constexpr std::uint64_t none_of = written | of_a_file | zero_page;
  Region run{};
  return scan(pages, {.inverted = none_of, .required = none_of | present, .returned = present},
              run) == 1 &&
         run.start == pages.start && run.end == pages.start + pages.bytes;
}

bool WriteTracker::was_written(AddressRange pages) const {
  using namespace linux_6_7;
  Region first{};
  return scan(pages, {.most_pages = 1, .required = written, .returned = written}, first) != 0;
}

}  // namespace tileblas
