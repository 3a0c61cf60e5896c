#include "recording/spool.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/thread.h"

namespace rdmad::recording {

absl::StatusOr<std::unique_ptr<Spool>> Spool::Start() {
  std::unique_ptr<Spool> spool(new Spool());
  madvise(spool->memory_.get(), sizeof(Memory), MADV_HUGEPAGE);
  RDMAD_ASSIGN_OR_RETURN(spool->thread_, StartThread([self = spool.get()] { self->Loop(); }));
  return spool;
}

Spool::~Spool() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  work_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Spool::Write(const File& file, uint64_t offset, std::span<const std::byte> bytes) {
  if (const Piece& last = piece(queued_);
      is_filling_ && (last.file != &file || last.offset + last.bytes != offset)) {
    Flush();
  }
  while (!bytes.empty()) {
    Piece& open = piece(queued_);
    if (!std::exchange(is_filling_, true)) {
      std::unique_lock lock(mutex_);
      room_.wait(lock, [&] { return queued_ - written_ < kPieceCount; });
      open.file = &file;
      open.offset = offset;
      open.bytes = 0;
    }
    const size_t used = open.lead() + open.bytes;
    const size_t count = std::min(bytes.size(), kPieceBytes - used);
    std::memcpy(memory(queued_) + used, bytes.data(), count);
    open.bytes += count;
    offset += count;
    bytes = bytes.subspan(count);
    if (used + count == kPieceBytes) Flush();
  }
}

void Spool::Flush() {
  if (!std::exchange(is_filling_, false)) return;
  {
    const std::lock_guard lock(mutex_);
    ++queued_;
  }
  work_.notify_one();
}

void Spool::Then(Step step) {
  const std::lock_guard lock(mutex_);
  queued_ += std::exchange(is_filling_, false);
  steps_.emplace_back(queued_, std::move(step));
}

Spool::Outcome Spool::Await(size_t most_steps_left) {
  std::unique_lock lock(mutex_);
  while (steps_.size() > (failure_.ok() ? most_steps_left : 0)) {
    // Sooner done here than by waking the thread.
    has_work() ? Work(lock) : room_.wait(lock);
  }
  if (has_work()) work_.notify_one();
  return {std::exchange(failure_, absl::OkStatus()),
          steps_.size() + std::exchange(failed_steps_, 0)};
}

void Spool::Loop() {
  std::unique_lock lock(mutex_);
  while (true) {
    work_.wait(lock, [&] { return has_work() || is_stopping_; });
    if (is_stopping_) return;
    Work(lock);
  }
}

void Spool::Work(std::unique_lock<std::mutex>& lock) {
  const uint64_t begin = written_;
  const uint64_t end =
      std::min(steps_.empty() ? queued_ : steps_.front().first, begin + kMostPiecesPerCall);
  const Step step = begin == end ? std::move(steps_.front().second) : nullptr;
  absl::Status status = failure_;
  is_busy_ = true;
  lock.unlock();
  const uint64_t done = step ? end : WriteRun(begin, end, status);
  if (step && status.ok()) status = step();
  lock.lock();
  is_busy_ = false;
  written_ = done;
  failure_ = status;
  if (step) {
    steps_.pop_front();
    failed_steps_ += status.ok() ? 0 : 1;
  }
  room_.notify_one();
}

uint64_t Spool::WriteRun(uint64_t begin, uint64_t end, absl::Status& status) {
  std::array<iovec, kMostPiecesPerCall> run{};
  const Piece& first = piece(begin);
  size_t count = 0;
  for (uint64_t offset = first.offset; begin + count < end; ++count) {
    Piece& next = piece(begin + count);
    if (next.file != first.file || next.offset != offset || (count > 0 && next.lead() != 0)) break;
    run[count] = {memory(begin + count) + next.lead(), next.bytes};
    offset += next.bytes;
  }
  if (status.ok()) status = first.file->WriteAround(first.offset, std::span(run).first(count));
  return begin + count;
}

}  // namespace rdmad::recording
