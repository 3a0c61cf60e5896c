#pragma once

#include <functional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "dataplane/engines/udp/destination_sockets.h"
#include "dataplane/engines/work.h"

namespace rdmad::udp {

// Tells each datagram that the kernel has dropped once, and whether a reader was the cause. For the
// worker alone.
class SocketLosses {
 public:
  SocketLosses(DestinationSockets& sockets, uint32_t depth, std::function<void()> on_loss)
      : sockets_(sockets), depth_(depth), on_loss_(std::move(on_loss)) {}

  // The sockets are new.
  void Start() { told_by_socket_.assign(sockets_.sockets().size(), 0); }
  // They are about to be closed.
  void Stop() { told_by_socket_.clear(); }
  // A datagram has come while no receive was posted, which only a reader can cause.
  void NoteStarved();
  // After each reading of the sockets.
  void NoteRead(uint64_t datagrams, bool are_empty);

  // A datagram says that its socket had dropped so many in all when it came.
  Loss Before(uint8_t destination, uint32_t drops);
  // As QueuePair's.
  void Report(bool is_final, absl::FunctionRef<void(const Loss&)> tell);

 private:
  DestinationSockets& sockets_;
  const uint32_t depth_;
  const std::function<void()> on_loss_;
  // As the kernel counts them, in 32 bits.
  std::vector<uint32_t> told_by_socket_;
  // Of all the sockets that there have been.
  uint64_t told_ = 0;
  uint64_t told_as_blocked_ = 0;
  uint64_t told_as_discarded_ = 0;
  bool is_blocked_ = false;
  uint64_t read_since_starved_ = 0;
  // As of the end of the last block.
  uint64_t blocked_drops_ = 0;
};

}  // namespace rdmad::udp
