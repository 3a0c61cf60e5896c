#pragma once

#include <infiniband/verbs.h>

#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "base/doorbell.h"

namespace rdmad::verbs {

// Reads and acknowledges a device's asynchronous events on a thread of its own: a busy worker never
// looks at descriptors, and an unacknowledged event would block a queue pair's destruction.
// Thread-safe.
class EventMonitor {
 public:
  class Listener {
   public:
    // Gets every event of the device, and must pick its own.
    virtual void OnEvent(const ibv_async_event& event) = 0;
    // Each SilenceWatch::kPeriod.
    virtual void OnTick() {}

   protected:
    ~Listener() = default;
  };

  static absl::StatusOr<std::unique_ptr<EventMonitor>> Start(ibv_context* context);
  ~EventMonitor();

  bool is_rxe() const { return is_rxe_; }
  void Add(Listener& listener);
  // When this returns, `listener` is not being called.
  void Remove(Listener& listener);

 private:
  EventMonitor(ibv_context* context, Doorbell stop);
  void Loop();
  void Dispatch(const ibv_async_event& event);

  ibv_context* const context_;
  const bool is_rxe_;
  const Doorbell stop_;
  std::mutex mutex_;
  std::set<Listener*> listeners_;
  std::thread thread_;
};

}  // namespace rdmad::verbs
