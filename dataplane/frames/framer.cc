#include "dataplane/frames/framer.h"

#include <algorithm>

#include "absl/base/dynamic_annotations.h"

namespace rdmad {

Framer::Framer(FrameLog& log, const Framing& framing, bool losses_hidden)
    : log_(log), framing_(framing), losses_hidden_(losses_hidden) {
  if (framing.counter_modulus) {
    gaps_.emplace(*framing.counter_modulus);
  } else if (framing.metadata != nullptr) {
    gaps_.emplace(uint64_t{1} << 8 * framing.metadata->frame_number.bytes);
  }
}

void Framer::RunDry() {
  if (!losses_hidden_) return;
  for (uint64_t next = std::max(given_up_before_, log_.oldest()); next < log_.end(); ++next) {
    const Frame& frame = log_.entry(next);
    if (frame.kind == FrameKind::kPage) log_.MarkPage(frame.offset / frame.length, std::nullopt);
  }
  given_up_before_ = log_.end();
}

void Framer::BeforeWrite(uint64_t page) {
  if (page < log_.pages().count) reused_pages_.Add(log_.MarkPage(page, std::nullopt));
}

FramingStats Framer::counts() const {
  FramingStats counts{.damaged = damaged_.value(), .unknown_pages = unknown_pages_.value()};
  if (log_.pages().count > 0) counts.reused_pages = reused_pages_.value();
  if (gaps_) counts.counter = gaps_->counts();
  return counts;
}

void Framer::EnterWrite(uint64_t sequence, Frame& frame) {
  if (losses_hidden_) frame.integrity = Integrity::kUnknown;
  const uint32_t page = framing_.page_bits->Extract(frame.immediate);
  if (page < log_.pages().count) {
    EnterPage(sequence, page, frame);
  } else {
    frame.kind = FrameKind::kNotice;
    frame.offset = 0;
    unknown_pages_.Add(log_.pages().count > 0);
  }
  damaged_.Add(frame.integrity == Integrity::kDamaged);
}

void Framer::EnterPage(uint64_t sequence, uint32_t page, Frame& frame) {
  frame.kind = FrameKind::kPage;
  frame.length = log_.pages().bytes;
  frame.offset = uint64_t{page} * frame.length;
  reused_pages_.Add(log_.MarkPage(page, sequence));
  const MetadataFormat* const format = framing_.metadata;
  if (format == nullptr) return;

  // Nothing stops a peer from writing the page meanwhile.
  ABSL_ANNOTATE_IGNORE_READS_BEGIN();
  const std::span<const std::byte> bytes = log_.PayloadOf(frame);
  const FrameMetadata& metadata = log_.metadata(sequence) =
      format->Decode(bytes.subspan(format->RecordOffset(*framing_.frame_bytes)));
  if (!framing_.counter_modulus) gaps_->Note(metadata.frame_number);
  if (framing_.check_frame_crc && frame.integrity != Integrity::kDamaged) {
    frame.integrity = Check(bytes, metadata);
  }
  ABSL_ANNOTATE_IGNORE_READS_END();
}

Integrity Framer::Check(std::span<const std::byte> page, const FrameMetadata& metadata) const {
  const bool matches =
      metadata.written_bytes <= framing_.metadata->RecordOffset(*framing_.frame_bytes) &&
      framing_.metadata->CrcOf(page.first(metadata.written_bytes)) == metadata.crc;
  return matches ? Integrity::kVerified : Integrity::kDamaged;
}

}  // namespace rdmad
