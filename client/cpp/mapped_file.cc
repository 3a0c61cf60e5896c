#include "client/cpp/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/status.h"
#include "base/text.h"
#include "base/unique_fd.h"

namespace rdmad {

absl::Status MappedFile::Foreign(const std::string& path) {
  return absl::FailedPreconditionError("cannot map " + Quote(path) +
                                       ": it is not this endpoint's file; " + kCure);
}

absl::StatusOr<std::unique_ptr<MappedFile>> MappedFile::Map(const std::string& path, uint64_t bytes,
                                                            Access access) {
  const std::string what = "cannot map " + Quote(path);
  const bool write = access == Access::kWrite;
  const UniqueFd fd(
      open(path.c_str(), (write ? O_RDWR : O_RDONLY) | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat info {};
  if (!fd.valid() || fstat(fd.get(), &info) != 0) return SystemError(errno, what, kCure);
  // All of it, since huge pages are mapped and unmapped only whole.
  const auto file_bytes = static_cast<uint64_t>(info.st_size);
  if (!S_ISREG(info.st_mode) || bytes > file_bytes) return Foreign(path);
  void* start = mmap(nullptr, file_bytes, write ? PROT_READ | PROT_WRITE : PROT_READ, MAP_SHARED,
                     fd.get(), 0);
  if (start == MAP_FAILED) return SystemError(errno, what);
  return std::unique_ptr<MappedFile>(
      new MappedFile({static_cast<std::byte*>(start), bytes}, file_bytes));
}

MappedFile::~MappedFile() { munmap(bytes_.data(), mapped_bytes_); }

}  // namespace rdmad
