#pragma once

#include "server/endpoints/endpoint_registry.h"
#include "server/streams/ring_listener.h"

namespace rdmad {

// Keeps the daemon's folder fit for the next daemon: once a second it notes the named readers'
// places, and makes the folder again if it has been removed. The arguments must outlive it.
class Caretaker {
 public:
  Caretaker(Dataplane& dataplane, RingListener& rings, EndpointRegistry& registry);
  // Makes a last round.
  ~Caretaker();

 private:
  void Schedule(TaskPool& pool);
  void MakeRound();
  absl::Status Tend();

  Dataplane& dataplane_;
  RingListener& rings_;
  EndpointRegistry& registry_;
  uint64_t mend_count_ = 0;
  absl::Status last_failure_;
  std::unique_ptr<TaskPool> pool_ = std::make_unique<TaskPool>("rdmad-state", 1);
};

}  // namespace rdmad
