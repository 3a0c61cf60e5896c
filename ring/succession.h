#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "ring/reader.h"

namespace rdmad::ring {

// What a named reader tells the next daemon: see SubscribeRequest.Resume.
struct ResumePoint {
  uint64_t released_before = 0;
  Progress progress;
};

inline constexpr char kHungInEarlierSeat[] =
    "this member has not released its frames from before rdmad's restart in time, so others get "
    "them; if the work takes that long, raise hold_timeout";

// A reader's attachments, one for each daemon that it has lived through. An earlier one stays for
// as long as frames in its memory are held, and no longer, since that memory may be needed.
template <typename Source>
class Succession {
 public:
  // Unless it `resumes`, there is only ever the first, and no lock is taken.
  Succession(std::unique_ptr<Source> first, const Progress& start, bool resumes, bool is_member)
      : resumes_(resumes),
        is_member_(is_member),
        current_(std::move(first)),
        point_{.progress = is_member ? Progress() : start} {}

  // The first group is for the reading thread.

  // Null between two daemons.
  Source* current() const { return current_.get(); }

  void Note(const Batch& batch) {
    if (!resumes_) return;
    const std::lock_guard lock(mutex_);
    if (is_member_) {
      point_.progress.next_sequence = given_before_ += batch.rows.size();
      return;
    }
    point_.progress.Note(batch.events, batch.end_sequence);
    if (!batch.rows.empty()) given_before_ = batch.rows.back().sequence + 1;
  }

  void Retire() {
    const std::lock_guard lock(mutex_);
    if (point_.released_before < given_before_)
      retired_.push_back({first_, given_before_, current_});
    if (is_member_) first_ = given_before_;
    has_hung_ |= current_->has_hung();
    current_.reset();
  }

  // No stream tells of that.
  bool HasHungInEarlierSeat() {
    if (!is_member_ || !resumes_) return false;
    const std::lock_guard lock(mutex_);
    for (const Retired& old : retired_) has_hung_ |= old.source->has_hung();
    return has_hung_;
  }

  ResumePoint point() {
    const std::lock_guard lock(mutex_);
    // Nobody releases the frames that were filtered after the last one that was given.
    return point_.released_before < given_before_
               ? point_
               : ResumePoint{point_.progress.next_sequence, point_.progress};
  }

  // Returns the last release, which it may not have heard of.
  uint64_t Resume(std::unique_ptr<Source> next) {
    const std::lock_guard lock(mutex_);
    current_ = std::move(next);
    return point_.released_before;
  }

  // These two are for any thread. The first gives any current source to `tell`.
  template <typename Tell>
  void With(Tell tell) {
    Release(0, [&](Source& source, uint64_t /*before*/) { tell(source); });
  }

  // Gives `tell` the sources that it concerns, each with the release in its own terms. A member
  // counts its frames from 0 with each daemon, and an earlier seat holds until it is released.
  template <typename Tell>
  void Release(uint64_t before, Tell tell) {
    if (!resumes_) return tell(*current_, before);
    std::unique_lock lock(mutex_);
    if (before > 0 && before <= point_.progress.next_sequence) {
      point_.released_before = std::max(point_.released_before, before);
      for (const Retired& old : retired_) {
        has_hung_ |= old.source->has_hung();
        if (is_member_ && before > old.first)
          tell(*old.source, std::min(before, old.end) - old.first);
      }
      std::erase_if(retired_, [&](const Retired& old) { return old.end <= before; });
    }
    const std::shared_ptr<Source> source = current_;
    before -= std::min(before, first_);
    lock.unlock();
    if (source != nullptr) tell(*source, before);
  }

 private:
  // With the frames that it has given.
  struct Retired {
    uint64_t first = 0;
    uint64_t end = 0;
    std::shared_ptr<Source> source;
  };

  const bool resumes_;
  const bool is_member_;
  std::mutex mutex_;
  std::shared_ptr<Source> current_;
  // How many frames a member had got before the current source's.
  uint64_t first_ = 0;
  std::vector<Retired> retired_;
  ResumePoint point_;
  uint64_t given_before_ = 0;
  bool has_hung_ = false;
};

}  // namespace rdmad::ring
