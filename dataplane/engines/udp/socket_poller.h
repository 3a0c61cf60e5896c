#pragma once

#include <vector>

#include "dataplane/engines/udp/batch_receiver.h"
#include "dataplane/engines/udp/destination_sockets.h"

namespace rdmad::udp {

// Reads the sockets of all the UDP queue pairs of one worker, one after the other. The cost of a
// turn does not grow with those that are idle. For that worker alone.
class SocketPoller {
 public:
  struct Member;

  struct Tap {
    Member* member = nullptr;
    int fd = -1;
    uint8_t destination = 0;
    // Epoll tells of each arrival once, so this stays set until the socket is found empty.
    bool ready = false;
  };

  // A queue pair.
  struct Member {
    Member(DestinationSockets& sockets, uint32_t depth, std::function<void()> on_loss)
        : sockets(sockets),
          depth(depth),
          receives(depth),
          losses(sockets, depth, std::move(on_loss)) {}
    bool has_work() const { return !receives.empty() && (flushing || !ready.empty()); }

    const DestinationSockets& sockets;
    // So many are posted, unless a reader holds their slots.
    const uint32_t depth;
    Ring<ReceiveRequest> receives;
    SocketLosses losses;
    std::vector<Tap> taps;
    Ring<Tap*> ready;
    bool flushing = false;
    bool scheduled = false;
  };

  explicit SocketPoller(UniqueFd epoll) : epoll_(std::move(epoll)) {}

  void Add(Member& member);
  void Remove(Member& member);
  absl::Status StartReading(Member& member);
  void StopReading(Member& member);
  // Its receives take what is waiting in the sockets, and those that are left are flushed.
  void BeginFlush(Member& member);
  // Call after posting receives.
  void Schedule(Member& member);

  CompletionSource::Polled Poll(std::span<Completion> out);
  CompletionSource::Sleep NextSleep() const;

 private:
  void MarkReady(Tap& tap);
  void Serve(Member& member);

  const UniqueFd epoll_;
  std::vector<Member*> members_;
  Ring<Member*> scheduled_;
  BatchReceiver receiver_;
  Clock::time_point next_count_;
};

}  // namespace rdmad::udp
