#include "client/cpp/shared_slots.h"

#include "base/range.h"
#include "base/status.h"

namespace rdmad {

absl::StatusOr<std::unique_ptr<SharedSlots>> SharedSlots::Map(const v1::Attachment& attachment) {
  const v1::Region& region = attachment.region();
  const uint64_t slots_bytes = attachment.trailer_offset_bytes();
  if (slots_bytes % alignof(SlotsTrailer) != 0 || slots_bytes > INT64_MAX ||
      (region.page_count() | region.page_bytes()) > UINT32_MAX) {
    return MappedFile::Foreign(attachment.slots_path());
  }
  std::unique_ptr<SharedSlots> self(new SharedSlots());
  RDMAD_ASSIGN_OR_RETURN(
      self->slots_file_,
      MappedFile::Map(attachment.slots_path(),
                      slots_bytes + sizeof(SlotsTrailer) + region.page_count() * sizeof(PageMark),
                      MappedFile::Access::kReadAllSoon));
  self->slots_ = self->slots_file_->bytes().first(slots_bytes);
  if (self->trailer().endpoint_id != attachment.endpoint_id()) {
    return MappedFile::Foreign(attachment.slots_path());
  }
  if (!attachment.has_region()) return self;
  RDMAD_ASSIGN_OR_RETURN(self->region_file_,
                         MappedFile::Map(region.path(), region.page_count() * region.page_bytes(),
                                         MappedFile::Access::kRead));
  self->pages_ = self->region_file_->bytes().first(region.page_count() * region.page_bytes());
  self->page_table_ = PageTable(
      {reinterpret_cast<const PageMark*>(&self->trailer() + 1), region.page_count()},
      region.page_bytes(),
      attachment.has_page_crc_mask() ? std::optional(attachment.page_crc_mask()) : std::nullopt);
  return self;
}

std::optional<std::span<const std::byte>> SharedSlots::PayloadOf(const FrameInfo& frame) const {
  if (frame.kind == v1::Frame::NOTICE) return std::span<const std::byte>();
  const std::span<const std::byte> all = frame.kind == v1::Frame::PAGE ? pages_ : slots_;
  if (!RangeFits(frame.offset, frame.length, all.size())) return std::nullopt;
  return all.subspan(frame.offset, frame.length);
}

bool SharedSlots::StillHolds(const FrameInfo& frame) const {
  if (frame.kind == v1::Frame::NOTICE) return true;
  if (frame.kind != v1::Frame::PAGE) return trailer().StillHolds(frame.sequence);
  return page_table_.Look(PageOf(frame)) == PageState::kUntouched;
}

bool SharedSlots::IsWhole(const FrameInfo& frame, std::span<const std::byte> bytes) const {
  if (frame.kind != v1::Frame::PAGE) return StillHolds(frame);
  return page_table_.Check(PageOf(frame), bytes) < PageState::kDoubted;
}

PageTable::Page SharedSlots::PageOf(const FrameInfo& frame) {
  const v1::FrameMetadata& metadata =
      frame.metadata != nullptr ? *frame.metadata : v1::FrameMetadata::default_instance();
  return {frame.sequence, frame.offset, static_cast<Integrity>(frame.integrity), metadata.crc(),
          metadata.written_bytes()};
}

}  // namespace rdmad
