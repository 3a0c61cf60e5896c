#pragma once

#include <optional>

#include "dataplane/engine/settings.h"
#include "dataplane/engine/work.h"
#include "dataplane/frames/frame_log.h"
#include "dataplane/frames/gap_counter.h"
#include "dataplane/framing.h"

namespace rdmad {

// Enters receive completions into the frame log, as a Framing says to read them. For the worker
// alone, but for counts().
class Framer final : public PageObserver {
 public:
  // `framing` is resolved. With `losses_hidden`, the engine's word on a WRITE counts for nothing.
  Framer(FrameLog& log, const Framing& framing, bool losses_hidden);

  // Returns the frame's length.
  uint32_t Enter(uint64_t sequence, const Completion& completion, uint64_t slot_offset,
                 int64_t time_ns) {
    // Member by member, since a whole new Frame would be zeroed and then copied.
    Frame& frame = log_.entry(sequence);
    frame.offset = slot_offset;
    frame.receive_time_ns = completion.time_ns != 0 ? completion.time_ns : time_ns;
    frame.length = completion.length;
    frame.immediate = completion.immediate;
    frame.channel = static_cast<uint16_t>(framing_.channel_bits.Extract(completion.immediate));
    frame.has_immediate = completion.has_immediate;
    frame.kind = FrameKind::kMessage;
    frame.integrity = completion.integrity;
    if (framing_.counter_modulus && frame.has_immediate) {
      gaps_->Note(framing_.counter_bits.Extract(frame.immediate));
    }
    if (completion.is_write) EnterWrite(sequence, frame);
    return frame.length;
  }
  // The next peer's counter may start anywhere.
  void Restart() {
    if (gaps_) gaps_->Forget();
  }

  // No receive is posted, so a UC peer's next frames will land unannounced.
  void RunDry();
  void BeforeWrite(uint64_t page) override;

  FramingStats counts() const;

 private:
  void EnterWrite(uint64_t sequence, Frame& frame);
  void EnterPage(uint64_t sequence, uint32_t page, Frame& frame);
  Integrity Check(std::span<const std::byte> page, const FrameMetadata& metadata) const;

  FrameLog& log_;
  const Framing framing_;
  const bool losses_hidden_;
  std::optional<GapCounter> gaps_;
  // RunDry has dealt with the frames below this.
  uint64_t given_up_before_ = 0;
  Counter damaged_;
  Counter unknown_pages_;
  Counter reused_pages_;
};

}  // namespace rdmad
