// What happens between frames. The API's Event message describes each kind and member.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace rdmad {

// These two have the numbers of their counterparts in the API.
enum class EventKind : uint8_t {
  kConnected = 1,
  kReset = 2,
  kFailed = 3,
  kDropped = 4,
  kCounterGap = 5,
  kSenderRestarted = 6,
  kBlocked = 7,
  kDaemonRestarted = 8,
};

// From the best to the worst.
enum class Certainty : uint8_t { kExact = 1, kEstimated = 2, kUncounted = 3 };

struct Event {
  EventKind kind = EventKind::kConnected;
  // Of the frame that follows it.
  uint64_t sequence = 0;
  int64_t time_ns = 0;
  uint64_t lost_count = 0;
  Certainty certainty = Certainty::kExact;
  uint64_t repeat_count = 1;
  std::string reason;
  std::string text;
};

// Whether it says that frames are lost, or may be. A reset alone does not: every sender ends so.
inline bool IsLoss(const Event& event) {
  return event.kind == EventKind::kDropped || event.kind == EventKind::kCounterGap ||
         (event.kind == EventKind::kDaemonRestarted && event.certainty != Certainty::kExact);
}

// Whether a frame may be waited for. A restart with a reason is one that has stopped the frames.
inline bool IsRoutine(const Event& event) {
  return event.kind == EventKind::kConnected ||
         (event.kind == EventKind::kSenderRestarted && event.reason.empty());
}

// How far a named reader has come, so that a later attachment gives it nothing twice.
struct Progress {
  // After each batch.
  void Note(std::span<const Event> events, uint64_t end_sequence) {
    if (end_sequence > next_sequence) *this = {end_sequence};
    for (const Event& event : events) {
      if (event.sequence < next_sequence) continue;
      told_time_ns = std::max(told_time_ns, event.time_ns);
      told_lost_count += event.lost_count;
    }
  }

  uint64_t next_sequence = 0;
  // Of the events before that frame that it has had: the latest time, and the sum.
  int64_t told_time_ns = 0;
  uint64_t told_lost_count = 0;
};

// Appends it, but makes one of like events before the same frame.
template <typename Events>
void MergeEvent(Event event, Events& events) {
  for (auto like = events.rbegin(); like != events.rend() && like->sequence == event.sequence;
       ++like) {
    if (like->kind != event.kind || like->reason != event.reason) continue;
    event.lost_count += like->lost_count;
    event.repeat_count += like->repeat_count;
    event.certainty = std::max(event.certainty, like->certainty);
    events.erase(std::next(like).base());
    break;
  }
  events.push_back(std::move(event));
}

// Keeps a reader's events, and the frames that it has missed, for the frame that follows them.
class LostBefore {
 public:
  bool empty() const { return missed_ == 0 && waiting_.empty(); }
  void Add(std::span<const Event> events, uint64_t missed) {
    for (const Event& event : events) MergeEvent(event, waiting_);
    missed_ += missed;
  }

  // Returns the frame's `lost_before`, and moves its events to any `events`.
  uint64_t Take(uint64_t sequence, std::vector<Event>* events = nullptr) {
    uint64_t lost = std::exchange(missed_, 0);
    for (; !waiting_.empty() && waiting_.front().sequence <= sequence; waiting_.pop_front()) {
      lost += waiting_.front().lost_count;
      if (events != nullptr) events->push_back(std::move(waiting_.front()));
    }
    return lost;
  }

 private:
  std::deque<Event> waiting_;
  uint64_t missed_ = 0;
};

}  // namespace rdmad
