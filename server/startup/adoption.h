// From what an earlier daemon has noted of an endpoint to what it takes to bring that back.
#pragma once

#include <optional>

#include "dataplane/adoption.h"
#include "dataplane/endpoint_config.h"
#include "rdmad/v1/state.pb.h"

namespace rdmad {

Adoption AdoptionOf(const v1::KeptEndpoint& kept);

// Its request, with what was picked for it then and what its peer knows: the address, the engine,
// the region, and on the soft engine the rkey. With `numbers`, also the ports and the QPN.
absl::StatusOr<EndpointConfig> ConfigOf(const v1::KeptEndpoint& kept, bool numbers);

// What connects it again, if its connection can go on or heal.
std::optional<v1::ConnectEndpointRequest> ReconnectionOf(const v1::KeptEndpoint& kept,
                                                         bool numbers);

}  // namespace rdmad
