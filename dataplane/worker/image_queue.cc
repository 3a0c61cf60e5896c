#include "dataplane/worker/image_queue.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/copy.h"
#include "base/status.h"
#include "dataplane/worker/worker.h"

namespace rdmad {

ImageQueue::ImageQueue(FrameLog& log, const images::Plan& plan, uint32_t window,
                       TransportType transport, const Buffers& buffers,
                       std::span<const Destination> destinations, FrameCallbacks callbacks)
    : Receiver(log, std::move(callbacks)),
      plan_(plan),
      buffers_(buffers),
      buffer_stride_(SlotLayout{.slot_bytes = buffers.bytes}.stride()),
      can_wait_(transport == TransportType::kReliable),
      order_(log),
      assembler_(
          plan,
          {.window = window,
           .timeout_ticks = static_cast<uint32_t>(
               (plan.format.timeout - std::chrono::nanoseconds(1)) / Worker::kTickInterval + 1),
           .can_wait = can_wait_},
          *this) {
  if (!destinations.empty()) unwrapper_.emplace(destinations);
  Restart();
  waiting_.Reserve(unposted_.size());
}

void ImageQueue::AddCounts(size_t destination_count, EndpointStats& stats) const {
  const images::Tally& tally = assembler_.tally();
  tally.AddTo(plan_, stats);
  for (size_t i = 0; i < destination_count; ++i)
    stats.destination_frames.push_back(tally.by_channel[i].value());
  if (unwrapper_) stats.engine.drops.merge(unwrapper_->drops());
}

void ImageQueue::Restart() {
  Receiver::Restart();
  unposted_.resize(buffers_.memory.empty() ? 0 : buffers_.memory.size() / buffer_stride_);
  std::iota(unposted_.begin(), unposted_.end(), 0);
  outstanding_ = 0;
  is_short_ = false;
}

std::span<const Completion> ImageQueue::Complete(std::span<const Completion> completions,
                                                 int64_t time_ns) {
  AnnouncePeer();
  for (; !completions.empty() && IsReceived(completions.front());
       completions = completions.subspan(1)) {
    Completion completion = completions.front();
    if (completion.time_ns == 0) completion.time_ns = time_ns;
    --outstanding_;
    if (!waiting_.empty() || !Assemble(completion)) waiting_.Push(completion);
  }
  return completions;
}

bool ImageQueue::Assemble(const Completion& completion) {
  const uint32_t index = WorkTag::IndexOf(completion.id);
  const std::span<const std::byte> buffer = BufferAt(index);
  images::Packet packet{.time_ns = completion.time_ns,
                        .immediate = completion.immediate,
                        .is_verified = completion.integrity == Integrity::kVerified};
  Unwrapper::Unwrapped datagram;
  if (unwrapper_) {
    datagram = unwrapper_->Unwrap(buffer, completion.length, completion.checksums_hold);
    packet.bytes = datagram.payload;
    packet.source = &datagram.source;
    packet.channel = datagram.channel;
  } else if (!completion.is_write && completion.length <= buffer.size()) {
    packet.bytes = buffer.first(completion.length);
  }
  if (!datagram.drop) {
    if (!assembler_.Take(packet)) return false;
  } else if (datagram.drop != Drop::kWrongDestination) {
    TellDropped(*datagram.drop, 0);
  }
  unposted_.push_back(index);
  return true;
}

void ImageQueue::AssembleWaiting() {
  while (!waiting_.empty() && Assemble(waiting_.front())) waiting_.Pop();
}

// The masks and the frame numbers count what is lost. This tells why.
void ImageQueue::NoteLoss(const Loss& loss) {
  if (loss.certain > 0) {
    TellDropped(loss.cause, 0);
  } else if (loss.guessed > 0 && loss.is_final) {
    TellDropped(Drop::kMissingPacket, 0);
  }
}

// What an RC sender is told has arrived must find a slot, even if a stop comes next.
uint64_t ImageQueue::ClaimReceives() {
  const uint64_t buffers = buffers_.memory.size() / buffer_stride_;
  const uint64_t first = next_sequence() + open_slots_;
  const uint64_t wanted =
      std::min<uint64_t>((buffers - 1) / plan_.expected_count + 1, log().layout().slot_count / 4);
  const uint64_t claimed = std::max(log().Claim(first + wanted), first) - first;
  is_short_ = claimed < wanted || !waiting_.empty();
  log().set_unfinished(claimed == 0 ? open_slots_ : 0);
  return claimed * plan_.expected_count;
}

absl::Status ImageQueue::Refill(QueuePair& queue_pair, WorkTag tag) {
  if (!waiting_.empty()) {
    AssembleWaiting();
    Receiver::Publish();
  }
  const uint64_t all = outstanding_ + unposted_.size();
  const uint64_t wanted = can_wait_ ? std::min(ClaimReceives(), all) : all;
  std::array<ReceiveRequest, kBatchSize> requests;
  while (outstanding_ < wanted) {
    const auto batch = std::span(requests).first(std::min(wanted - outstanding_, kBatchSize));
    for (ReceiveRequest& request : batch) {
      const uint32_t index = unposted_.back();
      unposted_.pop_back();
      request = {tag.ReceiveId(index), BufferAt(index).data(), buffers_.bytes, buffers_.lkey};
    }
    outstanding_ += batch.size();
    RDMAD_RETURN_IF_ERROR(queue_pair.PostReceives(batch));
  }
  return absl::OkStatus();
}

void ImageQueue::Tick() {
  // A sender that is told to wait is not silent.
  if (waiting_.empty() && (outstanding_ > 0 || !is_short_)) assembler_.Tick();
}

void ImageQueue::Finish() {
  assembler_.set_can_wait(false);
  AssembleWaiting();
  assembler_.set_can_wait(can_wait_);
  assembler_.Finish();
}

std::byte* ImageQueue::TakeSlot() {
  FrameLog& log = this->log();
  // A slot can be had only from a frame that readers have had the chance to hold.
  Receiver::Publish();
  const uint64_t place = next_sequence() + open_slots_;
  const bool is_free = log.Claim(place + 1) > place;
  log.set_unfinished(is_free ? 0 : open_slots_);
  if (!is_free) return nullptr;
  ++open_slots_;
  return &log.slots()[order_.SlotAt(place % log.layout().slot_count) * log.layout().stride()];
}

void ImageQueue::MoveSlot(const std::byte* slot, uint64_t sequence) {
  const SlotLayout& layout = log().layout();
  order_.Move((slot - log().slots().data()) / layout.stride(), sequence % layout.slot_count);
}

void ImageQueue::GiveBack(std::byte* slot) {
  MoveSlot(slot, next_sequence() + --open_slots_);
  log().set_unfinished(0);
}

uint64_t ImageQueue::Publish(const images::Canvas& image, Integrity integrity) {
  FrameLog& log = this->log();
  const uint64_t sequence = next_sequence();
  MoveSlot(image.state.slot, sequence);
  --open_slots_;
  log.set_unfinished(0);
  log.entry(sequence) = {.offset = static_cast<uint64_t>(image.state.slot - log.slots().data()),
                         .receive_time_ns = image.state.time_ns,
                         .length = plan_.image_bytes,
                         .integrity = integrity};
  if (log.layout().for_datagrams) log.source(sequence) = image.state.source;
  CopyAll(image.record, log.view().image_record(sequence));
  AddFrames(1, plan_.image_bytes, UnixNanos());
  return sequence;
}

const std::byte* ImageQueue::BytesOf(uint64_t sequence) {
  return sequence >= log().oldest() ? log().PayloadOf(log().entry(sequence)).data() : nullptr;
}

void ImageQueue::TellDropped(Drop why, uint64_t images) {
  AnnouncePeer();
  log().announcer().Dropped(next_sequence(), why, images,
                            images > 0 ? Certainty::kExact : Certainty::kUncounted);
}

void ImageQueue::TellMissing(uint64_t images) {
  log().announcer().Stepped(next_sequence(), {.untold = images});
}

void ImageQueue::TellRestart() { log().announcer().Stepped(next_sequence(), {.is_restart = true}); }

}  // namespace rdmad
