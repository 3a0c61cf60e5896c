#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/host.h"
#include "base/socket_address.h"
#include "base/unique_fd.h"
#include "client/cli/emulators/frame_sender.h"

namespace rdmad {

// Sends a source's frames as plain UDP, each when it is due.
class DatagramSender {
 public:
  struct Route {
    // Of one IP version.
    std::vector<SocketAddress> to;
    // For a group this chooses the interface too.
    std::optional<Host> from;
    // By default the system's, which keeps multicast on the link.
    std::optional<uint8_t> hop_limit;
  };

  static absl::StatusOr<DatagramSender> Open(const Route& route);

  size_t destination_count() const { return to_.size(); }
  uint32_t longest_payload() const;
  // Asks `should_stop` several times a second.
  absl::Status Run(FrameSource& source, const std::function<bool()>& should_stop);

  uint64_t frame_count() const { return frame_count_; }
  uint64_t byte_count() const { return byte_count_; }

 private:
  DatagramSender(UniqueFd fd, std::vector<SocketAddress> to)
      : fd_(std::move(fd)), to_(std::move(to)) {}

  absl::Status SendAll(std::span<mmsghdr> headers, const std::function<bool()>& should_stop);

  UniqueFd fd_;
  std::vector<SocketAddress> to_;
  uint64_t frame_count_ = 0;
  uint64_t byte_count_ = 0;
};

}  // namespace rdmad
