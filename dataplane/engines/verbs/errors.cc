#include "dataplane/engines/verbs/errors.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <cerrno>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"

namespace rdmad::verbs {

int ErrnoFromResult(int result) {
  if (result == -1) return errno != 0 ? errno : EIO;
  return result < 0 ? -result : result;
}

absl::Status PinningError(int error, std::string_view what, size_t bytes) {
  rlimit limit{};
  // A limit of zero gives EPERM.
  if ((error != ENOMEM && error != EPERM) || getrlimit(RLIMIT_MEMLOCK, &limit) != 0 ||
      limit.rlim_cur == RLIM_INFINITY) {
    return SystemError(error, what);
  }
  return SystemError(
      ENOMEM, what,
      absl::StrFormat("it needs about %s of locked memory, and this process may lock %s in all, so "
                      "ask for less or raise the limit (ulimit -l; systemd: LimitMEMLOCK=infinity; "
                      "Docker: --ulimit memlock=-1)",
                      FormatBytes(bytes), FormatBytes(limit.rlim_cur)));
}

absl::Status CheckIovaFitsPages(uint64_t iova, const std::byte* start, uint64_t page_bytes) {
  if ((iova - reinterpret_cast<uintptr_t>(start)) % page_bytes == 0) return absl::OkStatus();
  return InvalidField("region.iova",
                      absl::StrFormat("region.iova is %#x, and this kernel has pages of %s; give a "
                                      "multiple of that, or ask for the soft engine",
                                      iova, FormatBytes(page_bytes)));
}

absl::Status MakeNonBlocking(int fd) {
  const int flags = fcntl(fd, F_GETFL);
  if (flags >= 0 && fcntl(fd, F_SETFL, flags | O_NONBLOCK) == 0) return absl::OkStatus();
  return SystemError(errno, "cannot make a verbs event descriptor non-blocking");
}

}  // namespace rdmad::verbs
