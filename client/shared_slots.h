#pragma once

#include <memory>
#include <optional>
#include <span>

#include "client/frame_handle.h"
#include "client/mapped_file.h"
#include "dataplane/base/frame.h"
#include "rdmad/v1/data.pb.h"

namespace rdmad {

// An endpoint's slots, and its region if that has pages, mapped read-only.
class SharedSlots {
 public:
  static absl::StatusOr<std::unique_ptr<SharedSlots>> Map(const v1::Attachment& attachment);

  // Nothing if the frame claims to lie outside them.
  std::optional<std::span<const std::byte>> PayloadOf(const FrameInfo& frame) const;
  // Whether a copy of the frame, made before the call, is of that frame as far as can be told.
  bool StillHolds(const FrameInfo& frame) const;

 private:
  SharedSlots() = default;

  const SlotsTrailer& trailer() const {
    return *reinterpret_cast<const SlotsTrailer*>(slots_.data() + slots_.size());
  }

  std::unique_ptr<MappedFile> slots_file_;
  std::unique_ptr<MappedFile> region_file_;
  std::span<const std::byte> slots_;
  std::span<const std::byte> pages_;
  uint64_t page_bytes_ = 0;
};

}  // namespace rdmad
