#pragma once

#include <array>
#include <initializer_list>
#include <string_view>

#include "ring/layout.h"

namespace rdmad::ring {

// Puts events into the ring, with no allocation, lock or system call. For one thread.
class EventWriter {
 public:
  // The causes that there can be of all kinds together, and so the most entries before one frame.
  static constexpr size_t kMostCauses = 48;

  struct News {
    EventKind kind{};
    // Tells this kind and reason from every other. Below kMostCauses.
    uint8_t cause = 0;
    int64_t time_ns = 0;
    uint64_t lost_count = 0;
    Certainty certainty = Certainty::kExact;
    std::string_view reason;
    // Its parts. Only a failure's or a block's is looked at each time.
    std::initializer_list<std::string_view> text;
  };

  // It goes on where an earlier writer of this ring has stopped, at whatever moment.
  explicit EventWriter(const View& view);

  // The frames that were lost in the events before the frame `sequence`, if that is the next.
  uint64_t LostJustBefore(uint64_t sequence) const {
    return sequence == sequence_ ? lost_total_ - lost_earlier_ : 0;
  }

  // `sequence` never goes down, and that frame is not yet published.
  void Add(uint64_t sequence, const News& news);

  // Returns whether the readers are to be woken. A loss that only goes on is no news until `all`.
  bool Publish(bool all) { return (has_news_ || (all && has_more_)) && Announce(); }
  bool has_unpublished() const { return has_more_; }

 private:
  struct Cause {
    // One more than the number of its last entry.
    uint64_t entry_end = 0;
    uint32_t text = 0;
  };

  uint32_t WriteText(const News& news);
  bool Announce();

  const View view_;
  std::array<Cause, kMostCauses> causes_{};
  uint64_t end_ = 0;
  // Of the entries that may still grow: the first, their sequence number, and the sum before them.
  uint64_t first_open_ = 0;
  uint64_t sequence_ = 0;
  uint64_t lost_earlier_ = 0;
  uint64_t lost_total_ = 0;
  uint32_t last_text_ = 0;
  bool has_news_ = false;
  bool has_more_ = false;
};

}  // namespace rdmad::ring
