#include "dataplane/framing/framer.h"

#include <algorithm>

#include "absl/base/dynamic_annotations.h"

namespace rdmad {

Framer::Framer(FrameLog& log, const FrameFormat& format, Engine engine, TransportType transport)
    : log_(log),
      format_(format),
      slot_bytes_(log.layout().slot_bytes),
      losses_hidden_(engine == Engine::kVerbs && transport == TransportType::kUnreliable),
      page_guard_(log, engine, transport) {
  if (format.counter_modulus != 0) {
    gaps_.emplace(format.counter_modulus);
  } else if (format.metadata && format.metadata->frame_number.bytes > 0) {
    gaps_.emplace(uint64_t{1} << 8 * format.metadata->frame_number.bytes);
  }
}

FramingStats Framer::counts() const {
  FramingStats counts{.damaged = damaged_.value(),
                      .unknown_pages = unknown_pages_.value(),
                      .unguarded_pages = page_guard_.unguarded_count(),
                      .unmatched_crcs = unmatched_crcs_.value(),
                      .missing_crcs = missing_crcs_.value()};
  if (log_.pages().count > 0) counts.reused_pages = page_guard_.reused_count();
  if (gaps_) counts.counter = gaps_->counts();
  return counts;
}

void Framer::Recall(uint64_t value, const Gid& peer) {
  if (!gaps_) return;
  peer_ = peer;
  gaps_->Recall(value);
  gaps_->Excuse(log_.announcer().writer().LostJustBefore(log_.end()));
}

void Framer::NoteLoss(uint64_t sequence, const Loss& loss) {
  if (loss.certain > 0) log_.announcer().Dropped(sequence, loss.cause, loss.certain);
  // The sender's counter will say exactly, if a frame follows.
  const bool will_show = gaps_ && !loss.is_final && gaps_->CanShow(loss.certain + loss.guessed);
  const uint64_t guessed = will_show ? 0 : loss.guessed;
  if (guessed > 0) {
    log_.announcer().Dropped(sequence, Drop::kMissingPacket, guessed, Certainty::kEstimated);
  }
  if (gaps_) gaps_->Excuse(loss.certain + guessed);
}

void Framer::EnterUnusual(uint64_t sequence, const Completion& completion, Frame& frame) {
  // A SEND that overflows its slot fails, and some drivers report a WRITE as a SEND.
  if (completion.is_write || frame.has_immediate) {
    EnterWrite(sequence, frame);
  } else {
    frame.length = slot_bytes_;
    frame.integrity = Integrity::kDamaged;
  }
  damaged_.Add(frame.integrity == Integrity::kDamaged);
}

void Framer::EnterWrite(uint64_t sequence, Frame& frame) {
  if (losses_hidden_) frame.integrity = Integrity::kUnknown;
  const uint32_t page = format_.page_bits.Extract(frame.immediate);
  if (page < log_.pages().count) {
    EnterPage(sequence, page, frame);
  } else {
    frame.kind = FrameKind::kNotice;
    frame.offset = 0;
    unknown_pages_.Add(log_.pages().count > 0);
  }
}

void Framer::EnterPage(uint64_t sequence, uint32_t page, Frame& frame) {
  frame.kind = FrameKind::kPage;
  frame.length = log_.pages().bytes;
  frame.offset = uint64_t{page} * frame.length;
  const bool is_guarded = page_guard_.Enter(sequence, page);
  if (const std::optional<MetadataFormat>& record = format_.metadata) {
    // A peer may be writing the page meanwhile.
    ABSL_ANNOTATE_IGNORE_READS_BEGIN();
    const std::span<const std::byte> bytes = log_.PayloadOf(frame);
    const FrameMetadata& metadata = log_.metadata(sequence) =
        record->Decode(bytes.subspan(record->RecordOffset(format_.frame_bytes)));
    if (format_.counter_modulus == 0 && gaps_) {
      log_.announcer().Stepped(sequence, gaps_->Note(metadata.frame_number));
    }
    if (format_.check_frame_crc && frame.integrity != Integrity::kDamaged) {
      CheckCrc(bytes, metadata, frame);
    }
    ABSL_ANNOTATE_IGNORE_READS_END();
  }
  if (!is_guarded) frame.integrity = IntegrityAfter(PageState::kDoubted, frame.integrity);
}

void Framer::CheckCrc(std::span<const std::byte> page, const FrameMetadata& metadata,
                      Frame& frame) {
  // What a sender that computes none leaves there.
  if (metadata.crc == 0) {
    missing_crcs_.Add(losses_hidden_);
    return;
  }
  if (metadata.written_bytes <= format_.metadata->RecordOffset(format_.frame_bytes) &&
      format_.metadata->CrcOf(page.first(metadata.written_bytes)) == metadata.crc) {
    crc_has_matched_ = true;
    frame.integrity = Integrity::kVerified;
  } else if (crc_has_matched_) {
    frame.integrity = Integrity::kDamaged;
  } else {
    // The sender may have another kind of CRC.
    unmatched_crcs_.Add();
    frame.integrity = Integrity::kUnknown;
  }
}

}  // namespace rdmad
