#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "rdmad/v1/data.pb.h"

namespace rdmad {

// Messages on their way out through one endpoint, from Client::SendStream. One thread at a time
// writes and finishes. Destroying it first gives up on those that are still in flight.
class MessageStream {
 public:
  struct Progress {
    // Taken by Write.
    uint64_t written = 0;
    // The first so many of those have arrived, or on UC have left.
    uint64_t acknowledged = 0;
    // Once it has ended: so many of the next may or may not have arrived. The rest were not sent.
    uint64_t unknown = 0;
    bool ended = false;
  };

  virtual ~MessageStream() = default;

  // Sends the messages of `batch`, whose other fields do not count. It waits only while the peer is
  // too far behind. An error is the one that has ended the stream.
  virtual absl::Status Write(v1::SendStreamRequest batch) = 0;
  // OK means that all have been acknowledged.
  virtual absl::Status Finish() = 0;

  // These three may be called from any thread.
  virtual Progress progress() const = 0;
  // Waits until `count` messages have been acknowledged, which frees their ranges, or for the end.
  virtual Progress Await(uint64_t count) const = 0;
  virtual void Cancel() = 0;
};

}  // namespace rdmad
