// Noticing that a device has been removed. Some drivers, like rxe, raise no event, and make the
// removal wait until every process has closed the device.
#pragma once

#include <infiniband/verbs.h>
#include <sys/types.h>

#include <optional>
#include <string>

namespace rdmad::verbs {

// The kernel takes a device's entry out of sysfs before it starts to wait.
class Presence {
 public:
  explicit Presence(const ibv_device& device);
  bool is_removed() const;

 private:
  std::string path_;
  // Tells it from a later device that has got the same name.
  std::optional<ino_t> inode_;
};

// librdmacm never closes a device that it has used. So each is noted, while an ID has it, and its
// descriptors are let go of once it has been removed. Thread-safe.
void NoteCmContext(const ibv_context& context);
void ReleaseRemovedCmContexts();

}  // namespace rdmad::verbs
