#include "dataplane/engines/udp/destination_sockets.h"

#include <linux/filter.h>
#include <net/if.h>
#include <netinet/udp.h>

#include <cstring>

#include "base/sockets.h"
#include "base/status.h"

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

absl::Status Join(const UniqueFd& fd, const Destination& destination, uint32_t interface) {
  const Gid& group = destination.address.host;
  const int level = group.IsIpv4() ? IPPROTO_IP : IPPROTO_IPV6;
  int result = 0;
  if (destination.source) {
    const group_source_req request{interface, StorageOf(group), StorageOf(*destination.source)};
    result = setsockopt(fd.get(), level, MCAST_JOIN_SOURCE_GROUP, &request, sizeof(request));
  } else {
    const group_req request{interface, StorageOf(group)};
    result = setsockopt(fd.get(), level, MCAST_JOIN_GROUP, &request, sizeof(request));
  }
  if (result == 0) return absl::OkStatus();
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
                        : "give an address that `ip address` lists, and a link-local one as the "
                          "endpoint's address too");
}

absl::StatusOr<UniqueFd> OpenFor(Destination& destination, uint32_t interface, int buffer_bytes) {
  UdpAddress& address = destination.address;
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
  const uint32_t interface = if_nametoindex(port_.interface.c_str());
  if (interface == 0 && !port_.interface.empty()) return AddressGone(port_.gid);
  std::vector<UniqueFd> opened;
  for (Destination& destination : port_.destinations) {
    RDMAD_ASSIGN_OR_RETURN(opened.emplace_back(), OpenFor(destination, interface, buffer_bytes_));
  }
  const std::lock_guard lock(mutex_);
  sockets_ = std::move(opened);
  drops_seen_.assign(sockets_.size(), 0);
  return absl::OkStatus();
}

void DestinationSockets::Close() {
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

void DestinationSockets::KeepCounting() const {
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) CountKernelDrops();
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
