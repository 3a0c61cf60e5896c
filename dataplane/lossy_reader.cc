#include "dataplane/lossy_reader.h"

#include <algorithm>

#include "absl/base/dynamic_annotations.h"

namespace rdmad {

LossyReader::Batch LossyReader::Read() {
  const std::lock_guard lock(log_->readers_mutex_);
  Batch batch;
  const auto skip_to = [&](uint64_t sequence) {
    batch.missed += sequence - next_;
    next_ = sequence;
  };
  skip_to(std::max(next_, log_->oldest()));
  const uint64_t begin = next_;
  const bool overtaken = !Fill(batch);
  if (next_ > begin) {
    log_->MarkSeen(begin, next_);
  } else if (overtaken) {
    // Starting again from the very oldest frame would lose the same race again.
    const uint64_t oldest = log_->oldest();
    skip_to(oldest + (log_->end() - oldest) / 2);
  }
  return batch;
}

bool LossyReader::Fill(Batch& batch) {
  const uint64_t end = std::min(log_->end(), next_ + options_.max_batch_frames);
  for (size_t bytes = 0; next_ < end; ++next_) {
    const std::optional<Frame> frame = CopyDescriptor(next_);
    if (!frame) return false;
    if (!options_.channels[frame->channel()]) continue;
    Copy copy{.sequence = next_, .frame = *frame};
    if (options_.copy_payloads) {
      bytes += frame->length;
      if (bytes > options_.max_batch_bytes && !batch.frames.empty()) break;
      std::optional<std::string> payload = CopyPayload(next_, *frame);
      if (!payload) return false;
      copy.payload = *std::move(payload);
    }
    batch.frames.push_back(std::move(copy));
  }
  return true;
}

bool LossyReader::PrepareToWait(uint64_t frames) {
  const uint64_t wanted = next_ + frames;
  for (uint64_t least = log_->wake_at_.load(); wanted < least;) {
    if (log_->wake_at_.compare_exchange_weak(least, wanted)) break;
  }
  return log_->end_.load() < wanted;
}

// These copies race with the worker, or with a device, on purpose. StillValid throws away the ones
// that lost, so the race detector is told to look away.
std::optional<Frame> LossyReader::CopyDescriptor(uint64_t sequence) const {
  ABSL_ANNOTATE_IGNORE_READS_BEGIN();
  const Frame frame = log_->entry(sequence);
  ABSL_ANNOTATE_IGNORE_READS_END();
  if (!StillValid(sequence)) return std::nullopt;
  return frame;
}

std::optional<std::string> LossyReader::CopyPayload(uint64_t sequence, const Frame& frame) const {
  ABSL_ANNOTATE_IGNORE_READS_BEGIN();
  std::string payload(reinterpret_cast<const char*>(log_->slots().data() + frame.offset),
                      frame.length);
  ABSL_ANNOTATE_IGNORE_READS_END();
  if (!StillValid(sequence)) return std::nullopt;
  return payload;
}

bool LossyReader::StillValid(uint64_t sequence) const {
  std::atomic_thread_fence(std::memory_order_acquire);
  return log_->oldest() <= sequence;
}

}  // namespace rdmad
