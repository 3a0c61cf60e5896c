#pragma once

#include <cstdint>
#include <utility>

#include "dataplane/engines/work.h"

namespace rdmad::soft {

// Works out how many frames a UC peer has sent since the last that arrived. Those that were refused
// are certain. PSNs count packets, so for the rest it takes the lost frames to be as long as the
// next one. For one thread.
class LossTally {
 public:
  // For each packet, by whether it is the newest, and how many PSNs it has skipped.
  void NotePacket(bool is_late, uint32_t skipped) { psns_ += is_late ? 0 : skipped + 1; }
  void BeginMessage() {
    message_packets_ = 0;
    is_refused_ = false;
  }
  // The packet was placed, and may have ended its message.
  void NotePlaced(bool is_last) {
    ++message_packets_;
    if (is_last) placed_ += std::exchange(message_packets_, 0);
  }
  // The packet was not, and so its message is a lost frame.
  void NoteRefusedFrame(Drop cause) {
    refused_ += std::exchange(message_packets_, 0) + 1;
    is_refused_ = true;
    cause_ = cause;
    ++certain_;
  }
  // The packet belongs to a message that will not be whole.
  void NoteOrphan(bool is_last) {
    refused_ += is_refused_ ? 1 : 0;
    is_refused_ &= !is_last;
  }

  // As of a packet that is about to end a frame: a SEND, or all the WRITEs since the last frame.
  Loss Before(bool is_send, bool is_damaged) const {
    const uint64_t own = message_packets_ + 1;
    const uint64_t length = is_send ? own : placed_ + own;
    // What is missing of a damaged page is in that page.
    const uint64_t missing = is_damaged ? 0 : Unexplained(own);
    return {cause_, certain_, (missing + length - 1) / length};
  }
  void EndFrame() {
    const uint64_t packets = placed_;
    *this = {};
    last_packets_ = packets;
  }

  // For when no frame comes.
  Loss Take(bool is_final) {
    const uint64_t guessed = is_final ? (Unexplained(0) + last_packets_ - 1) / last_packets_ : 0;
    const Loss loss{cause_, std::exchange(certain_, 0), guessed, {}, is_final};
    if (is_final) *this = {};
    return loss;
  }

 private:
  uint64_t Unexplained(uint64_t own) const {
    const uint64_t explained = placed_ + refused_ + own;
    return psns_ > explained ? psns_ - explained : 0;
  }

  // Packets since the last frame: all, those of whole messages, and those of refused frames.
  uint64_t psns_ = 0;
  uint64_t placed_ = 0;
  uint64_t refused_ = 0;
  // Of the message in progress.
  uint64_t message_packets_ = 0;
  bool is_refused_ = false;
  Drop cause_{};
  uint64_t certain_ = 0;
  uint64_t last_packets_ = 1;
};

}  // namespace rdmad::soft
