#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "dataplane/endpoint.h"

namespace rdmad {

// Sends frames of the test pattern through an endpoint, filling one batch while others are in
// flight.
class PatternSender {
 public:
  // The send depth that it can use.
  static constexpr uint32_t kMostInFlight = 256;

  struct Plan {
    uint64_t count = 0;
    uint32_t frame_bytes = 0;
    uint8_t channel = 0;
    // Frames per second; as fast as the peer takes them if absent.
    std::optional<uint64_t> rate;
  };

  // Takes the memory that it needs, so that Run can fail only for the connection.
  static absl::StatusOr<std::unique_ptr<PatternSender>> Create(Endpoint& endpoint,
                                                               const Plan& plan);

  // Returns when the peer has acknowledged every frame, or none is in flight after a failure.
  absl::Status Run();

  // Makes Run send no more and return `cause`. Thread-safe.
  void Abort(absl::Status cause);

 private:
  PatternSender(Endpoint& endpoint, const Plan& plan) : endpoint_(endpoint), plan_(plan) {}

  // Returns false after a failure.
  bool WaitForTurn(Clock::time_point not_before);
  std::span<const Message> Fill(uint64_t first_frame, size_t count);
  void Finish(absl::Status outcome);

  Endpoint& endpoint_;
  const Plan plan_;
  size_t batch_count_ = 0;
  size_t batch_frames_ = 0;
  std::unique_ptr<SendBuffer> buffer_;
  std::vector<Message> messages_;

  std::mutex mutex_;
  std::condition_variable changed_;
  size_t in_flight_ = 0;
  absl::Status failure_;
};

}  // namespace rdmad
