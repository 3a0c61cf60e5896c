#pragma once

#include <sys/socket.h>

#include <array>

#include "base/ring.h"
#include "base/socket_address.h"
#include "dataplane/engines/engine.h"
#include "dataplane/engines/udp/socket_losses.h"

namespace rdmad::udp {

// Makes one Poll's completions, by reading sockets straight into posted receives. For one thread.
class BatchReceiver {
 public:
  BatchReceiver();
  BatchReceiver(const BatchReceiver&) = delete;

  void Begin(std::span<Completion> out) {
    out_ = out.first(std::min(out.size(), kBatchSize));
    count_ = 0;
  }
  size_t count() const { return count_; }
  bool full() const { return count_ == out_.size(); }

  // Uses up the first of `receives`. Returns whether the socket may have more.
  bool Read(int fd, uint8_t destination, Ring<ReceiveRequest>& receives, SocketLosses& losses);
  // Completes as many as there is room for.
  void Flush(Ring<ReceiveRequest>& receives);

 private:
  struct Envelope {
    iovec buffer{};
    SocketAddress sender;
    alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof(timespec)) +
                                               CMSG_SPACE(sizeof(uint32_t))> control{};
  };

  void Prepare(size_t index);

  std::array<mmsghdr, kBatchSize> headers_{};
  std::array<Envelope, kBatchSize> envelopes_;
  // By completion.
  std::array<UdpAddress, kBatchSize> sources_;
  std::span<Completion> out_;
  size_t count_ = 0;
};

}  // namespace rdmad::udp
