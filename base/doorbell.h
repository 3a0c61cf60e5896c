#pragma once

#include <sys/eventfd.h>

#include <cerrno>
#include <utility>

#include "base/status.h"
#include "base/unique_fd.h"

namespace rdmad {

// Wakes a thread that sleeps in poll(), without a lock and without ever blocking. Thread-safe.
class Doorbell {
 public:
  static absl::StatusOr<Doorbell> Create() {
    UniqueFd fd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (!fd.valid()) return SystemError(errno, "cannot create an eventfd");
    return Doorbell(std::move(fd));
  }

  // Makes fd() readable until Clear().
  void Ring() const { eventfd_write(fd_.get(), 1); }

  void Clear() const {
    eventfd_t rings = 0;
    eventfd_read(fd_.get(), &rings);
  }

  int fd() const { return fd_.get(); }

 private:
  explicit Doorbell(UniqueFd fd) : fd_(std::move(fd)) {}

  UniqueFd fd_;
};

}  // namespace rdmad
