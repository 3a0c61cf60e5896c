#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "rdmad/v1/data.pb.h"

namespace rdmad {

// One Subscribe stream, without gRPC's headers. Thread-safe, but for one Read at a time.
class SubscribeCall {
 public:
  using Deadline = std::chrono::system_clock::time_point;
  using Opener = std::function<std::unique_ptr<SubscribeCall>(const v1::SubscribeRequest& first)>;

  virtual ~SubscribeCall() = default;
  // Nothing, if the deadline comes first. A stream that has ended with OK gives OUT_OF_RANGE.
  virtual absl::StatusOr<std::optional<v1::SubscribeResponse>> Read(Deadline deadline) = 0;
  // Sends these two fields of a request. A member's first is its `release_count`.
  virtual void SendRelease(uint64_t release_before, uint64_t overwritten_count) = 0;
  // These two are for a member, which sends `deal`, and at Close `leave` unless it has failed.
  virtual void AskForFrames() = 0;
  virtual void NoteFailure() = 0;
  // For a lossless reader, OK means that the daemon has heard all that it was told.
  virtual absl::Status Close() = 0;
};

}  // namespace rdmad
