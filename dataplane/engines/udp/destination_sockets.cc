#include "dataplane/engines/udp/destination_sockets.h"

#include <linux/filter.h>
#include <net/if.h>
#include <netinet/udp.h>

#include <cstring>

#include <array>
#include "base/sockets.h"
#include "base/status.h"
#include "dataplane/engines/udp/arrivals.h"

namespace rdmad::udp {
namespace {

// The kernel counts what the socket refuses among its drops.
bool RefuseAll(const UniqueFd& fd) {
  sock_filter refuse_all = BPF_STMT(BPF_RET | BPF_K, 0);
  const sock_fprog program{.len = 1, .filter = &refuse_all};
  return setsockopt(fd.get(), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)) == 0;
}

absl::Status Configure(const UniqueFd& fd, const UdpAddress& address, int buffer_bytes) {
  if (buffer_bytes == DestinationSockets::kRefuseAll) RefuseAll(fd);
  RDMAD_RETURN_IF_ERROR(SetSocketOption(fd, SOL_SOCKET, SO_RCVBUF, buffer_bytes));
  RDMAD_RETURN_IF_ERROR(SetSocketOption(fd, SOL_SOCKET, SO_TIMESTAMPNS, 1));
  RDMAD_RETURN_IF_ERROR(SetSocketOption(fd, SOL_SOCKET, SO_RXQ_OVFL, 1));
  // Others on this host may want the group too. A unicast datagram would reach only one of them.
  RDMAD_RETURN_IF_ERROR(SetSocketOption(fd, SOL_SOCKET, SO_REUSEADDR, address.is_group()));
  // Or it would get what others have joined, on any interface and from any source.
  if (address.host.IsIpv4()) return SetSocketOption(fd, IPPROTO_IP, IP_MULTICAST_ALL, 0);
  RDMAD_RETURN_IF_ERROR(SetSocketOption(fd, IPPROTO_IPV6, IPV6_MULTICAST_ALL, 0));
  RDMAD_RETURN_IF_ERROR(SetSocketOption(fd, IPPROTO_UDP, UDP_NO_CHECK6_RX, 1));
  return SetSocketOption(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1);
}

sockaddr_storage StorageOf(const Gid& host) {
  const SocketAddress address(host, 0);
  sockaddr_storage storage{};
  std::memcpy(&storage, &address, address.size());
  return storage;
}

bool SetMember(const UniqueFd& fd, const Destination& destination, uint32_t interface,
               bool is_member) {
  const Gid& group = destination.address.host;
  const int level = group.IsIpv4() ? IPPROTO_IP : IPPROTO_IPV6;
  if (destination.source && is_member) {
    const group_source_req request{interface, StorageOf(group), StorageOf(*destination.source)};
    return setsockopt(fd.get(), level, MCAST_JOIN_SOURCE_GROUP, &request, sizeof(request)) == 0;
  }
  const group_req request{interface, StorageOf(group)};
  return setsockopt(fd.get(), level, is_member ? MCAST_JOIN_GROUP : MCAST_LEAVE_GROUP, &request,
                    sizeof(request)) == 0;
}

absl::Status Join(const UniqueFd& fd, const Destination& destination, uint32_t interface) {
  if (SetMember(fd, destination, interface, true)) return absl::OkStatus();
  const int error = errno;
  return SystemError(error, "cannot join " + destination.ToString(),
                     "give the address of the interface that the group arrives on");
}

absl::Status Bind(const UniqueFd& fd, const UdpAddress& address, uint32_t interface) {
  SocketAddress local(address.host, address.port, interface);
  if (address.is_group() && !local.is_ipv4() && interface != 0) {
    // An IPv6 membership does not filter by interface.
    local.ipv6.sin6_scope_id = interface;
    RDMAD_RETURN_IF_ERROR(
        SetSocketOption(fd, SOL_SOCKET, SO_BINDTOIFINDEX, static_cast<int>(interface)));
  }
  if (bind(fd.get(), &local.generic, local.size()) == 0) return absl::OkStatus();
  const int error = errno;
  return SystemError(
      error, "cannot bind UDP " + address.ToString(),
      error == EADDRINUSE
          ? "another endpoint or program holds that port (see `ss -uanp`), so stop that, or use "
            "another port"
      : error == EACCES ? "use a port above 1023, or give rdmad CAP_NET_BIND_SERVICE"
                        : "give an address that `ip address` lists");
}

absl::StatusOr<UniqueFd> OpenFor(Destination& destination, uint32_t interface, int buffer_bytes) {
  UdpAddress& address = destination.address;
  if (NeedsInterface(destination) && interface == 0) {
    return NotYet(
        absl::UnavailableError("the interface for " + destination.ToString() +
                               " is not there; see `ip address` and `ip route`, or give another"));
  }
  RDMAD_ASSIGN_OR_RETURN(UniqueFd fd, OpenUdpSocket({address.host, 0}));
  RDMAD_RETURN_IF_ERROR(Configure(fd, address, buffer_bytes));
  RDMAD_RETURN_IF_ERROR(Bind(fd, address, interface));
  if (address.is_group()) RDMAD_RETURN_IF_ERROR(Join(fd, destination, interface));
  RDMAD_ASSIGN_OR_RETURN(const SocketAddress bound, BoundAddress(fd));
  address.port = bound.port();
  return fd;
}

// Returns how many datagrams were waiting.
uint64_t Discard(const UniqueFd& fd) {
  // Or a fast sender could keep this going for ever.
  const bool is_shut = RefuseAll(fd);
  constexpr uint64_t kMostIfNotShut = 1 << 20;
  uint64_t count = 0;
  while ((is_shut || count < kMostIfNotShut) && recv(fd.get(), nullptr, 0, 0) >= 0) ++count;
  return count;
}

}  // namespace

absl::Status DestinationSockets::Open() {
  if (!sockets_.empty()) return absl::OkStatus();
  RDMAD_ASSIGN_OR_RETURN(std::vector<uint32_t> arrivals, FindArrivals(port_));
  std::vector<UniqueFd> opened(arrivals.size());
  for (size_t i = 0; i < opened.size(); ++i) {
    RDMAD_ASSIGN_OR_RETURN(opened[i], OpenFor(port_.destinations[i], arrivals[i], buffer_bytes_));
  }
  arrivals_ = std::move(arrivals);
  std::unique_lock lock(mutex_);
  sockets_ = std::move(opened);
  drops_seen_.assign(sockets_.size(), 0);
  lock.unlock();
  NameInterfaces();
  return absl::OkStatus();
}

bool DestinationSockets::FollowNetwork() {
  const absl::StatusOr<std::vector<uint32_t>> wanted = FindArrivals(port_);
  if (arrivals_.empty() || !wanted.ok()) return true;
  bool is_stuck = false;
  bool could_open = true;
  for (size_t i = 0; i < arrivals_.size(); ++i) {
    const Destination& destination = port_.destinations[i];
    const uint32_t interface = (*wanted)[i];
    could_open &= interface != 0 || !NeedsInterface(destination);
    if (interface == 0 || interface == arrivals_[i]) continue;
    if (!destination.address.host.IsIpv4()) {
      // It is bound to its interface, and only a privileged process can change that.
      is_stuck = true;
    } else if (SetMember(sockets_[i], destination, interface, true)) {
      if (arrivals_[i] != 0) SetMember(sockets_[i], destination, arrivals_[i], false);
      arrivals_[i] = interface;
    }
  }
  NameInterfaces();
  return !is_stuck || !could_open;
}

void DestinationSockets::NameInterfaces() {
  std::vector<std::string> names(port_.destinations.size());
  for (size_t i = 0; i < arrivals_.size(); ++i) {
    if (arrivals_[i] == 0) continue;
    std::array<char, IF_NAMESIZE> name{};
    if (if_indextoname(arrivals_[i], name.data()) != nullptr) {
      if (port_.destinations[i].address.is_group()) names[i] = name.data();
    } else if (errno == ENXIO) {
      // Another may come with the same index, and the socket would take itself for a member there.
      SetMember(sockets_[i], port_.destinations[i], std::exchange(arrivals_[i], 0), false);
    }
  }
  const std::lock_guard lock(mutex_);
  joined_on_ = std::move(names);
}

std::vector<std::string> DestinationSockets::joined_on() const {
  const std::lock_guard lock(mutex_);
  return joined_on_;
}

void DestinationSockets::Close() {
  arrivals_.clear();
  NameInterfaces();
  std::unique_lock lock(mutex_);
  CountKernelDrops();
  const std::vector<UniqueFd> closing = std::exchange(sockets_, {});
  lock.unlock();
  uint64_t discarded = 0;
  for (size_t i = 0; i < closing.size(); ++i) {
    discarded += Discard(closing[i]);
    discarded += KernelDrops(closing[i]) - drops_seen_[i];
  }
  lock.lock();
  counts_.discarded += discarded;
}

DestinationSockets::Counts DestinationSockets::counts() const {
  const std::lock_guard lock(mutex_);
  CountKernelDrops();
  return counts_;
}

std::optional<uint64_t> DestinationSockets::KeepCounting() const {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return std::nullopt;
  CountKernelDrops();
  return counts_.kernel_drops;
}

std::optional<uint64_t> DestinationSockets::TrySetBlocked(bool is_blocked) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return std::nullopt;
  CountKernelDrops();
  is_blocked_ = is_blocked;
  return counts_.blocked_drops;
}

void DestinationSockets::CountKernelDrops() const {
  for (size_t i = 0; i < sockets_.size(); ++i) {
    const uint32_t drops = KernelDrops(sockets_[i]);
    (is_blocked_ ? counts_.blocked_drops : counts_.kernel_drops) +=
        drops - std::exchange(drops_seen_[i], drops);
  }
}

}  // namespace rdmad::udp
