// From the names that people give to addresses. A host's name may take the resolver seconds.
#pragma once

#include <string>
#include <string_view>

#include "base/host.h"
#include "base/socket_address.h"

namespace rdmad {

// Each prefers IPv4, and returns a Host that has an address.

// One of this host's. A name is an interface's, or else a host's. With `any_will_do`, an interface
// may have several addresses.
absl::StatusOr<Host> ResolveOwn(const Host& host, bool any_will_do = false);
absl::StatusOr<Host> ResolvePeer(const Host& host, bool prefers_ipv6 = false);

// The same two from text.
absl::StatusOr<Host> ResolveOwn(std::string_view text);
// "IP:PORT", "[IP%INTERFACE]:PORT" or "HOST:PORT". With `is_own`, "INTERFACE:PORT" too.
absl::StatusOr<SocketAddress> ResolveSocket(std::string_view text, bool is_own);

}  // namespace rdmad
