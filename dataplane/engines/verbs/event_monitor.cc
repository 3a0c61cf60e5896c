#include "dataplane/engines/verbs/event_monitor.h"

#include <poll.h>
#include <pthread.h>

#include <array>

#include "base/thread.h"
#include "dataplane/engines/verbs/errors.h"
#include "dataplane/engines/verbs/silence_watch.h"

namespace rdmad::verbs {

absl::StatusOr<std::unique_ptr<EventMonitor>> EventMonitor::Start(ibv_context* context) {
  RDMAD_RETURN_IF_ERROR(MakeNonBlocking(context->async_fd));
  RDMAD_ASSIGN_OR_RETURN(Doorbell stop, Doorbell::Create());
  std::unique_ptr<EventMonitor> monitor(new EventMonitor(context, std::move(stop)));
  RDMAD_ASSIGN_OR_RETURN(monitor->thread_, StartThread([self = monitor.get()] { self->Loop(); }));
  return monitor;
}

EventMonitor::EventMonitor(ibv_context* context, Doorbell stop)
    : context_(context),
      is_rxe_(RetryCounters::Read(*context->device, 1)),
      stop_(std::move(stop)) {}

EventMonitor::~EventMonitor() {
  stop_.Ring();
  if (thread_.joinable()) thread_.join();
}

void EventMonitor::Add(Listener& listener) {
  const std::lock_guard lock(mutex_);
  listeners_.insert(&listener);
}

void EventMonitor::Remove(Listener& listener) {
  const std::lock_guard lock(mutex_);
  listeners_.erase(&listener);
}

void EventMonitor::Loop() {
  pthread_setname_np(pthread_self(), "rdmad-events");
  std::array<pollfd, 2> descriptors = {
      {{.fd = stop_.fd(), .events = POLLIN}, {.fd = context_->async_fd, .events = POLLIN}}};
  while (true) {
    const int ready = poll(descriptors.data(), descriptors.size(), SilenceWatch::kPeriod.count());
    if (ready == 0) {
      const std::lock_guard lock(mutex_);
      for (Listener* listener : listeners_) listener->OnTick();
    }
    if (ready <= 0) continue;
    if (descriptors[0].revents != 0) return;
    ibv_async_event event{};
    if (ibv_get_async_event(context_, &event) == 0) {
      Dispatch(event);
      ibv_ack_async_event(&event);
    } else if (errno != EAGAIN && errno != EINTR) {
      // The device has gone, and the descriptor would stay ready for ever.
      Dispatch({.event_type = IBV_EVENT_DEVICE_FATAL});
      return;
    }
  }
}

void EventMonitor::Dispatch(const ibv_async_event& event) {
  const std::lock_guard lock(mutex_);
  for (Listener* listener : listeners_) listener->OnEvent(event);
}

}  // namespace rdmad::verbs
