#pragma once

#include <array>
#include <vector>

#include "ring/layout.h"

namespace rdmad::ring {

// One reader's place in the events. No count is told twice or left out, however far it lags. For
// one thread.
class EventReader {
 public:
  // The frames that were lost in events with a lower sequence number, if the ring still shows that.
  static std::optional<uint64_t> LostEarlier(const View& view, uint64_t sequence);
  // The last so many, or as many as are kept.
  static std::vector<Event> Latest(const View& view, uint64_t count);

  // It starts with the events that `start` has not had, but a new reader only with those that are
  // yet to come. `lost_earlier` is for when those are gone. A failure that lasts is always told.
  EventReader(const View& view, const Progress& start, bool is_new, uint64_t lost_earlier);

  // Appends what is new of the events with a sequence number below `before`. `end` is the ring's,
  // as it was before this call.
  void Read(uint64_t before, uint64_t end, std::vector<Event>& events) {
    if (has_unread()) ReadEntries(before, end, events);
  }
  // The sequence number of the first unread event past `sequence`, or kNever.
  uint64_t NextAfter(uint64_t sequence) const;
  // Whether a later Read may give more, even if the writer adds nothing.
  bool has_unread() const { return next_ != view_.header->event_end.load() || failure_; }
  // The frames of all events up to where it has read, from the endpoint's first.
  uint64_t lost_told() const { return lost_told_; }

 private:
  struct Told {
    uint64_t lost_count = 0;
    uint64_t repeat_count = 0;
  };

  void SkipTold(const Progress& start);
  void ReadEntries(uint64_t before, uint64_t end, std::vector<Event>& events);
  // Goes on to the oldest entries that there are, and says what was lost in those that are gone.
  std::optional<Event> CatchUp();
  // Nothing if the entry is gone.
  static std::optional<Event> Load(const View& view, uint64_t number);

  const View view_;
  // The first entry that may have more to tell, and what has been told of it and those after it.
  uint64_t next_ = 0;
  std::array<Told, 64> told_{};
  uint64_t lost_told_ = 0;
  std::optional<Event> failure_;
};

}  // namespace rdmad::ring
