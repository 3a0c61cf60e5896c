#include "client/cli/emulators/datagram_sender.h"

#include <array>

#include "base/sockets.h"
#include "base/status.h"
#include "net/interfaces.h"

namespace rdmad {
namespace {

constexpr size_t kDatagramsPerCall = 32;
// Room for the longest datagram, and little enough to stay in the cache.
constexpr size_t kBytesPerCall = 256 << 10;
constexpr std::chrono::milliseconds kLongestWait{100};

absl::Status Interrupted() { return absl::CancelledError("interrupted"); }

absl::Status SendFrom(const UniqueFd& fd, const Host& own, SocketAddress& to) {
  const Gid& from = *own.address;
  RDMAD_ASSIGN_OR_RETURN(const std::optional<NetworkInterface> link, FindInterface(from, own.zone));
  if (!link || from.IsIpv4() != to.is_ipv4()) {
    return absl::InvalidArgumentError(
        "cannot send from " + from.ToIpString() +
        "; give an address that `ip address` lists, of the destination's IP version");
  }
  const uint32_t interface = link->index;
  const SocketAddress local(from, 0, interface);
  if (bind(fd.get(), &local.generic, local.size()) != 0) {
    const int error = errno;
    return SystemError(error, "cannot send from " + from.ToIpString());
  }
  // On IPv4, Linux sends multicast out of the interface that has the source address.
  if (to.is_ipv4()) return absl::OkStatus();
  to = SocketAddress(to.host(), to.port(), interface);
  return SetSocketOption(fd, IPPROTO_IPV6, IPV6_MULTICAST_IF, interface);
}

absl::Status SetHopLimit(const UniqueFd& fd, bool is_ipv4, int limit) {
  const int level = is_ipv4 ? IPPROTO_IP : IPPROTO_IPV6;
  RDMAD_RETURN_IF_ERROR(SetSocketOption(fd, level, is_ipv4 ? IP_TTL : IPV6_UNICAST_HOPS, limit));
  return SetSocketOption(fd, level, is_ipv4 ? IP_MULTICAST_TTL : IPV6_MULTICAST_HOPS, limit);
}

}  // namespace

absl::StatusOr<DatagramSender> DatagramSender::Open(const Route& route) {
  SocketAddress to = route.to;
  if (to.is_any() || to.port() == 0) {
    return absl::InvalidArgumentError("nothing can be sent to " + to.ToString() +
                                      "; give the receiver's own address and port, or a group");
  }
  RDMAD_ASSIGN_OR_RETURN(UniqueFd fd, OpenUdpSocket(to));
  RDMAD_RETURN_IF_ERROR(SetSocketOption(fd, SOL_SOCKET, SO_BROADCAST, 1));
  if (route.from) RDMAD_RETURN_IF_ERROR(SendFrom(fd, *route.from, to));
  if (route.hop_limit) RDMAD_RETURN_IF_ERROR(SetHopLimit(fd, to.is_ipv4(), *route.hop_limit));
  return DatagramSender(std::move(fd), to);
}

// IPv4's 16-bit length includes its header, and IPv6's does not.
uint32_t DatagramSender::longest_payload() const { return to_.is_ipv4() ? 65507 : 65527; }

absl::Status DatagramSender::Run(FrameSource& source, const std::function<bool()>& should_stop) {
  std::vector<std::byte> buffer(kBytesPerCall);
  std::array<iovec, kDatagramsPerCall> payloads{};
  RDMAD_ASSIGN_OR_RETURN(std::optional<FrameSource::Planned> next, source.Next());
  const Clock::time_point start = Clock::now();
  while (next) {
    if (should_stop()) return Interrupted();
    const Clock::time_point now = Clock::now();
    if (now < start + next->due) {
      PollUntil({}, std::min(start + next->due, now + kLongestWait));
      continue;
    }
    size_t count = 0;
    for (std::span<std::byte> room = buffer; next && count < payloads.size() &&
                                             next->length <= room.size() &&
                                             start + next->due <= now;) {
      source.Fill(room.first(next->length));
      payloads[count++] = {room.data(), next->length};
      room = room.subspan(next->length);
      RDMAD_ASSIGN_OR_RETURN(next, source.Next());
    }
    if (count == 0) return absl::AbortedError("the frames to send changed while they were read");
    RDMAD_RETURN_IF_ERROR(SendAll(std::span(payloads).first(count), should_stop));
  }
  return absl::OkStatus();
}

absl::Status DatagramSender::SendAll(std::span<iovec> payloads,
                                     const std::function<bool()>& should_stop) {
  std::array<mmsghdr, kDatagramsPerCall> headers{};
  for (size_t i = 0; i < payloads.size(); ++i) {
    headers[i].msg_hdr = {
        .msg_name = &to_, .msg_namelen = to_.size(), .msg_iov = &payloads[i], .msg_iovlen = 1};
  }
  for (size_t sent = 0; sent < payloads.size();) {
    const int count = sendmmsg(fd_.get(), &headers[sent], payloads.size() - sent, 0);
    if (const int error = errno; count < 0 && error != EAGAIN && error != EINTR) {
      return SystemError(error, "cannot send to " + to_.ToString(),
                         "check the route there, and for a group or 255.255.255.255 give --from");
    }
    if (count < 0) {
      if (should_stop()) return Interrupted();
      pollfd room{.fd = fd_.get(), .events = POLLOUT};
      PollUntil({&room, 1}, Clock::now() + kLongestWait);
    }
    for (int i = 0; i < count; ++i, ++frame_count_) byte_count_ += payloads[sent++].iov_len;
  }
  return absl::OkStatus();
}

}  // namespace rdmad
