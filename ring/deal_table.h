// The shared memory by which a group's members deal its frames among themselves. docs/ring.md
// describes it. It outlives the daemon, so a change needs a new magic.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "ring/layout.h"

namespace rdmad::ring {

// A word has only the low half of a sequence number, which is at most `end`.
inline uint64_t Unwrap(uint32_t low, uint64_t end) {
  return end - static_cast<uint32_t>(static_cast<uint32_t>(end) - low);
}

// The frames that are lost, and kUncountedLoss for each loss that has no count.
using LossSum = uint64_t;
inline constexpr LossSum kUncountedLoss = LossSum{1} << 48;

// One member's.
struct alignas(64) Seat {
  static constexpr uint32_t kMostHeld = 1024;

  struct alignas(8) Run {
    uint32_t first = 0;
    uint32_t count = 0;
  };

  // Its `released` counts frames in the order that the member got them, as `taken` does.
  Cursor cursor;
  std::atomic<uint64_t> taken = 0;
  // The first frame of its runs.
  std::atomic<uint64_t> held_from = kNever;
  // The daemon's note to the next. It is 0 while the seat holds nothing for anybody.
  std::atomic<int64_t> hold_timeout_ns = 0;
  // The member raises it to say that it has not hung. The daemon sets the other if it has.
  std::atomic<uint32_t> signs_of_life = 0;
  std::atomic<uint32_t> has_hung = 0;
  // The losses that it has taken on to tell of, until it has released the frame after them.
  std::atomic<LossSum> losses = 0;
  // The new frames that it holds, or is about to take.
  alignas(64) std::array<std::atomic<Run>, kMostHeld> runs{};
};

// A frame that a member has left unreleased.
struct alignas(8) Repeat {
  // After so many deaths a member holds only one such frame, so that the right one is blamed.
  static constexpr uint8_t kSuspectDeaths = 2;
  static constexpr uint8_t kMostDeaths = 4;
  enum State : uint8_t { kDone, kFree, kTaken };

  uint32_t sequence = 0;
  uint16_t seat = 0;
  uint8_t deaths = 0;
  State state = kDone;
};

// The file is a Head, a Repeat for each frame that the ring can have, and the seats.
class DealTable {
 public:
  static constexpr uint32_t kSeatCount = 256;

  // The first frame that nobody has taken. The daemon changes `epoch` when it dismisses a member,
  // so that one which was stopped in the middle of taking frames fails to.
  struct alignas(8) Top {
    uint32_t sequence = 0;
    uint32_t epoch = 0;
  };

  struct Head {
    std::array<char, 8> magic = {'R', 'D', 'M', 'A', 'D', 'G', 'R', '1'};
    // How many seats have ever been used, how many have a member, and the repeats that are in use.
    std::atomic<uint32_t> seat_count = 0;
    std::atomic<uint32_t> member_count = 0;
    std::atomic<uint32_t> repeat_count = 0;
    // Set once no frame will follow, and all are released.
    std::atomic<uint32_t> finished = 0;
    std::atomic<uint64_t> repeated = 0;
    std::atomic<uint64_t> missed = 0;
    // The sum of the losses that a member has told of, and the time of the last uncounted one.
    std::atomic<uint64_t> lost_told = 0;
    std::atomic<int64_t> uncounted_told_ns = 0;
    // Those of members that have left, which another is to tell of.
    std::atomic<LossSum> losses_left = 0;
    alignas(64) std::atomic<Top> top = Top();
  };

  static size_t SeatOffset(const Shape& shape, uint32_t seat) {
    const size_t repeat_bytes = (shape.frame_capacity * sizeof(Repeat) + 63) / 64 * 64;
    return sizeof(Head) + repeat_bytes + seat * sizeof(Seat);
  }
  static size_t BytesFor(const Shape& shape) { return SeatOffset(shape, kSeatCount); }

  DealTable(std::byte* memory, const View& view)
      : head_(*reinterpret_cast<Head*>(memory)),
        repeats_(reinterpret_cast<std::atomic<Repeat>*>(memory + sizeof(Head)), view.mask + 1),
        seats_(reinterpret_cast<Seat*>(memory + SeatOffset(view.shape(), 0))),
        end_(view.header->end) {}

  Head& head() const { return head_; }
  Seat& seat(uint32_t index) const { return seats_[index]; }
  std::span<std::atomic<Repeat>> repeat_places() const { return repeats_; }
  std::span<std::atomic<Repeat>> repeats() const {
    return repeats_.first(std::min<size_t>(head_.repeat_count.load(), repeats_.size()));
  }
  uint64_t end() const { return end_.load(); }
  uint64_t top() const {
    const uint32_t low = head_.top.load().sequence;
    return Unwrap(low, end());
  }

 private:
  Head& head_;
  const std::span<std::atomic<Repeat>> repeats_;
  Seat* const seats_;
  const std::atomic<uint64_t>& end_;
};

static_assert(sizeof(DealTable::Head) == 128 && sizeof(Seat) == 8384);

}  // namespace rdmad::ring
