// libnl's objects as owning handles. For this folder's sources alone.
#pragma once

#include <netlink/addr.h>
#include <netlink/netlink.h>

#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "base/gid.h"

namespace rdmad {

template <typename T>
using Netlink = std::unique_ptr<T, void (*)(T*)>;

inline absl::Status NetlinkError(int error) {
  return absl::UnavailableError(std::string("cannot ask the kernel about the network: ") +
                                nl_geterror(error));
}

inline absl::StatusOr<Netlink<nl_sock>> OpenNetlink() {
  Netlink<nl_sock> socket(nl_socket_alloc(), nl_socket_free);
  const int error = socket != nullptr ? nl_connect(socket.get(), NETLINK_ROUTE) : -NLE_NOMEM;
  if (error != 0) return NetlinkError(error);
  return socket;
}

inline int FamilyOf(const Gid& address) { return address.IsIpv4() ? AF_INET : AF_INET6; }

inline std::span<const uint8_t> WireBytes(const Gid& address) {
  return std::span(address.bytes).last(address.IsIpv4() ? 4 : 16);
}

inline std::span<const uint8_t> BytesIn(nl_addr* address) {
  if (address == nullptr) return {};
  return {static_cast<const uint8_t*>(nl_addr_get_binary_addr(address)), nl_addr_get_len(address)};
}

// All zeros unless it is an IP address.
inline Gid GidIn(nl_addr* address) {
  const std::span<const uint8_t> bytes = BytesIn(address);
  Gid gid = bytes.size() == 4 ? Gid::FromIpv4(0) : Gid();
  if (bytes.size() == WireBytes(gid).size())
    std::copy_backward(bytes.begin(), bytes.end(), gid.bytes.end());
  return gid;
}

}  // namespace rdmad
