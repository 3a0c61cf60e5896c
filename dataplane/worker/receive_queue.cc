#include "dataplane/worker/receive_queue.h"

#include <algorithm>
#include <array>

#include "base/status.h"

namespace rdmad {

ReceiveQueue::ReceiveQueue(FrameLog& log, Framer& framer, uint32_t lkey, uint32_t depth,
                           FrameCallbacks callbacks)
    : Receiver(log, std::move(callbacks)),
      framer_(framer),
      layout_(log.layout()),
      stride_(layout_.stride()),
      lkey_(lkey),
      depth_(depth),
      posted_(next_sequence()),
      next_place_(posted_ % layout_.slot_count) {}

void ReceiveQueue::TakeDatagrams(DatagramFramer& datagrams) {
  datagrams_ = &datagrams;
  order_.emplace(log());
}

void ReceiveQueue::Restart() {
  posted_ = next_sequence();
  next_place_ = posted_ % layout_.slot_count;
  failed_ = 0;
  is_short_ = false;
  Receiver::Restart();
  framer_.Restart();
  if (datagrams_ != nullptr) datagrams_->Restart();
}

std::span<const Completion> ReceiveQueue::CompleteByMarks(std::span<const Completion> completions,
                                                          int64_t time_ns) {
  for (; !completions.empty() && IsReceived(completions.front());
       completions = completions.subspan(1)) {
    Completion completion = completions.front();
    marks_->Read(next_sequence(), &log().slots()[WorkTag::IndexOf(completion.id) * stride_],
                 completion);
    CompleteAsTold({&completion, 1}, time_ns);
  }
  return completions;
}

std::span<const Completion> ReceiveQueue::CompleteAsTold(std::span<const Completion> completions,
                                                         int64_t time_ns) {
  AnnouncePeer();
  auto next = completions.begin();
  const auto is_frame = [&] { return next != completions.end() && IsReceived(*next); };
  if (datagrams_ != nullptr) {
    for (; is_frame(); ++next) CompleteDatagram(*next, time_ns);
    return {next, completions.end()};
  }
  // In locals, which no store to a descriptor can be thought to change.
  uint64_t sequence = next_sequence();
  uint64_t bytes = 0;
  Framer& framer = framer_;
  const auto offset_of = [stride = stride_](const Completion& completion) {
    return WorkTag::IndexOf(completion.id) * stride;
  };
  while (is_frame()) {
    const std::span<Frame> entries = log().entries_from(sequence);
    const auto end = next + std::min<ptrdiff_t>(completions.end() - next, std::ssize(entries));
    const size_t plain = framer.EnterPlain({next, end}, entries.data(), time_ns, bytes, offset_of);
    sequence += plain;
    next += plain;
    for (Frame* frame = entries.data() + plain; next != end && IsReceived(*next); ++next) {
      bytes += framer.Enter(sequence++, *frame++, *next, offset_of(*next), time_ns);
    }
  }
  AddFrames(sequence - next_sequence(), bytes, time_ns);
  return {next, completions.end()};
}

void ReceiveQueue::NoteLoss(const Loss& loss) {
  if (loss.certain == 0 && loss.guessed == 0) return;
  AnnouncePeer();
  if (datagrams_ != nullptr) return datagrams_->NoteLoss(next_sequence(), loss);
  framer_.NoteLoss(next_sequence(), loss);
}

void ReceiveQueue::ExpectPeer(const Gid& peer) {
  Receiver::ExpectPeer(peer);
  framer_.ExpectPeer(peer);
}

void ReceiveQueue::CompleteDatagram(const Completion& completion, int64_t time_ns) {
  const uint32_t slot = WorkTag::IndexOf(completion.id);
  if (const auto length = datagrams_->Enter(next_sequence(), completion, slot * stride_, time_ns)) {
    order_->Move(slot, next_sequence() % layout_.slot_count);
    AddFrames(1, *length, time_ns);
  } else {
    // It is the next to be posted.
    next_place_ = --posted_ % layout_.slot_count;
    order_->Move(slot, next_place_);
  }
}

template <typename SlotAt>
void ReceiveQueue::Describe(std::span<ReceiveRequest> requests, WorkTag tag, SlotAt slot_at) {
  std::byte* const slots = log().slots().data();
  const uint32_t slot_bytes = layout_.slot_bytes;
  const uint64_t first_id = tag.ReceiveId(0);
  const uint64_t stride = stride_;
  const uint32_t lkey = lkey_;
  uint64_t place = next_place_;
#pragma GCC unroll 4
  for (ReceiveRequest& request : requests) {
    const uint64_t slot = slot_at(place++);
    request = {first_id + slot, slots + slot * stride, slot_bytes, lkey};
  }
  next_place_ = place == layout_.slot_count ? 0 : place;
}

absl::Status ReceiveQueue::Refill(QueuePair& queue_pair, WorkTag tag) {
  is_short_ = false;
  if (outstanding() == depth_) return absl::OkStatus();
  PageGuard& pages = framer_.page_guard();
  const uint64_t wanted = pages.Limit(next_sequence() + depth_);
  const uint64_t target = log().Claim(wanted);
  is_short_ = std::max(target, posted_) < wanted;
  if (suspects_when_dry_) [[unlikely]] {
    const bool is_dry = std::max(target, posted_) == next_sequence();
    if (!std::exchange(is_dry_, is_dry) && is_dry) {
      log().announcer().Dropped(next_sequence(), Drop::kNoReceivePosted, 0, Certainty::kUncounted);
      Publish();
    }
  }
  pages.BeforePosting(std::max(target, posted_));

  std::array<ReceiveRequest, kBatchSize> requests;
  while (posted_ < target) {
    const auto batch = std::span(requests).first(
        std::min<uint64_t>({target - posted_, kBatchSize, layout_.slot_count - next_place_}));
    if (order_) {
      Describe(batch, tag, [this](uint32_t place) { return order_->SlotAt(place); });
    } else {
      Describe(batch, tag, std::identity());
    }
    for (size_t i = 0; marks_ && i < batch.size(); ++i) marks_->Mark(posted_ + i, batch[i].data);
    posted_ += batch.size();
    RDMAD_RETURN_IF_ERROR(queue_pair.PostReceives(batch));
  }
  return absl::OkStatus();
}

}  // namespace rdmad
