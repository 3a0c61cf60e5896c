#include "state/mapped.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/status.h"
#include "base/text.h"
#include "base/unique_fd.h"

namespace rdmad::state {

absl::StatusOr<std::unique_ptr<Mapped>> Mapped::Open(const Path& path, bool writable) {
  const UniqueFd fd(open(path.c_str(), (writable ? O_RDWR : O_RDONLY) | O_NONBLOCK | O_CLOEXEC));
  struct stat info {};
  void* start = MAP_FAILED;
  if (fd.valid() && fstat(fd.get(), &info) == 0) {
    if (info.st_size == 0) return Corrupt(path, "it is empty");
    start = mmap(nullptr, info.st_size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED,
                 fd.get(), 0);
  }
  if (start == MAP_FAILED) {
    const int error = errno;
    return SystemError(error, "cannot map \"" + Printable(path.native()) + '"');
  }
  return std::unique_ptr<Mapped>(
      new Mapped({static_cast<std::byte*>(start), static_cast<size_t>(info.st_size)}));
}

Mapped::~Mapped() { munmap(bytes_.data(), bytes_.size()); }

}  // namespace rdmad::state
