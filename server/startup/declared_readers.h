// A change to the `readers` of an endpoint in the configuration, which needs no new endpoint.
#pragma once

#include <map>
#include <set>
#include <string>

#include "server/endpoints/named_endpoint.h"

namespace rdmad {

bool DifferOnlyInReaders(EndpointConfig one, const EndpointConfig& other);

struct ReaderChange {
  static ReaderChange Between(const v1::CreateEndpointRequest& before,
                              const v1::CreateEndpointRequest& after);

  bool empty() const { return added.empty() && removed.empty(); }
  // Does what it can. Without `force`, a reader with pending frames stays.
  absl::Status ApplyTo(NamedEndpoint& endpoint, bool force) const;

  // Each with whether it is a group.
  std::map<std::string, bool> added;
  std::set<std::string> removed;
};

}  // namespace rdmad
