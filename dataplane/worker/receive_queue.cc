#include "dataplane/worker/receive_queue.h"

#include <algorithm>
#include <array>

#include "base/status.h"

namespace rdmad {
namespace {

bool IsFrame(const Completion& completion) {
  return completion.status == CompletionStatus::kSuccess && !WorkTag::IsSend(completion.id);
}

}  // namespace

ReceiveQueue::ReceiveQueue(FrameLog& log, Framer& framer, uint32_t lkey, uint32_t depth,
                           FrameCallbacks callbacks)
    : log_(log),
      framer_(framer),
      layout_(log.layout()),
      stride_(layout_.stride()),
      lkey_(lkey),
      depth_(depth),
      callbacks_(std::move(callbacks)),
      received_(log.end()),
      posted_(received_),
      next_place_(posted_ % layout_.slot_count) {}

void ReceiveQueue::TakeDatagrams(DatagramFramer& datagrams) {
  datagrams_ = &datagrams;
  order_.emplace(layout_.slot_count);
  // Frames that an earlier process has left.
  for (uint64_t sequence = log_.oldest(); sequence < received_; ++sequence) {
    order_->Move(log_.entry(sequence).offset / stride_, sequence % layout_.slot_count);
  }
}

void ReceiveQueue::Restart() {
  posted_ = received_;
  next_place_ = posted_ % layout_.slot_count;
  failed_ = 0;
  is_short_ = expects_peer_ = false;
  framer_.Restart();
  if (datagrams_ != nullptr) datagrams_->Restart();
}

std::span<const Completion> ReceiveQueue::CompleteByMarks(std::span<const Completion> completions,
                                                          int64_t time_ns) {
  for (; !completions.empty() && IsFrame(completions.front());
       completions = completions.subspan(1)) {
    Completion completion = completions.front();
    marks_->Read(received_, &log_.slots()[WorkTag::IndexOf(completion.id) * stride_], completion);
    CompleteAsTold({&completion, 1}, time_ns);
  }
  return completions;
}

std::span<const Completion> ReceiveQueue::CompleteAsTold(std::span<const Completion> completions,
                                                         int64_t time_ns) {
  batch_time_ns_ = time_ns;
  if (expects_peer_) [[unlikely]] {
    AnnouncePeer();
  }
  auto next = completions.begin();
  const auto is_frame = [&] { return next != completions.end() && IsFrame(*next); };
  if (datagrams_ != nullptr) {
    for (; is_frame(); ++next) CompleteDatagram(*next, time_ns);
    return {next, completions.end()};
  }
  // In locals, which no store to a descriptor can be thought to change.
  uint64_t sequence = received_;
  uint64_t bytes = 0;
  Framer& framer = framer_;
  const auto offset_of = [stride = stride_](const Completion& completion) {
    return WorkTag::IndexOf(completion.id) * stride;
  };
  while (is_frame()) {
    const std::span<Frame> entries = log_.entries_from(sequence);
    const auto end = next + std::min<ptrdiff_t>(completions.end() - next, std::ssize(entries));
    const size_t plain = framer.EnterPlain(
        {next, end}, entries.data(), time_ns, bytes,
        [](const Completion& it) { return IsFrame(it); }, offset_of);
    sequence += plain;
    next += plain;
    for (Frame* frame = entries.data() + plain; next != end && IsFrame(*next); ++next) {
      bytes += framer.Enter(sequence++, *frame++, *next, offset_of(*next), time_ns);
    }
  }
  unpublished_bytes_ += bytes;
  return completions.subspan(sequence - std::exchange(received_, sequence));
}

void ReceiveQueue::NoteLoss(const Loss& loss) {
  if (loss.certain == 0 && loss.guessed == 0) return;
  AnnouncePeer();
  if (datagrams_ != nullptr) return datagrams_->NoteLoss(received_, loss);
  framer_.NoteLoss(received_, loss);
}

void ReceiveQueue::ExpectPeer(const Gid& peer) {
  expects_peer_ = true;
  framer_.ExpectPeer(peer);
}

void ReceiveQueue::AnnouncePeer() {
  if (std::exchange(expects_peer_, false)) log_.announcer().Connected(received_);
}

void ReceiveQueue::CompleteDatagram(const Completion& completion, int64_t time_ns) {
  const uint32_t slot = WorkTag::IndexOf(completion.id);
  if (const auto length = datagrams_->Enter(received_, completion, slot * stride_, time_ns)) {
    unpublished_bytes_ += *length;
    order_->Move(slot, received_++ % layout_.slot_count);
  } else {
    // It is the next to be posted.
    next_place_ = --posted_ % layout_.slot_count;
    order_->Move(slot, next_place_);
  }
}

void ReceiveQueue::Publish(bool all_events) {
  const uint64_t first = log_.end();
  bool wakes = false;
  if (first != received_) {
    byte_count_.Add(std::exchange(unpublished_bytes_, 0));
    last_frame_ns_.store(batch_time_ns_, std::memory_order_relaxed);
    wakes = log_.PublishBefore(received_);
  }
  wakes |= log_.PublishEvents(all_events);
  if (wakes && callbacks_.wake_readers) callbacks_.wake_readers();
  if (!callbacks_.on_frame) return;
  for (uint64_t sequence = first; sequence < received_; ++sequence) {
    const Frame& frame = log_.entry(sequence);
    callbacks_.on_frame(sequence, frame, log_.PayloadOf(frame));
  }
}

template <typename SlotAt>
void ReceiveQueue::Describe(std::span<ReceiveRequest> requests, WorkTag tag, SlotAt slot_at) {
  std::byte* const slots = log_.slots().data();
  const SlotLayout layout = layout_;
  const uint64_t stride = stride_;
  const uint32_t lkey = lkey_;
  uint32_t place = next_place_;
#pragma GCC unroll 4
  for (ReceiveRequest& request : requests) {
    const uint32_t slot = slot_at(place);
    request = {tag.ReceiveId(slot), slots + slot * stride, layout.slot_bytes, lkey};
    if (++place == layout.slot_count) place = 0;
  }
  next_place_ = place;
}

absl::Status ReceiveQueue::Refill(QueuePair& queue_pair, WorkTag tag) {
  is_short_ = false;
  if (outstanding() == depth_) return absl::OkStatus();
  PageGuard& pages = framer_.page_guard();
  const uint64_t wanted = pages.Limit(received_ + depth_);
  const uint64_t target = log_.Claim(wanted);
  is_short_ = std::max(target, posted_) < wanted;
  if (suspects_when_dry_) [[unlikely]] {
    const bool is_dry = std::max(target, posted_) == received_;
    if (!std::exchange(is_dry_, is_dry) && is_dry) {
      log_.announcer().Dropped(received_, Drop::kNoReceivePosted, 0, Certainty::kUncounted);
      Publish();
    }
  }
  pages.BeforePosting(std::max(target, posted_));

  std::array<ReceiveRequest, kBatchSize> requests;
  while (posted_ < target) {
    const auto batch = std::span(requests).first(std::min<uint64_t>(target - posted_, kBatchSize));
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
