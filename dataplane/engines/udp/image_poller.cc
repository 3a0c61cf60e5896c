#include "dataplane/engines/udp/image_poller.h"

#include <sys/epoll.h>

#include <algorithm>
#include <cstring>

#include "base/sockets.h"
#include "base/status.h"

namespace rdmad::udp {
namespace {

using Tap = ImagePoller::Tap;

// So that a batch is still in the cache when it is copied.
constexpr size_t kMostMergedCells = 4;
constexpr int64_t kLongestTurn = 256;
// For another worker to get on.
constexpr std::chrono::microseconds kPauseForRelay{20};

images::Packet PacketOf(const Cell& cell, const Tap& tap) {
  return {.bytes = {cell.bytes, cell.length},
          .source = &cell.source,
          .time_ns = cell.time_ns,
          .channel = tap.destination};
}

void Assemble(const Cell& cell, Tap& tap) {
  tap.segments = tap.member->intake->assembler->TakeRun(PacketOf(cell, tap), cell.segment_bytes);
  tap.credit -= tap.segments;
}

int64_t ShareOf(const Tap& tap) {
  return std::clamp<int64_t>(tap.member->intake->packets_in_a_turn, 1, kLongestTurn);
}

size_t EmptyRelay(Tap& tap) {
  Relay& relay = *tap.relay;
  const uint64_t first = relay.taken.load();
  uint64_t next = first;
  for (const uint64_t end = relay.filled.load(); next < end && tap.credit > 0; ++next) {
    Assemble(relay.cells[next % relay.cells.size()], tap);
  }
  relay.taken.store(next);
  tap.ready = !relay.empty();
  return next - first;
}

// Whether another worker has yet to pass on what has come.
bool IsLagging(const Tap& tap) {
  return tap.relay != nullptr && tap.relay->empty() &&
         (MemoryOf(tap.socket).waiting_bytes > 0 || tap.relay->is_filling || !tap.relay->empty());
}

}  // namespace

int ImagePoller::WatchedFd(const Tap& tap) {
  return tap.relay != nullptr && tap.member->intake != nullptr ? tap.relay->doorbell.fd()
                                                               : tap.socket;
}

absl::Status ImagePoller::Add(Member& member) {
  scheduled_.reserve(++member_count_);
  for (Tap& tap : member.taps) {
    tap.member = &member;
    epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.ptr = &tap}};
    if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, WatchedFd(tap), &event) == 0) continue;
    return SystemError(errno, "cannot watch a UDP socket", "raise fs.epoll.max_user_watches");
  }
  return absl::OkStatus();
}

void ImagePoller::Remove(Member& member) {
  for (Tap& tap : member.taps) {
    if (tap.member == nullptr) continue;
    epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, WatchedFd(tap), nullptr);
    tap.credit = INT64_MAX;
    if (member.intake != nullptr && tap.relay != nullptr) EmptyRelay(tap);
  }
  std::erase(scheduled_, &member);
  --member_count_;
}

void ImagePoller::MarkReady(Tap& tap) {
  tap.ready = true;
  if (!std::exchange(tap.member->scheduled, true)) scheduled_.push_back(tap.member);
}

CompletionSource::Polled ImagePoller::Poll() {
  if (nap_until_ && Clock::now() < *nap_until_) return {};
  nap_until_.reset();
  std::array<epoll_event, Frame::kChannelCount> events;
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
  for (int i = 0; i < count; ++i) MarkReady(*static_cast<Tap*>(events[i].data.ptr));

  size_t cells = 0;
  Clock::duration patience = Clock::duration::max();
  std::erase_if(scheduled_, [&](Member* member) {
    cells += Serve(*member);
    patience = std::min(patience, member->patience);
    member->scheduled = std::ranges::any_of(member->taps, &Tap::ready);
    return !member->scheduled;
  });
  if (scheduled_.empty() && cells > 0) nap_until_ = Clock::now() + patience;
  if (!scheduled_.empty() && cells == 0) nap_until_ = Clock::now() + kPauseForRelay;
  return {.active = cells > 0, .is_unhurried = true};
}

size_t ImagePoller::Serve(Member& member) {
  const ImageIntake* const intake = member.intake;
  // Going on with the others would close images whose packets have all arrived.
  if (intake != nullptr && intake->assembler->is_crowded() &&
      std::ranges::any_of(member.taps, IsLagging)) {
    return 0;
  }
  size_t cells = 0;
  for (Tap& tap : member.taps) {
    if (!tap.ready) continue;
    cells +=
        intake == nullptr ? FillRelay(tap) : TakeTurn(tap, std::span(cells_).first(kBatchSize));
  }
  if (intake != nullptr && cells > 0) intake->after_packets();
  return cells;
}

// NOLINTBEGIN(misc-no-recursion): a turn with one cell lets nobody catch up.
size_t ImagePoller::TakeTurn(Tap& tap, std::span<Cell> cells) {
  size_t count = 0;
  for (tap.credit += ShareOf(tap); tap.ready && tap.credit > 0;) {
    const size_t most = std::clamp<size_t>(tap.credit / tap.segments, 1,
                                           tap.segments > 1 ? kMostMergedCells : kBatchSize);
    count += tap.relay != nullptr ? EmptyRelay(tap)
                                  : ReadSocket(tap, cells.first(std::min(most, cells.size())));
    // Catching up must not let this turn go on for ever.
    if (count >= kLongestTurn) break;
  }
  tap.credit = tap.ready ? std::min<int64_t>(tap.credit, 0) : 0;
  return count;
}

void ImagePoller::LetOthersCatchUp(Tap& tap) {
  for (; tap.credit <= 0; tap.credit += ShareOf(tap)) {
    for (Tap& other : tap.member->taps) {
      if (&other == &tap) continue;
      other.ready = true;
      TakeTurn(other, std::span(cells_).last(1));
    }
  }
}

size_t ImagePoller::ReadSocket(Tap& tap, std::span<Cell> cells) {
  size_t most = cells.size();
  const ImageIntake& intake = *tap.member->intake;
  images::Assembler& assembler = *intake.assembler;
  std::array<std::span<std::byte>, kBatchSize> room;
  const std::optional<size_t> foreseen =
      tap.segments > 1 ? std::nullopt
                       : assembler.Foresee(tap.destination, std::span(room).first(most));
  // One more, which tells where the next run goes.
  if (foreseen) most = std::min(most, *foreseen + 1);
  const auto places = std::span(room).first(foreseen.value_or(0));
  const size_t got = reader_.Read(tap.socket, cells.first(most), {intake.payload_offset, places});
  tap.ready = got == most;

  const size_t diverted = std::min(got, places.size());
  size_t done = 0;
  for (; done < diverted && cells[done].length == cells[done].segment_bytes; ++done) {
    images::Packet packet = PacketOf(cells[done], tap);
    packet.in_place = places[done].data();
    if (!assembler.TakeInPlace(packet)) break;
  }
  // All of them first, since placing one may write over another.
  for (size_t i = done; i < diverted; ++i) {
    std::memcpy(cells[i].bytes + intake.payload_offset, places[i].data(), places[i].size());
  }
  tap.credit -= static_cast<int64_t>(done);
  for (; done < got; ++done) {
    // Merged cells may have brought many turns' packets.
    if (done > 0) LetOthersCatchUp(tap);
    Assemble(cells[done], tap);
  }
  return got;
}
// NOLINTEND(misc-no-recursion)

size_t ImagePoller::FillRelay(Tap& tap) {
  Relay& relay = *tap.relay;
  const size_t count = relay.cells.size();
  const uint64_t first = relay.filled.load();
  // In halves, so that the other worker has one while this fills the other.
  const size_t room =
      std::min({count - (first - relay.taken.load()), count - first % count, count / 2});
  if (room == 0) return 0;
  relay.is_filling = true;
  const size_t got =
      reader_.Read(tap.socket, std::span(relay.cells).subspan(first % count, room), {});
  relay.filled.store(first + got);
  relay.is_filling = false;
  if (got > 0) relay.doorbell.Ring();
  tap.ready = got == room;
  return got;
}

CompletionSource::Sleep ImagePoller::NextSleep() const {
  if (nap_until_) return {.descriptor = {.fd = -1}, .until = *nap_until_};
  return {.descriptor = {.fd = epoll_.get(), .events = POLLIN}};
}

}  // namespace rdmad::udp
