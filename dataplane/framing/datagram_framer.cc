#include "dataplane/framing/datagram_framer.h"

#include <algorithm>

namespace rdmad {

DatagramFramer::DatagramFramer(FrameLog& log, uint64_t slot_bytes, const FrameFormat& format,
                               std::span<const Destination> destinations, bool has_headers)
    : log_(log),
      slot_bytes_(slot_bytes),
      counter_(format.payload_counter),
      channels_(destinations.size()) {
  if (has_headers) unwrapper_.emplace(destinations);
  for (Channel& channel : channels_) {
    if (counter_) channel.gaps.emplace(format.counter_modulus);
  }
}

std::optional<uint32_t> DatagramFramer::Enter(uint64_t sequence, const Completion& completion,
                                              uint64_t slot_offset, int64_t time_ns) {
  // The entry's last frame was retired before this receive was posted, so a drop may spoil it.
  Frame& frame = log_.entry(sequence) = {
      .offset = slot_offset,
      .receive_time_ns = completion.time_ns != 0 ? completion.time_ns : time_ns,
      .length = completion.length,
      .channel = completion.destination};
  if (!unwrapper_) {
    log_.source(sequence) = completion.source->AsSource();
  } else if (!Unwrap(sequence, completion.checksums_hold, frame)) {
    return std::nullopt;
  }
  if (frame.length > slot_bytes_) [[unlikely]] {
    const uint64_t longest = longest_too_large_.value();
    longest_too_large_.Add(std::max<uint64_t>(longest, frame.length) - longest);
    too_large_.Add();
    NoteLoss(sequence, {.cause = Drop::kTooLarge, .certain = 1, .destination = frame.channel});
    return std::nullopt;
  }
  Channel& channel = channels_[frame.channel];
  channel.frames.Add();
  if (channel.gaps) NoteCounter(sequence, log_.PayloadOf(frame), channel);
  return frame.length;
}

void DatagramFramer::NoteLoss(uint64_t sequence, const Loss& loss) {
  log_.announcer().Dropped(sequence, loss.cause, loss.certain);
  Excuse(loss.certain, loss.destination);
}

void DatagramFramer::Excuse(uint64_t frames, std::optional<uint8_t> destination) {
  if (!counter_) return;
  if (destination || channels_.size() == 1) {
    channels_[destination.value_or(0)].gaps->Excuse(frames);
  } else {
    if (std::ranges::none_of(channels_, &Channel::may_be_excused)) excused_ = 0;
    excused_ += frames;
    for (Channel& channel : channels_) channel.may_be_excused = true;
  }
}

void DatagramFramer::Recall(const std::map<uint32_t, uint64_t>& values) {
  if (!counter_ || values.empty()) return;
  for (const auto& [destination, value] : values) {
    if (destination < channels_.size()) channels_[destination].gaps->Recall(value);
  }
  Excuse(log_.announcer().writer().LostJustBefore(log_.end()), std::nullopt);
}

bool DatagramFramer::Unwrap(uint64_t sequence, bool checksums_hold, Frame& frame) {
  const Unwrapper::Unwrapped datagram = unwrapper_->Unwrap(
      log_.slots().subspan(frame.offset, log_.layout().slot_bytes), frame.length, checksums_hold);
  if (datagram.drop == Drop::kWrongDestination) return false;
  if (datagram.drop) {
    // The sender's counter will say how many, and a datagram is any number of fragments.
    const bool is_counted = !counter_ && datagram.drop != Drop::kFragment;
    log_.announcer().Dropped(sequence, *datagram.drop, is_counted ? 1 : 0,
                             is_counted ? Certainty::kExact : Certainty::kUncounted);
    return false;
  }
  frame.offset = datagram.payload.data() - log_.slots().data();
  frame.length = datagram.payload.size();
  frame.channel = datagram.channel;
  log_.source(sequence) = datagram.source.AsSource();
  return true;
}

void DatagramFramer::NoteCounter(uint64_t sequence, std::span<const std::byte> payload,
                                 Channel& channel) {
  if (!counter_->FitsIn(payload)) return;
  GapCounter::Step step = channel.gaps->Note(counter_->ValueIn(payload));
  const uint64_t excused =
      std::exchange(channel.may_be_excused, false) ? std::min(step.untold, excused_) : 0;
  excused_ -= excused;
  step.untold -= excused;
  log_.announcer().Stepped(sequence, step);
}

void DatagramFramer::Restart() {
  for (Channel& channel : channels_) {
    if (channel.gaps) channel.gaps->Break();
  }
}

DatagramFramer::Counts DatagramFramer::counts() const {
  Counts counts{.drops = {{Drop::kTooLarge, too_large_.value()}},
                .longest_too_large = longest_too_large_.value()};
  if (unwrapper_) counts.drops.merge(unwrapper_->drops());
  if (counter_) counts.counter.emplace();
  for (const Channel& channel : channels_) {
    counts.frames.push_back(channel.frames.value());
    if (!channel.gaps) continue;
    const GapStats more = channel.gaps->counts();
    counts.counter->gaps += more.gaps;
    counts.counter->missing += more.missing;
    counts.counter->backward_steps += more.backward_steps;
  }
  return counts;
}

}  // namespace rdmad
