#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "dataplane/dataplane.h"
#include "server/endpoints/endpoint_events.h"
#include "server/endpoints/named_endpoint.h"
#include "server/endpoints/waiting_endpoints.h"
#include "server/runtime/limits.h"
#include "server/runtime/stream_pump.h"

namespace rdmad {

// The daemon's endpoints by name. Thread-safe. A slow create or delete holds up only other creates
// and deletes of the same name.
class EndpointRegistry {
 public:
  using Handle = std::shared_ptr<NamedEndpoint>;

  EndpointRegistry(Dataplane& dataplane, EndpointEvents& events, StreamPump& pump,
                   const Limits& limits)
      : dataplane_(dataplane), events_(events), pump_(pump), limits_(limits) {}

  // Whether such an endpoint may join `count` others.
  static absl::Status CheckRoom(const Limits& limits, size_t count, const EndpointConfig& config);

  // Returns the existing endpoint if it was created with an equal request.
  absl::StatusOr<Handle> Create(const v1::CreateEndpointRequest& request,
                                v1::KeptEndpoint::Origin origin = {});
  // Brings back what an earlier daemon has left. `config` is its request with what was picked then.
  absl::StatusOr<Handle> Adopt(const v1::KeptEndpoint& kept, const EndpointConfig& config,
                               const Adoption& adoption);
  absl::StatusOr<Handle> Find(const std::string& name) const;
  // The first `limit` whose names come after `after`.
  std::vector<Handle> List(const std::string& after, size_t limit) const;
  absl::StatusOr<v1::Endpoint> Delete(const std::string& name, std::optional<Generation> generation,
                                      bool force);

  WaitingEndpoints& waiting() const { return waiting_; }
  // For one that waits, and whose files an earlier daemon may have left.
  absl::Status CheckHasNoFrames(const v1::Endpoint& waiting) const;
  absl::Status RemoveFiles(const v1::Endpoint& waiting) const;

  // Refuses later calls with `status`, and gives up the endpoints.
  std::vector<Handle> Close(absl::Status status);

 private:
  class NameLock;

  absl::StatusOr<Handle> Add(const v1::KeptEndpoint& kept, const EndpointConfig& requested,
                             const EndpointConfig& config, const Adoption* adoption);
  absl::StatusOr<Handle> Make(const v1::KeptEndpoint& kept, const EndpointConfig& requested,
                              const EndpointConfig& config, const Adoption* adoption);

  Dataplane& dataplane_;
  EndpointEvents& events_;
  StreamPump& pump_;
  const Limits limits_;

  mutable std::mutex mutex_;
  std::map<std::string, Handle> endpoints_;
  // Those that are being created count towards the limit too.
  size_t coming_count_ = 0;
  // Names that are being created or deleted.
  std::set<std::string> locked_names_;
  std::condition_variable name_unlocked_;
  absl::Status shutdown_;
  mutable WaitingEndpoints waiting_{
      [this](const v1::Endpoint& one) { events_.Publish(pump_, one); }};
};

}  // namespace rdmad
