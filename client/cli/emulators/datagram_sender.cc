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

absl::Status SendFrom(const UniqueFd& fd, const Host& own, std::span<SocketAddress> all) {
  const SocketAddress& to = all.front();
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
  for (SocketAddress& each : all) each = SocketAddress(each.host(), each.port(), interface);
  return SetSocketOption(fd, IPPROTO_IPV6, IPV6_MULTICAST_IF, interface);
}

absl::Status SetHopLimit(const UniqueFd& fd, bool is_ipv4, int limit) {
  const int level = is_ipv4 ? IPPROTO_IP : IPPROTO_IPV6;
  RDMAD_RETURN_IF_ERROR(SetSocketOption(fd, level, is_ipv4 ? IP_TTL : IPV6_UNICAST_HOPS, limit));
  return SetSocketOption(fd, level, is_ipv4 ? IP_MULTICAST_TTL : IPV6_MULTICAST_HOPS, limit);
}

}  // namespace

absl::StatusOr<DatagramSender> DatagramSender::Open(const Route& route) {
  std::vector<SocketAddress> all = route.to;
  const SocketAddress& to = route.to.front();
  for (const SocketAddress& each : all) {
    if (!each.is_any() && each.port() != 0 && each.is_ipv4() == to.is_ipv4()) continue;
    return absl::InvalidArgumentError("nothing can be sent to " + each.ToString() +
                                      "; give the receiver's own address and port, or a group" +
                                      (all.size() > 1 ? ", all of one IP version" : ""));
  }
  RDMAD_ASSIGN_OR_RETURN(UniqueFd fd, OpenUdpSocket(to));
  RDMAD_RETURN_IF_ERROR(SetSocketOption(fd, SOL_SOCKET, SO_BROADCAST, 1));
  if (route.from) RDMAD_RETURN_IF_ERROR(SendFrom(fd, *route.from, all));
  if (route.hop_limit) RDMAD_RETURN_IF_ERROR(SetHopLimit(fd, to.is_ipv4(), *route.hop_limit));
  return DatagramSender(std::move(fd), std::move(all));
}

// IPv4's 16-bit length includes its header, and IPv6's does not.
uint32_t DatagramSender::longest_payload() const { return to_.front().is_ipv4() ? 65507 : 65527; }

absl::Status DatagramSender::Run(FrameSource& source, const std::function<bool()>& should_stop) {
  std::vector<std::byte> buffer(kBytesPerCall);
  std::array<iovec, kDatagramsPerCall> payloads{};
  std::array<mmsghdr, kDatagramsPerCall> headers{};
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
      payloads[count] = {room.data(), next->length};
      SocketAddress& to = to_[next->destination];
      headers[count].msg_hdr = {
          .msg_name = &to, .msg_namelen = to.size(), .msg_iov = &payloads[count], .msg_iovlen = 1};
      ++count;
      room = room.subspan(next->length);
      RDMAD_ASSIGN_OR_RETURN(next, source.Next());
    }
    if (count == 0) return absl::AbortedError("the frames to send changed while they were read");
    RDMAD_RETURN_IF_ERROR(SendAll(std::span(headers).first(count), should_stop));
  }
  return absl::OkStatus();
}

absl::Status DatagramSender::SendAll(std::span<mmsghdr> headers,
                                     const std::function<bool()>& should_stop) {
  for (size_t sent = 0; sent < headers.size();) {
    const int count = sendmmsg(fd_.get(), &headers[sent], headers.size() - sent, 0);
    if (const int error = errno; count < 0 && error != EAGAIN && error != EINTR) {
      return SystemError(
          error,
          "cannot send to " +
              static_cast<SocketAddress*>(headers[sent].msg_hdr.msg_name)->ToString(),
          "check the route there, and for a group or 255.255.255.255 give --from");
    }
    if (count < 0) {
      if (should_stop()) return Interrupted();
      pollfd room{.fd = fd_.get(), .events = POLLOUT};
      PollUntil({&room, 1}, Clock::now() + kLongestWait);
    }
    for (int i = 0; i < count; ++i, ++frame_count_) byte_count_ += headers[sent++].msg_len;
  }
  return absl::OkStatus();
}

}  // namespace rdmad
