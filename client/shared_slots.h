#pragma once

#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "dataplane/base/frame.h"
#include "rdmad/v1/data.pb.h"

namespace rdmad {

// An endpoint's slots, mapped read-only. The mapping outlives the endpoint and its daemon.
class SharedSlots {
 public:
  // Fails, and says why, unless the daemon is on this host and shares its files with this user.
  static absl::StatusOr<std::unique_ptr<SharedSlots>> Map(const v1::Attachment& attachment);
  SharedSlots(const SharedSlots&) = delete;
  ~SharedSlots();

  std::span<const std::byte> bytes() const { return slots_; }
  const SlotsTrailer& trailer() const {
    return *reinterpret_cast<const SlotsTrailer*>(slots_.data() + slots_.size());
  }

 private:
  explicit SharedSlots(std::span<std::byte> slots) : slots_(slots) {}

  const std::span<std::byte> slots_;
};

}  // namespace rdmad
