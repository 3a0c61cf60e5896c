#include "client/shared_slots.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "dataplane/base/status.h"
#include "dataplane/base/text.h"
#include "dataplane/base/unique_fd.h"

namespace rdmad {

absl::StatusOr<std::unique_ptr<SharedSlots>> SharedSlots::Map(const v1::Attachment& attachment) {
  const std::string what = "cannot map " + Quote(attachment.slots_path());
  const char* const cure = "that takes the daemon's host and --shm-dir, and its user or group";
  const absl::Status foreign =
      absl::FailedPreconditionError(what + ": it is not this endpoint's file; " + cure);

  const UniqueFd fd(
      open(attachment.slots_path().c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat info {};
  if (!fd.valid() || fstat(fd.get(), &info) != 0) return SystemError(errno, what, cure);
  const uint64_t slots_bytes = attachment.trailer_offset_bytes();
  const auto file_bytes = static_cast<uint64_t>(info.st_size);
  if (!S_ISREG(info.st_mode) || slots_bytes % alignof(SlotsTrailer) != 0 ||
      slots_bytes > file_bytes || file_bytes - slots_bytes < sizeof(SlotsTrailer)) {
    return foreign;
  }
  void* start = mmap(nullptr, slots_bytes + sizeof(SlotsTrailer), PROT_READ,
                     MAP_SHARED | MAP_POPULATE, fd.get(), 0);
  if (start == MAP_FAILED) return SystemError(errno, what);
  std::unique_ptr<SharedSlots> slots(
      new SharedSlots({static_cast<std::byte*>(start), slots_bytes}));
  if (slots->trailer().endpoint_id != attachment.endpoint_id()) return foreign;
  return slots;
}

SharedSlots::~SharedSlots() { munmap(slots_.data(), slots_.size() + sizeof(SlotsTrailer)); }

}  // namespace rdmad
