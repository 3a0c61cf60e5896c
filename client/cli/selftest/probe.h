#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include <atomic>
#include "dataplane/dataplane.h"

namespace rdmad::cli {

// An endpoint on a worker of its own, for one thread to drive. No method waits for long.
class Probe {
 public:
  struct Arrival {
    Frame frame;
    std::vector<std::byte> payload;
  };

  static absl::StatusOr<std::unique_ptr<Probe>> Create(const EndpointConfig& config);

  Endpoint& endpoint() const { return *endpoint_; }
  // Returns when they have all completed.
  absl::Status Send(std::span<const Message> messages);
  absl::StatusOr<Arrival> Receive();
  // Later frames are only counted.
  void StopKeeping() { keeps_frames_ = false; }

 private:
  void Keep(const Frame& frame, std::span<const std::byte> payload);

  std::atomic<bool> keeps_frames_ = true;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Arrival> arrivals_;
  std::unique_ptr<Dataplane> dataplane_;
  std::unique_ptr<Endpoint> endpoint_;
};

}  // namespace rdmad::cli
