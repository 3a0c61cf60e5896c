#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/destination.h"
#include "base/drops.h"
#include "dataplane/engines/work.h"
#include "dataplane/framing.h"
#include "dataplane/framing/frame_log.h"
#include "dataplane/framing/gap_counter.h"
#include "dataplane/framing/unwrapper.h"

namespace rdmad {

// Enters a UDP endpoint's receive completions into the frame log, if they are whole datagrams for
// one of its destinations. For the worker alone, but for counts().
class DatagramFramer {
 public:
  struct Counts {
    // By destination.
    std::vector<uint64_t> frames;
    DropCounts drops;
    // The length of the longest datagram that did not fit, or 0.
    uint64_t longest_too_large = 0;
    // Each destination has a counter of its own. These are the sums.
    std::optional<GapStats> counter;
  };

  // With `has_headers`, a slot has a whole Ethernet frame from a device.
  DatagramFramer(FrameLog& log, uint64_t slot_bytes, const FrameFormat& format,
                 std::span<const Destination> destinations, bool has_headers);

  // Returns the frame's length, or nothing if it is dropped.
  std::optional<uint32_t> Enter(uint64_t sequence, const Completion& completion,
                                uint64_t slot_offset, int64_t time_ns);
  // Tells of what the engine has lost before the frame `sequence`.
  void NoteLoss(uint64_t sequence, const Loss& loss);
  bool has_counter() const { return counter_.has_value(); }
  // The senders may go on where they were, or start again.
  void Restart();
  // From an earlier process: the last value of each destination's counter.
  void Recall(const std::map<uint32_t, uint64_t>& values);

  Counts counts() const;

 private:
  struct Channel {
    Counter frames;
    std::optional<GapCounter> gaps;
    // Whether its next gap may be among the `excused_`.
    bool may_be_excused = false;
  };

  void Excuse(uint64_t frames, std::optional<uint8_t> destination);
  // Narrows `frame` to the payload, and gives it its channel and source.
  bool Unwrap(uint64_t sequence, bool checksums_hold, Frame& frame);
  void NoteCounter(uint64_t sequence, std::span<const std::byte> payload, Channel& channel);

  FrameLog& log_;
  const uint64_t slot_bytes_;
  const std::optional<PayloadCounter> counter_;
  std::optional<Unwrapper> unwrapper_;
  // A deque, since a Counter cannot move.
  std::deque<Channel> channels_;

  // Frames that were told as lost, of whichever destinations.
  uint64_t excused_ = 0;

  Counter too_large_;
  Counter longest_too_large_;
};

}  // namespace rdmad
