// Between the API's messages and the data plane's types, for what daemon and clients both need.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "dataplane/base/address.h"
#include "rdmad/v1/endpoint.pb.h"

namespace rdmad {

v1::Address ToProto(const Address& address);

// `field` is what errors call the address.
absl::StatusOr<Address> ParseAddress(std::string_view field, const v1::Address& proto);

// Whether `name` can name an endpoint or a reader. A name that passes is safe in logs and
// terminals.
absl::Status CheckEndpointName(std::string_view field, std::string_view name);

}  // namespace rdmad
