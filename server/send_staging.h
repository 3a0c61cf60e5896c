#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>

#include "dataplane/endpoint.h"

namespace rdmad {

// Registered buffers for payloads that come through gRPC. An endpoint that never sends has none,
// and a few are kept for the next send, since registering is slow. Thread-safe.
class SendStaging {
 public:
  // A peer that never posts a receive must not make the daemon grow without end.
  static constexpr size_t kMostSends = 1024;
  static constexpr size_t kMostBytes = 64 << 20;

  struct Staged {
    std::unique_ptr<SendBuffer> buffer;
    Message message;
  };
  using Ticket = std::list<Staged>::iterator;

  // Copies `payload`. The ticket is good until Release, or the end of this object.
  absl::StatusOr<Ticket> Stage(Endpoint& endpoint, std::string_view payload,
                               std::optional<uint32_t> immediate);
  void Release(Ticket ticket);

 private:
  std::mutex mutex_;
  std::list<Staged> busy_;
  std::list<Staged> idle_;
  size_t busy_bytes_ = 0;
  size_t idle_bytes_ = 0;
};

}  // namespace rdmad
