#include "dataplane/memory/mapping.h"

#include <sys/mman.h>

#include <bit>
#include <fstream>
#include <limits>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"

namespace rdmad {

absl::StatusOr<Mapping> Mapping::Anonymous(size_t bytes, uint64_t huge_page_bytes) {
  if (huge_page_bytes == 0) {
    RDMAD_RETURN_IF_ERROR(CheckMemoryAvailable(bytes));
    return Map(MAP_PRIVATE | MAP_ANONYMOUS, -1, bytes);
  }
  const int size_flag = std::countr_zero(huge_page_bytes) << MAP_HUGE_SHIFT;
  RDMAD_ASSIGN_OR_RETURN(Mapping mapping,
                         Map(MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB | size_flag, -1, bytes));
  // mmap reserves from the pages of all nodes, and keeps quiet if the bound one has too few.
  if (madvise(mapping.bytes().data(), bytes, MADV_POPULATE_WRITE) != 0 && errno != EINVAL) {
    return SystemError(ENOMEM, "cannot fault in the huge pages");
  }
  return mapping;
}

absl::StatusOr<Mapping> Mapping::OfFile(int fd, size_t bytes) { return Map(MAP_SHARED, fd, bytes); }

absl::StatusOr<Mapping> Mapping::Map(int flags, int fd, size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags | MAP_POPULATE, fd, 0);
  if (start == MAP_FAILED) {
    const int error = errno;
    return SystemError(error, "cannot map " + FormatBytes(bytes), "ask for less");
  }
  return Mapping({static_cast<std::byte*>(start), bytes}, true);
}

Mapping::~Mapping() {
  if (owned_) munmap(bytes_.data(), bytes_.size());
}

absl::Status CheckMemoryAvailable(size_t bytes) {
  std::ifstream meminfo("/proc/meminfo");
  std::string key;
  uint64_t kibibytes = 0;
  while (meminfo >> key >> kibibytes) {
    if (key == "MemAvailable:" && bytes > kibibytes * 1024) {
      return absl::ResourceExhaustedError(
          absl::StrFormat("%s of memory is needed, but this host has %s available; ask for less",
                          FormatBytes(bytes), FormatBytes(kibibytes * 1024)));
    }
    meminfo.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  return absl::OkStatus();
}

}  // namespace rdmad
