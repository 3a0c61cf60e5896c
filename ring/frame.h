// What the worker tells readers, in this process and in others.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace rdmad {

// These two have the numbers of their counterparts in the API.
enum class Integrity : uint8_t { kVerified = 1, kDamaged = 2, kUnknown = 3 };

enum class FrameKind : uint8_t {
  // A SEND or a datagram, in a slot.
  kMessage = 1,
  // The page of the region that a WRITE's immediate has named.
  kPage = 2,
  // A WRITE whose immediate names no page. Nothing tells where its bytes went.
  kNotice = 3,
};

// Describes one received message. It is the ring's descriptor, so its layout is part of the API.
struct Frame {
  static constexpr uint32_t kChannelCount = 256;

  uint32_t payload_length() const { return kind == FrameKind::kNotice ? 0 : length; }

  // Where its bytes are, from the start of the slots, or for a page of the region.
  uint64_t offset = 0;
  // Since the Unix epoch.
  int64_t receive_time_ns = 0;
  uint32_t length = 0;
  // 0 unless has_immediate.
  uint32_t immediate = 0;
  uint16_t channel = 0;
  bool has_immediate = false;
  FrameKind kind = FrameKind::kMessage;
  Integrity integrity = Integrity::kVerified;
  // Whether its page had been written again when it was read, or may have been. It is then damaged,
  // or not verified.
  bool overwritten = false;
};

// What a sender says of a frame in a record after it.
struct FrameMetadata {
  uint64_t seconds = 0;
  uint64_t written_bytes = 0;
  uint32_t nanoseconds = 0;
  uint32_t flags = 0;
  uint32_t psn = 0;
  uint32_t crc = 0;
  uint32_t frame_number = 0;
};

// Where a datagram came from. An IPv4 address is ::ffff:a.b.c.d.
struct DatagramSource {
  std::array<uint8_t, 16> address{};
  uint16_t port = 0;
};

// Follows the slots in their shared file. Its layout is part of the API.
struct alignas(64) SlotsTrailer {
  // Whether a copy of this frame, made before the call, is whole.
  bool StillHolds(uint64_t sequence) const {
    std::atomic_thread_fence(std::memory_order_acquire);
    return oldest.load(std::memory_order_acquire) <= sequence;
  }

  // Tells a reader that it has mapped the right file, and not one of that name on another host.
  uint64_t endpoint_id = 0;
  // The slots of frames below this may be overwritten.
  std::atomic<uint64_t> oldest = 0;
  // Of the ring's header, from here.
  uint64_t ring_offset = 0;
};

}  // namespace rdmad
