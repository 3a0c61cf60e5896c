#pragma once

#include <functional>
#include <optional>

#include "base/host.h"
#include "base/socket_address.h"
#include "base/unique_fd.h"
#include "client/cli/emulators/frame_sender.h"

namespace rdmad {

// Sends a source's frames as plain UDP, each when it is due.
class DatagramSender {
 public:
  struct Route {
    SocketAddress to;
    // For a group this chooses the interface too.
    std::optional<Host> from;
    // By default the system's, which keeps multicast on the link.
    std::optional<uint8_t> hop_limit;
  };

  static absl::StatusOr<DatagramSender> Open(const Route& route);

  uint32_t longest_payload() const;
  // Asks `should_stop` several times a second.
  absl::Status Run(FrameSource& source, const std::function<bool()>& should_stop);

  uint64_t frame_count() const { return frame_count_; }
  uint64_t byte_count() const { return byte_count_; }

 private:
  DatagramSender(UniqueFd fd, const SocketAddress& to) : fd_(std::move(fd)), to_(to) {}

  absl::Status SendAll(std::span<iovec> payloads, const std::function<bool()>& should_stop);

  UniqueFd fd_;
  SocketAddress to_;
  uint64_t frame_count_ = 0;
  uint64_t byte_count_ = 0;
};

}  // namespace rdmad
