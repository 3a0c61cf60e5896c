#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "dataplane/base/udp_address.h"
#include "rdmad/v1/data.pb.h"

namespace rdmad {

class HeldFrames;

// What is known of a frame. The API's Frame message describes each member.
struct FrameInfo {
  uint64_t sequence = 0;
  uint64_t offset = 0;
  int64_t receive_time_ns = 0;
  uint32_t length = 0;
  uint32_t channel = 0;
  std::optional<uint32_t> immediate;
  v1::Frame::Integrity integrity = v1::Frame::INTEGRITY_UNSPECIFIED;
  v1::Frame::Kind kind = v1::Frame::MESSAGE;
  bool overwritten = false;
  // For UDP.
  std::optional<UdpAddress> source;
  // Null unless it has some.
  std::shared_ptr<const v1::FrameMetadata> metadata;
};

// A frame from a Subscription. A lossless reader's frame keeps its slot until the handle is
// destroyed, which may happen in any order, on any thread, and after the subscription's end. Slots
// are used in turn, so one frame that is kept stops the sender once the others have gone round.
class FrameHandle {
 public:
  FrameHandle() = default;
  FrameHandle(FrameHandle&& other) noexcept { *this = std::move(other); }
  FrameHandle& operator=(FrameHandle&& other) noexcept;
  ~FrameHandle() { Release(); }

  const FrameInfo& info() const { return info_; }
  const FrameInfo* operator->() const { return &info_; }
  // The slot or page itself, or a copy. Empty for a notice, and after Release.
  std::span<const std::byte> payload() const { return payload_; }

  // Whether all that has been read from payload() was this frame's. For a message it can be false
  // only after the reader has been closed, deleted, or taken over by another client. For a page it
  // turns false when that is written again, which a device tells only with the page's next frame.
  bool intact() const;

  // The daemon hears at once of a batch's last frame, and of others with that or a later one.
  void Release();

 private:
  friend class Subscription;

  FrameInfo info_;
  std::span<const std::byte> payload_;
  // Set if the payload is a copy.
  std::shared_ptr<const std::string> copies_;
  // Set if the frame is held.
  std::shared_ptr<HeldFrames> held_;
  uint64_t ticket_ = 0;
};

}  // namespace rdmad
