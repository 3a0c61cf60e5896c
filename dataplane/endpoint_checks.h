// What an endpoint in a given state can do, and the errors for what it cannot.
#pragma once

#include "dataplane/endpoint_status.h"
#include "dataplane/message.h"

namespace rdmad {

// Refuses a deleted endpoint, and a generation that is given but not current.
absl::Status CheckCurrent(const EndpointStatus& status, std::optional<Generation> generation);

// The same, and refuses a stopped endpoint too.
absl::Status CheckRunning(const EndpointStatus& status, std::optional<Generation> generation);

// Refuses a UDP endpoint.
absl::Status CheckTakesPeer(const EndpointConfig& config);

// Whether the endpoint is in RTS with this very peer. Limits that one side leaves out do not count.
bool IsConnectedTo(const EndpointStatus& status, const Address& remote);

// Whether the endpoint can take a peer without a reset.
absl::Status CheckUnconnected(const EndpointStatus& status);

// Whether the endpoint can start such an operation now.
absl::Status CheckCanPost(const EndpointStatus& status, Operation operation);

// Whether the endpoint can SEND a message of `length` bytes now.
absl::Status CheckCanSend(const EndpointStatus& status, uint64_t length);

// Whether the endpoint can WRITE or READ these bytes of its peer's region now, as far as the peer's
// address tells. A request that the peer refuses would break an RC connection.
absl::Status CheckCanReach(const EndpointStatus& status, Operation operation,
                           uint64_t remote_offset, uint64_t length);

// Whether the endpoint can send all of these now.
absl::Status CheckCanStart(const EndpointStatus& status, std::span<const Message> messages);

// Whether `remote` suits the endpoint, as far as can be told without asking its device.
absl::Status CheckCanConnectTo(const EndpointStatus& status, const Address& remote);

// The smaller of the two sides' MTUs.
uint32_t PathMtu(const Address& local, const Address& remote);

}  // namespace rdmad
