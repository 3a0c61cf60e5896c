#include "dataplane/framing/datagram_framer.h"

#include <algorithm>

namespace rdmad {
namespace {

uint64_t RouteKey(const UdpAddress& ipv4) { return uint64_t{ipv4.host.ipv4()} << 16 | ipv4.port; }

}  // namespace

DatagramFramer::DatagramFramer(FrameLog& log, uint64_t slot_bytes, const FrameFormat& format,
                               std::span<const Destination> destinations, bool has_headers)
    : log_(log),
      slot_bytes_(slot_bytes),
      counter_(format.payload_counter),
      has_headers_(has_headers),
      channels_(destinations.size()) {
  for (size_t i = 0; i < destinations.size(); ++i) {
    if (counter_) channels_[i].gaps.emplace(format.counter_modulus);
    routes_.push_back(
        {RouteKey(destinations[i].address), destinations[i].source, static_cast<uint16_t>(i)});
  }
  std::ranges::sort(routes_, {}, &Route::key);
}

std::optional<uint32_t> DatagramFramer::Enter(uint64_t sequence, const Completion& completion,
                                              uint64_t slot_offset, int64_t time_ns) {
  // The entry's last frame was retired before this receive was posted, so a drop may spoil it.
  Frame& frame = log_.entry(sequence) = {
      .offset = slot_offset,
      .receive_time_ns = completion.time_ns != 0 ? completion.time_ns : time_ns,
      .length = completion.length,
      .channel = completion.destination};
  if (!has_headers_) {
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

bool DatagramFramer::DropBroken(uint64_t sequence, Drop drop, Counter& counter) {
  counter.Add();
  // The sender's counter will say how many, and a datagram is any number of fragments.
  const bool is_counted = !counter_ && drop != Drop::kFragment;
  log_.announcer().Dropped(sequence, drop, is_counted ? 1 : 0,
                           is_counted ? Certainty::kExact : Certainty::kUncounted);
  return false;
}

bool DatagramFramer::Unwrap(uint64_t sequence, bool checksums_hold, Frame& frame) {
  using Verdict = udp::Datagram::Verdict;
  if (frame.length > log_.layout().slot_bytes - kEthernetLeadBytes) [[unlikely]] {
    return DropBroken(sequence, Drop::kMalformed, malformed_);
  }
  frame.offset += kEthernetLeadBytes;
  const udp::Datagram datagram = udp::ParseEthernet(log_.PayloadOf(frame));
  if (datagram.verdict != Verdict::kWhole) {
    return datagram.verdict == Verdict::kFragment
               ? DropBroken(sequence, Drop::kFragment, fragment_)
               : DropBroken(sequence, Drop::kMalformed, malformed_);
  }
  // A device that does not vouch for them may just not have looked.
  if (!checksums_hold && !udp::ChecksumsHold(datagram)) {
    return DropBroken(sequence, Drop::kBadChecksum, bad_checksum_);
  }
  const Route* const route = FindRoute(datagram);
  if (route == nullptr) {
    wrong_destination_.Add();
    return false;
  }
  frame.offset = datagram.payload().data() - log_.slots().data();
  frame.length = datagram.payload().size();
  frame.channel = route->channel;
  log_.source(sequence) = datagram.source.AsSource();
  return true;
}

const DatagramFramer::Route* DatagramFramer::FindRoute(const udp::Datagram& datagram) const {
  if (!datagram.destination.host.IsIpv4()) return nullptr;
  const uint64_t key = RouteKey(datagram.destination);
  for (auto route = std::ranges::lower_bound(routes_, key, {}, &Route::key);
       route != routes_.end() && route->key == key; ++route) {
    if (!route->source || route->source == datagram.source.host) return &*route;
  }
  return nullptr;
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
  if (has_headers_) {
    counts.drops.insert({{Drop::kMalformed, malformed_.value()},
                         {Drop::kFragment, fragment_.value()},
                         {Drop::kBadChecksum, bad_checksum_.value()},
                         {Drop::kWrongDestination, wrong_destination_.value()}});
  }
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
