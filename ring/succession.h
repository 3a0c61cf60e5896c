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

// A reader's attachments, one for each daemon that it has lived through. An earlier one stays for
// as long as frames in its memory are held, and no longer, since that memory may be needed.
template <typename Source>
class Succession {
 public:
  // Unless it `resumes`, there is only ever the first, and no lock is taken.
  Succession(std::unique_ptr<Source> first, const Progress& start, bool resumes)
      : resumes_(resumes), current_(std::move(first)), point_{.progress = start} {}

  // The first group is for the reading thread.

  // Null between two daemons.
  Source* current() const { return current_.get(); }

  void Note(const Batch& batch) {
    if (!resumes_) return;
    const std::lock_guard lock(mutex_);
    point_.progress.Note(batch.events, batch.end_sequence);
    if (!batch.rows.empty()) given_before_ = batch.rows.back().sequence + 1;
  }

  void Retire() {
    const std::lock_guard lock(mutex_);
    if (point_.released_before < given_before_) retired_.emplace_back(given_before_, current_);
    current_.reset();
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

  // For any thread. Notes the release, if it is not 0, and gives any current source to `tell`.
  template <typename Tell>
  void With(uint64_t released_before, Tell tell) {
    if (!resumes_) return tell(*current_);
    std::unique_lock lock(mutex_);
    if (released_before <= point_.progress.next_sequence) {
      point_.released_before = std::max(point_.released_before, released_before);
      std::erase_if(retired_, [&](const auto& old) { return old.first <= released_before; });
    }
    const std::shared_ptr<Source> source = current_;
    lock.unlock();
    if (source != nullptr) tell(*source);
  }

 private:
  const bool resumes_;
  std::mutex mutex_;
  std::shared_ptr<Source> current_;
  // Each with the end of the frames that it has given.
  std::vector<std::pair<uint64_t, std::shared_ptr<Source>>> retired_;
  ResumePoint point_;
  uint64_t given_before_ = 0;
};

}  // namespace rdmad::ring
