#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "dataplane/endpoint_status.h"
#include "rdmad/v1/control.pb.h"
#include "server/runtime/stream_pump.h"

namespace rdmad {

// Logs each change of an endpoint and hands it to the WatchEndpoints streams. The methods are
// thread-safe; the work is done on the pump, which must stop before this is destroyed.
class EndpointEvents {
 public:
  // A watcher that is this many changes behind is cut off rather than left to grow the daemon.
  static constexpr size_t kLongestBacklog = 20'000;

  void Publish(StreamPump& pump, const std::string& name, const EndpointStatus& status);

  // For one that waits to be made.
  void Publish(StreamPump& pump, const v1::Endpoint& waiting);
  // For the endpoint with this ID. An empty `link` means none.
  void Publish(StreamPump& pump, const std::string& name, uint64_t id, const v1::Link& link);
  // Every endpoint if `name` is empty.
  std::unique_ptr<StreamSource<v1::WatchEndpointsResponse>> Watch(std::string name);

 private:
  class Watcher;
  using Event = std::shared_ptr<const v1::Endpoint>;

  void Deliver(const Event& event);

  std::map<std::string, Event> latest_;
  std::set<Watcher*> watchers_;
};

}  // namespace rdmad
