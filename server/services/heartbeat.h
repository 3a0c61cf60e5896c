#pragma once

#include <future>
#include <memory>
#include <thread>

namespace grpc {
class Channel;
}

namespace rdmad {

// Before gRPC 1.71, each thread that runs callbacks sleeps for 100 ms after a second with no event.
// A quiet daemon would then answer late, and a reader would miss the start of a burst. A health
// check from within, twice a second, keeps one of those threads awake.
class Heartbeat {
 public:
  static bool IsNeeded();

  explicit Heartbeat(std::shared_ptr<grpc::Channel> in_process);
  ~Heartbeat();

 private:
  std::promise<void> stop_;
  std::thread thread_;
};

}  // namespace rdmad
