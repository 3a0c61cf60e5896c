// How ibv_rc_pingpong and ibv_uc_pingpong swap addresses on TCP: the client's one-line address,
// the server's, and the client's "done", each with a NUL after it.
#pragma once

#include <string>

#include "base/socket_address.h"
#include "base/unique_fd.h"
#include "client/cli/support/interrupt.h"

namespace rdmad::cli {

// A TCP socket. Its waits end at an interrupt.
class PingpongSocket {
 public:
  static absl::StatusOr<PingpongSocket> Listen(const SocketAddress& address,
                                               const Interrupt& interrupt);
  static absl::StatusOr<PingpongSocket> Dial(const SocketAddress& address,
                                             const Interrupt& interrupt);
  absl::StatusOr<PingpongSocket> Accept() const;

  SocketAddress local() const;

  absl::Status Send(const std::string& text) const;
  absl::StatusOr<std::string> ReceiveAddress() const;
  absl::Status ReceiveDone() const;

 private:
  PingpongSocket(int fd, const Interrupt& interrupt) : fd_(fd), interrupt_(&interrupt) {}

  absl::Status Await(int16_t events, bool patiently) const;
  absl::StatusOr<std::string> Receive(size_t length) const;

  UniqueFd fd_;
  const Interrupt* interrupt_;
};

}  // namespace rdmad::cli
