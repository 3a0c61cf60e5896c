#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/cli/output/json.h"
#include "recording/sink.h"
#include "ring/event.h"

namespace rdmad::cli {

// Sums up what keeps a recording from being whole. All is counted, and the first events are kept.
class LossTally {
 public:
  static constexpr size_t kMostKept = 1000;

  void Add(const Event& event);
  // Frames that the endpoint received, and the recorder did not.
  void AddMissing(uint64_t frames) { missing_ += frames; }
  void AddDamaged(uint64_t frames) { damaged_ += frames; }
  // One that a sink with arrays of so many bytes has taken.
  void AddWritten(const recording::Entry& entry, uint64_t array_bytes) {
    damaged_ += entry.record.is_damaged();
    short_ += !entry.record.is_damaged() && entry.IsShorterThan(array_bytes);
  }

  uint64_t missing_count() const { return missing_; }
  uint64_t damaged_count() const { return damaged_ + short_; }
  // With the missing ones.
  uint64_t lost_count() const { return lost_ + missing_; }
  const std::vector<Event>& events() const { return events_; }
  uint64_t event_count() const { return event_count_; }

  // A line for each cause, with its count.
  std::vector<std::string> Causes() const;
  // Those in one, as Incomplete, unless there are none.
  absl::Status Verdict() const;
  // Sets lostCount, eventCount and events.
  void AddTo(Json& summary) const;

 private:
  uint64_t lost_ = 0;
  uint64_t missing_ = 0;
  uint64_t damaged_ = 0;
  uint64_t short_ = 0;
  std::vector<Event> events_;
  uint64_t event_count_ = 0;
  // One for each kind and reason.
  std::vector<Event> causes_;
};

Json ToJson(const Event& event);

}  // namespace rdmad::cli
