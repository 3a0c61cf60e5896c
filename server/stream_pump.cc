#include "server/stream_pump.h"

#include <pthread.h>

namespace rdmad {

absl::StatusOr<std::unique_ptr<StreamPump>> StreamPump::Start() {
  RDMAD_ASSIGN_OR_RETURN(Doorbell doorbell, Doorbell::Create());
  return std::unique_ptr<StreamPump>(new StreamPump(std::move(doorbell)));
}

StreamPump::StreamPump(Doorbell doorbell)
    : doorbell_(std::move(doorbell)), thread_([this] { Loop(); }) {}

StreamPump::~StreamPump() {
  Post([this] { stopping_ = true; });
  thread_.join();
}

void StreamPump::Post(std::function<void()> task) {
  // The ring is under the lock, since the task may be the last that the pump's owner waits for.
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
  Wake();
}

void StreamPump::EndStreams(absl::Status status) {
  Post([this, status = std::move(status)] { end_status_ = status; });
}

void StreamPump::Loop() {
  pthread_setname_np(pthread_self(), "rdmad-streams");
  while (!stopping_) {
    pollfd descriptor{.fd = doorbell_.fd(), .events = POLLIN};
    PollUntil({&descriptor, 1}, std::exchange(wake_by_, Clock::time_point::max()));
    doorbell_.Clear();

    std::vector<std::function<void()>> tasks;
    {
      const std::lock_guard lock(mutex_);
      tasks.swap(tasks_);
    }
    for (const auto& task : tasks) task();
    for (Stream* stream : std::exchange(waiting_, {})) stream->Advance();
  }
}

}  // namespace rdmad
