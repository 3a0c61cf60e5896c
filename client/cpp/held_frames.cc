#include "client/cpp/held_frames.h"

namespace rdmad {
namespace {

// A reader that takes this long over a batch tells of its progress on the way, so that little is
// sent again if it crashes.
constexpr std::chrono::milliseconds kLongestSilence{10};

// Good to a few milliseconds, and cheap enough to read for each frame.
Clock::time_point CoarseNow() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return Clock::time_point(std::chrono::seconds(now.tv_sec) +
                           std::chrono::nanoseconds(now.tv_nsec));
}

}  // namespace

uint64_t HeldFrames::Hold(std::span<const ring::Row> rows) {
  const std::lock_guard lock(mutex_);
  const uint64_t ticket = first_ticket_ + entries_.size();
  for (const ring::Row& row : rows) {
    entries_.push_back({.sequence = row.sequence, .ends_batch = &row == &rows.back()});
  }
  tell_by_ = CoarseNow() + kLongestSilence;
  return ticket;
}

void HeldFrames::Release(uint64_t ticket) { Release({&ticket, 1}, std::unique_lock(mutex_)); }

void HeldFrames::ReleaseAtNextRead(uint64_t ticket) {
  std::unique_lock lock(mutex_);
  if (waiting_) return Release({&ticket, 1}, std::move(lock));
  passed_over_.push_back(ticket);
  has_passed_over_ = true;
}

void HeldFrames::ReleasePassedOver() {
  if (!has_passed_over_) return;
  std::unique_lock lock(mutex_);
  has_passed_over_ = false;
  Release(std::exchange(passed_over_, {}), std::move(lock));
}

void HeldFrames::Release(std::span<const uint64_t> tickets, std::unique_lock<std::mutex> lock) {
  for (const uint64_t ticket : tickets) entries_[ticket - first_ticket_].released = true;
  bool due = waiting_;
  for (; !entries_.empty() && entries_.front().released; entries_.pop_front()) {
    released_before_ = (is_member_ ? first_ticket_ : entries_.front().sequence) + 1;
    // What a member has not told of would be dealt again, and counts against its hold timeout.
    due |= is_member_ || entries_.front().ends_batch;
    ++first_ticket_;
  }
  if (due || CoarseNow() >= tell_by_) Flush(std::move(lock));
}

bool HeldFrames::empty() {
  const std::lock_guard lock(mutex_);
  return entries_.empty();
}

void HeldFrames::Abandon(FrameHandle frame) {
  const std::lock_guard lock(mutex_);
  abandoned_.push_back(std::move(frame));
  has_abandoned_ = true;
}

std::vector<FrameHandle> HeldFrames::TakeAbandoned() {
  const std::lock_guard lock(mutex_);
  has_abandoned_ = false;
  return std::exchange(abandoned_, {});
}

void HeldFrames::SetWaiting(bool waiting) {
  std::unique_lock lock(mutex_);
  waiting_ = waiting;
  if (waiting) Release(std::exchange(passed_over_, {}), std::move(lock));
}

absl::Status HeldFrames::Close() {
  std::unique_lock lock(mutex_);
  // Said again, in case another thread is between noting a release and sending it.
  told_before_ = 0;
  const bool has_failed = is_member_ && !abandoned_.empty();
  Flush(std::move(lock));
  if (has_failed) source_->NoteFailure();
  return source_->Close();
}

void HeldFrames::Flush(std::unique_lock<std::mutex> lock) {
  if (told_before_ == released_before_) return;
  const uint64_t before = told_before_ = released_before_;
  tell_by_ = CoarseNow() + kLongestSilence;
  lock.unlock();
  source_->Release(before, 0);
}

}  // namespace rdmad
