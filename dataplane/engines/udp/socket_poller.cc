#include "dataplane/engines/udp/socket_poller.h"

#include <sys/epoll.h>

#include "base/status.h"

namespace rdmad::udp {
namespace {

// No link drops 2^32 datagrams in this time.
constexpr std::chrono::seconds kCountInterval{10};

}  // namespace

void SocketPoller::Add(Member& member) {
  members_.push_back(&member);
  scheduled_.Reserve(members_.size());
}

void SocketPoller::Remove(Member& member) {
  StopReading(member);
  scheduled_.RemoveIf([&](const Member* other) { return other == &member; });
  std::erase(members_, &member);
}

absl::Status SocketPoller::StartReading(Member& member) {
  const std::span<const UniqueFd> sockets = member.sockets.sockets();
  member.losses.Start();
  member.taps.reserve(sockets.size());
  member.ready.Reserve(sockets.size());
  for (const UniqueFd& socket : sockets) {
    Tap& tap = member.taps.emplace_back(
        Tap{&member, socket.get(), static_cast<uint8_t>(member.taps.size())});
    epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.ptr = &tap}};
    if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, tap.fd, &event) == 0) continue;
    const int error = errno;
    StopReading(member);
    return SystemError(error, "cannot watch a UDP socket", "raise fs.epoll.max_user_watches");
  }
  return absl::OkStatus();
}

void SocketPoller::StopReading(Member& member) {
  for (const Tap& tap : member.taps) epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, tap.fd, nullptr);
  member.losses.Stop();
  member.ready.Clear();
  member.taps.clear();
}

void SocketPoller::BeginFlush(Member& member) {
  member.flushing = true;
  for (Tap& tap : member.taps) MarkReady(tap);
  Schedule(member);
}

void SocketPoller::Schedule(Member& member) {
  if (member.has_work() && !std::exchange(member.scheduled, true)) scheduled_.Push(&member);
}

void SocketPoller::MarkReady(Tap& tap) {
  if (!std::exchange(tap.ready, true)) tap.member->ready.Push(&tap);
  Schedule(*tap.member);
}

CompletionSource::Polled SocketPoller::Poll(std::span<Completion> out) {
  if (const Clock::time_point now = Clock::now(); now >= next_count_) {
    for (const Member* member : members_) member->sockets.KeepCounting();
    next_count_ = now + kCountInterval;
  }
  std::array<epoll_event, kBatchSize> events;
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
  for (int i = 0; i < count; ++i) {
    Tap& tap = *static_cast<Tap*>(events[i].data.ptr);
    if (tap.member->receives.empty() && !tap.member->flushing) tap.member->losses.NoteStarved();
    MarkReady(tap);
  }

  receiver_.Begin(out);
  for (size_t left = scheduled_.size(); left > 0 && !receiver_.full(); --left) {
    Member& member = *scheduled_.Pop();
    member.scheduled = false;
    Serve(member);
    Schedule(member);
  }
  return {.count = receiver_.count(), .active = receiver_.count() > 0 || !scheduled_.empty()};
}

void SocketPoller::Serve(Member& member) {
  const size_t before = receiver_.count();
  const bool is_held_back = member.receives.size() < member.depth && !member.flushing;
  for (size_t left = member.ready.size(); left > 0 && !receiver_.full() && !member.receives.empty();
       --left) {
    Tap& tap = *member.ready.Pop();
    tap.ready = receiver_.Read(tap.fd, tap.destination, member.receives, member.losses);
    if (tap.ready) member.ready.Push(&tap);
  }
  member.losses.NoteRead(receiver_.count() - before, member.ready.empty());
  // A socket that stays full raises no more events.
  if (is_held_back && member.receives.empty() && !member.ready.empty()) member.losses.NoteStarved();
  if (member.flushing && member.ready.empty()) receiver_.Flush(member.receives);
}

CompletionSource::Sleep SocketPoller::NextSleep() const {
  return {.descriptor = {.fd = epoll_.get(), .events = POLLIN},
          .until = scheduled_.empty() ? next_count_ : Clock::time_point()};
}

}  // namespace rdmad::udp
