#pragma once

#include <memory>
#include <optional>
#include <span>

#include "base/page_table.h"
#include "client/cpp/frame_handle.h"
#include "client/cpp/mapped_file.h"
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
  // The same of `bytes`, with the frame's own CRC where a page needs that.
  bool IsWhole(const FrameInfo& frame, std::span<const std::byte> bytes) const;

  const PageTable& page_table() const { return page_table_; }
  static PageTable::Page PageOf(const FrameInfo& frame);

 private:
  SharedSlots() = default;

  const SlotsTrailer& trailer() const {
    return *reinterpret_cast<const SlotsTrailer*>(slots_.data() + slots_.size());
  }

  std::unique_ptr<MappedFile> slots_file_;
  std::unique_ptr<MappedFile> region_file_;
  std::span<const std::byte> slots_;
  std::span<const std::byte> pages_;
  PageTable page_table_;
};

}  // namespace rdmad
