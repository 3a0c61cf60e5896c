#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "base/ring.h"
#include "dataplane/engines/engine.h"
#include "dataplane/engines/soft/receive_wait.h"
#include "dataplane/engines/soft/transport.h"
#include "dataplane/engines/soft/udp_socket.h"

namespace rdmad::soft {

// Shares one socket among the queue pairs on its address: routes what arrives, runs their timers,
// and lets each send in rotation. The cost of a turn does not grow with idle queue pairs. For the
// worker alone, but for the two counts.
class Multiplexer {
 public:
  // A queue pair, and which of the multiplexer's lists it is on.
  struct Member {
    Member(Qpn qpn, const QueuePairConfig& config, const SocketAddress& local,
           Ring<Completion>& completions);

    const Qpn qpn;
    const size_t depth;
    Transport transport;
    bool replying = false;
    bool transmitting = false;
    bool timed = false;
    ReceiveWait receive_wait;
  };

  explicit Multiplexer(UdpSocket& socket);

  // Null if the QPN that `config` asks for is taken.
  Member* Add(const QueuePairConfig& config);
  void Remove(Member& member);
  // Call after anything that may have given `member` something to send or to wait for.
  void Schedule(Member& member);
  // Sends at once whatever reply `member` owes, before it forgets its peer.
  void SettleReply(Member& member);
  // `tap` may be null. The one that `member` had is closed.
  void SetTap(Member& member, PacketTap* tap);

  CompletionSource::Polled Poll(std::span<Completion> out);
  void Flush();
  CompletionSource::Sleep NextSleep() const;

  const DropCounter& malformed() const { return malformed_; }
  const DropCounter& unknown_qpn() const { return unknown_qpn_; }

 private:
  uint32_t NextFreeQpn();
  void HandleDatagrams();
  void TapStray(const Inbox::Datagram& datagram);
  bool HoldsSocket(Member& member, const Packet& packet);
  void HandleTimers();
  void QueueReplies();
  void QueueRequests();

  const UdpSocket& socket_;
  Inbox& inbox_;
  Outbox& outbox_;
  std::unordered_map<uint32_t, std::unique_ptr<Member>> members_;
  uint32_t last_qpn_;
  size_t total_depth_ = 0;
  Ring<Completion> completions_;
  Ring<Member*> replying_;
  Ring<Member*> transmitting_;
  Ring<Member*> timed_;
  bool replies_starved_ = false;
  // No later than the first deadline in timed_. Deadlines that move back are found out lazily.
  Clock::time_point next_deadline_ = Clock::time_point::max();
  // How long the datagram at the front of the inbox may wait for a receive.
  Clock::time_point held_until_;
  // As of this turn.
  Clock::time_point now_;
  std::vector<PacketTap*> taps_;
  DropCounter malformed_;
  DropCounter unknown_qpn_;
};

}  // namespace rdmad::soft
