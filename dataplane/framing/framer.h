#pragma once

#include <cstring>
#include <optional>

#include "dataplane/engines/settings.h"
#include "dataplane/engines/work.h"
#include "dataplane/framing.h"
#include "dataplane/framing/frame_log.h"
#include "dataplane/framing/gap_counter.h"
#include "dataplane/framing/page_guard.h"

namespace rdmad {

static_assert(offsetof(Frame, immediate) - offsetof(Frame, length) == 4 &&
              offsetof(Completion, immediate) - offsetof(Completion, length) == 4);

// Enters receive completions into the frame log, as a FrameFormat says to read them. For the worker
// alone, but for counts().
class Framer {
 public:
  Framer(FrameLog& log, const FrameFormat& format, Engine engine, TransportType transport);

  // Fills `frame`, which is the log's entry for `sequence`, and returns its length.
  uint32_t Enter(uint64_t sequence, Frame& frame, const Completion& completion,
                 uint64_t slot_offset, int64_t time_ns) {
    Fill(frame, completion, slot_offset, time_ns, format_.channel_bits);
    if (format_.counter_modulus != 0 && frame.has_immediate) {
      log_.announcer().Stepped(sequence,
                               gaps_->Note(format_.counter_bits.Extract(frame.immediate)));
    }
    if (completion.is_write || frame.length > slot_bytes_) [[unlikely]] {
      EnterUnusual(sequence, completion, frame);
    }
    return frame.length;
  }
  // Does the same, and faster, for the SENDs at the front of `completions` that need no more than a
  // descriptor and are like the first, which has succeeded. Returns how many those are, and adds
  // their lengths to `bytes`.
  template <typename OffsetOf>
  [[gnu::noinline]] size_t EnterPlain(std::span<const Completion> completions, Frame* frames,
                                      int64_t time_ns, uint64_t& bytes, OffsetOf offset_of) const {
    // In locals, which no store to a descriptor can be thought to change.
    const Completion first = completions.front();
    if (format_.counter_modulus != 0 || first.is_write) return 0;
    const BitField channel_bits = format_.channel_bits;
    const uint64_t slot_bytes = slot_bytes_;
    Frame model;
    Fill(model, first, 0, time_ns, channel_bits);
    uint64_t sum = 0;
    Frame* frame = frames;
    for (const Completion& completion : completions) {
      const uint64_t offset = offset_of(completion);
      const uint64_t length = completion.length;
      const uint32_t immediate = completion.immediate;
      if (!completion.IsLike(first) || length > slot_bytes) break;
      sum += length;
      std::memcpy(frame, &model, sizeof(model));
      frame->offset = offset;
      // The immediate follows the length in both.
      std::memcpy(reinterpret_cast<char*>(frame) + offsetof(Frame, length),
                  reinterpret_cast<const char*>(&completion) + offsetof(Completion, length), 8);
      frame++->channel = static_cast<uint16_t>(channel_bits.Extract(immediate));
    }
    bytes += sum;
    return frame - frames;
  }
  // Tells of what the engine has lost before the frame `sequence`.
  void NoteLoss(uint64_t sequence, const Loss& loss);
  bool has_counter() const { return gaps_.has_value(); }
  void Restart() {
    if (gaps_) gaps_->Break();
  }
  // From an earlier process: the last value of the counter, and whose it was.
  void Recall(uint64_t value, const Gid& peer);
  // Another host's counter may start anywhere.
  void ExpectPeer(const Gid& peer) {
    if (std::exchange(peer_, peer) != peer && gaps_) gaps_->Forget();
    page_guard_.ExpectPeer();
  }

  PageGuard& page_guard() { return page_guard_; }
  FramingStats counts() const;

 private:
  // Member by member, since a whole new Frame would be zeroed and then copied.
  static void Fill(Frame& frame, const Completion& completion, uint64_t slot_offset,
                   int64_t time_ns, BitField channel_bits) {
    const uint32_t length = completion.length;
    const uint32_t immediate = completion.immediate;
    frame.offset = slot_offset;
    frame.receive_time_ns = completion.time_ns != 0 ? completion.time_ns : time_ns;
    frame.length = length;
    frame.immediate = immediate;
    frame.channel = static_cast<uint16_t>(channel_bits.Extract(immediate));
    frame.has_immediate = completion.has_immediate;
    frame.kind = FrameKind::kMessage;
    frame.integrity = completion.integrity;
  }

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
  Gid peer_;
  bool crc_has_matched_ = false;
  Counter damaged_;
  Counter unknown_pages_;
  Counter unmatched_crcs_;
  Counter missing_crcs_;
};

}  // namespace rdmad
