#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "dataplane/endpoint.h"

namespace rdmad {

// What a call's messages need while they are in flight, with a registered buffer for bytes that go
// through gRPC. An endpoint that never sends has none, and a few are kept for the next call, since
// registering is slow. Thread-safe.
class SendStaging {
 public:
  // A peer that never posts a receive must not make the daemon grow without end.
  static constexpr size_t kMostSends = 1024;
  static constexpr size_t kMostBytes = 64 << 20;

  struct Staged {
    // Null if no bytes were asked for.
    std::unique_ptr<SendBuffer> buffer;
    // For the caller to fill.
    std::vector<Message> messages;
    std::vector<LocalRange> ranges;
  };
  using Ticket = std::list<Staged>::iterator;

  // The buffer has at least `bytes`. The ticket is good until Release, or the end of this object.
  absl::StatusOr<Ticket> Stage(Endpoint& endpoint, size_t bytes);
  void Release(Ticket ticket);
  // While there is a stream of sends, enough is kept for all that it has in flight.
  void CountStream(int change);

 private:
  // These need mutex_.
  size_t most_idle_bytes() const;
  void Trim();

  std::mutex mutex_;
  std::list<Staged> busy_;
  std::list<Staged> idle_;
  size_t busy_bytes_ = 0;
  size_t idle_bytes_ = 0;
  int stream_count_ = 0;
};

}  // namespace rdmad
