#include "net/changes.h"

#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <cerrno>

#include "base/status.h"

namespace rdmad {

absl::StatusOr<NetworkChanges> NetworkChanges::Subscribe() {
  UniqueFd fd(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE));
  const sockaddr_nl groups{.nl_family = AF_NETLINK,
                           .nl_groups = RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR |
                                        RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_ROUTE};
  if (!fd.valid() ||
      bind(fd.get(), reinterpret_cast<const sockaddr*>(&groups), sizeof(groups)) != 0) {
    return SystemError(errno, "cannot follow the network's changes",
                       "allow AF_NETLINK sockets (systemd: RestrictAddressFamilies=)");
  }
  return NetworkChanges(std::move(fd));
}

bool NetworkChanges::Take() const {
  // A router's changes may never end.
  constexpr int kMostAtOnce = 4096;
  int count = 0;
  // ENOBUFS stands for those that did not fit.
  while (count < kMostAtOnce && (recv(fd_.get(), nullptr, 0, 0) >= 0 || errno == ENOBUFS)) ++count;
  return count > 0;
}

}  // namespace rdmad
