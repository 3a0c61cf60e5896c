#pragma once

#include <optional>

#include "dataplane/engines/settings.h"
#include "dataplane/engines/work.h"
#include "dataplane/framing.h"
#include "dataplane/framing/frame_log.h"
#include "dataplane/framing/gap_counter.h"
#include "dataplane/framing/page_guard.h"

namespace rdmad {

// Enters receive completions into the frame log, as a FrameFormat says to read them. For the worker
// alone, but for counts().
class Framer {
 public:
  Framer(FrameLog& log, const FrameFormat& format, Engine engine, TransportType transport);

  // Fills `frame`, which is the log's entry for `sequence`, and returns its length.
  uint32_t Enter(uint64_t sequence, Frame& frame, const Completion& completion,
                 uint64_t slot_offset, int64_t time_ns) {
    // Member by member, since a whole new Frame would be zeroed and then copied.
    frame.offset = slot_offset;
    frame.receive_time_ns = completion.time_ns != 0 ? completion.time_ns : time_ns;
    frame.length = completion.length;
    frame.immediate = completion.immediate;
    frame.channel = static_cast<uint16_t>(format_.channel_bits.Extract(completion.immediate));
    frame.has_immediate = completion.has_immediate;
    frame.kind = FrameKind::kMessage;
    frame.integrity = completion.integrity;
    if (format_.counter_modulus != 0 && frame.has_immediate) {
      gaps_->Note(format_.counter_bits.Extract(frame.immediate));
    }
    if (completion.is_write || frame.length > slot_bytes_) [[unlikely]] {
      EnterUnusual(sequence, completion, frame);
    }
    return frame.length;
  }
  // The next peer's counter may start anywhere.
  void Restart() {
    if (gaps_) gaps_->Forget();
  }

  PageGuard& page_guard() { return page_guard_; }
  FramingStats counts() const;

 private:
  void EnterUnusual(uint64_t sequence, const Completion& completion, Frame& frame);
  void EnterWrite(uint64_t sequence, Frame& frame);
  void EnterPage(uint64_t sequence, uint32_t page, Frame& frame);
  void CheckCrc(std::span<const std::byte> page, const FrameMetadata& metadata, Frame& frame);

  FrameLog& log_;
  const FrameFormat format_;
  const uint32_t slot_bytes_;
  // Whether the engine's word on a WRITE counts for nothing.
  const bool losses_hidden_;
  PageGuard page_guard_;
  std::optional<GapCounter> gaps_;
  bool crc_has_matched_ = false;
  Counter damaged_;
  Counter unknown_pages_;
  Counter unmatched_crcs_;
  Counter missing_crcs_;
};

}  // namespace rdmad
