#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/udp_address.h"
#include "client/cpp/frame_image.h"
#include "rdmad/v1/data.pb.h"
#include "ring/event.h"
#include "ring/page_table.h"

namespace rdmad {

class HeldFrames;
namespace ring {
class Payloads;
}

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
  // Whether a member of the group has had it before, and has not released it.
  bool repeated = false;
  // For UDP.
  std::optional<UdpAddress> source;
  // Null unless it has some.
  std::shared_ptr<const v1::FrameMetadata> metadata;
  // Null unless it is one.
  std::shared_ptr<const FrameImage> image;
  uint64_t lost_before = 0;
  // What has happened since the frame before it.
  std::vector<Event> events;
};

// A frame from a Subscription. A lossless reader's frame keeps its slot until the handle is
// destroyed, which may happen in any order, on any thread, and after the subscription's end. Slots
// are used in turn, so one frame that is kept stops the sender once the others have gone round.
//
// A named reader's handle that an exception destroys releases nothing. The frame comes again: see
// Subscription::NextBatch. One from a batch that is destroyed without a look at it is released only
// if the reader reads on.
class FrameHandle {
 public:
  FrameHandle() = default;
  FrameHandle(FrameHandle&& other) noexcept { *this = std::move(other); }
  FrameHandle& operator=(FrameHandle&& other) noexcept;
  ~FrameHandle();

  const FrameInfo& info() const { return See().info_; }
  const FrameInfo* operator->() const { return &info(); }
  // The slot itself, or a copy. Empty for a notice, and after Release.
  std::span<const std::byte> payload() const { return See().payload_; }
  // The same as elements, row after row. Subscription::attachment() has the dtype and the shape.
  template <typename Element>
  std::span<const Element> array() const {
    return {reinterpret_cast<const Element*>(payload().data()), payload().size() / sizeof(Element)};
  }

  // Whether all that has been read from payload() was this frame's. For a message it can be false
  // only after the reader has been closed, deleted or taken over, or has hung. For a page it
  // is false if the peer may have written that again before it was copied, or with
  // `pages_in_place` since. Once false it stays so, and after Release it is as it was then.
  bool intact() const;

  // The daemon sees at once the release of a batch's last frame, and others with that or a later
  // one.
  void Release();

 private:
  friend class Subscription;

  const FrameHandle& See() const {
    seen_.store(true, std::memory_order_relaxed);
    return *this;
  }
  // Null unless the payload is in shared memory.
  const ring::Payloads* source() const;
  PageTable::Page page() const;

  FrameInfo info_;
  std::span<const std::byte> payload_;
  // Set if the payload is a copy.
  std::shared_ptr<const std::string> copies_;
  // Set if the frame is held.
  std::shared_ptr<HeldFrames> held_;
  // Set if the payload is, or was copied from, shared memory. Only a held frame may use it.
  const ring::Payloads* shared_ = nullptr;
  uint64_t ticket_ = 0;
  // How many were in flight when it was given out.
  int exceptions_ = 0;
  // Whether it is given out again after one.
  bool is_repeat_ = false;
  mutable std::atomic<bool> seen_ = false;
  mutable std::atomic<bool> spoiled_ = false;
};

}  // namespace rdmad
