#include "base/udp_address.h"

#include "base/socket_address.h"

namespace rdmad {

std::string UdpAddress::ToString() const { return SocketAddress(host, port).ToString(); }

bool UdpAddress::is_any() const { return SocketAddress(host, port).is_any(); }

}  // namespace rdmad
