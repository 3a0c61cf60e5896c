#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "ring/deal_table.h"
#include "ring/pacing.h"

namespace rdmad::ring {

// A reader's place in a group: it takes frames from the table, and gives them up. It may die or be
// stopped at any instruction, and the daemon then finds all that it held. One thread at a time
// reads, and any may release.
class Member {
 public:
  struct Place {
    std::byte* table = nullptr;
    uint32_t seat = 0;
    uint32_t most_held = 0;
  };

  struct Deal {
    uint64_t first = 0;
    uint64_t end = 0;
    bool is_repeat = false;
    // In place of frames: one that is given up on, or losses that another member has left.
    std::optional<Event> loss;
  };

  Member(const View& view, const Place& place);

  // The frames that it has taken and not given out, or else up to so many more.
  Deal Next(size_t most_frames);
  // The first so many of those are given out.
  void Give(uint64_t count);
  // Of all that were given out, in that order. Returns false if they are not so many.
  bool ReleaseFirst(uint64_t count);
  void NoteMissed(uint64_t count) { table_.head().missed += count; }
  void KeepAlive() { ++seat_.signs_of_life; }
  bool has_hung() const { return seat_.has_hung.load() != 0; }
  // Whether the daemon must look at the table, since this was last asked.
  bool TakeWord() { return has_word_.load(std::memory_order_relaxed) && has_word_.exchange(false); }

  // Before a Give: keeps, of the losses from `first` on, what no other member has told of. With
  // them the reader has come to the sum `lost_in_all`.
  void Sift(std::vector<Event>& events, size_t first, uint64_t lost_in_all);
  // For a new group, to which the losses so far are no news.
  void SkipLosses(uint64_t lost_in_all);

  bool holds_frames() const { return seat_.cursor.released.load() < seat_.taken.load(); }
  bool has_room() const { return Room() > 0; }
  bool HasFrames() const;
  // Whether it has had its last frame. One that holds none stays for those that others may leave.
  bool IsOver() const;

 private:
  struct Run {
    uint64_t first = 0;
    uint64_t end = 0;
    // One of these is its place in the table.
    std::atomic<Seat::Run>* fresh = nullptr;
    std::atomic<Repeat>* repeat = nullptr;
    Repeat taken;
  };

  uint64_t Room() const { return most_held_ - (seat_.taken.load() - seat_.cursor.released.load()); }
  bool MayTake(const Repeat& repeat) const;
  // These need mutex_.
  bool TakeLosses();
  void AnswerFor(LossSum losses);
  bool TakeRepeat();
  void TakeFresh(uint64_t most_frames);
  void Hold(const Run& run);
  void Finish(const Run& run);
  void PublishHold();

  const Header& header_;
  const DealTable table_;
  const uint16_t index_;
  Seat& seat_;
  const uint64_t most_held_;
  std::atomic<bool> has_word_ = false;
  std::atomic<bool> holds_suspect_ = false;

  // The reading thread's.
  Deal deal_;
  LeaseSize lease_;

  std::mutex mutex_;
  std::deque<Run> hand_;
  uint64_t given_ = 0;
  // Each with the frames that were given before it.
  std::deque<std::pair<uint64_t, LossSum>> losses_;
  uint64_t fresh_run_count_ = 0;
};

}  // namespace rdmad::ring
