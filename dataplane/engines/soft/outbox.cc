#include "dataplane/engines/soft/outbox.h"

#include <netinet/udp.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/copy.h"
#include "dataplane/engines/soft/icrc.h"
#include "dataplane/engines/soft/ip_options.h"

namespace rdmad::soft {
namespace {

template <typename Value>
void AddControl(msghdr& header, int level, int type, Value value) {
  auto* control = reinterpret_cast<cmsghdr*>(static_cast<std::byte*>(header.msg_control) +
                                             header.msg_controllen);
  *control = {.cmsg_len = CMSG_LEN(sizeof(value)), .cmsg_level = level, .cmsg_type = type};
  std::memcpy(CMSG_DATA(control), &value, sizeof(value));
  header.msg_controllen += CMSG_SPACE(sizeof(value));
}

}  // namespace

Outbox::Outbox(int fd, const SocketAddress& local) : fd_(fd), local_(local) {
  // A kernel that lacks the option ignores its control message, and would send one huge datagram.
  const int none = 0;
  can_offload_ = setsockopt(fd, IPPROTO_UDP, UDP_SEGMENT, &none, sizeof(none)) == 0;
}

void Outbox::LeaveOutChecksums() {
  const int on = 1;
  setsockopt(fd_, local_.is_ipv4() ? SOL_SOCKET : int{IPPROTO_UDP},
             local_.is_ipv4() ? SO_NO_CHECK : UDP_NO_CHECK6_TX, &on, sizeof(on));
  can_offload_ = false;
}

bool Outbox::CanJoin(size_t bytes, const SocketAddress& to, const Way& way) const {
  if (empty()) return false;
  const Run& run = runs_[end_ - 1];
  return run.takes_more && bytes <= run.segment_bytes && run.to.IsSameHost(to) &&
         run.to.port() == to.port() && run.way == way;
}

Outbox::Queued Outbox::Queue(const Packet& packet, const SocketAddress& to, const Way& way,
                             Manner manner) {
  const std::span<const std::byte> payload = packet.payload;
  const bool lends = manner.lends && payload.size() >= kLeastLentBytes && payload.size() % 4 == 0;
  const auto room = std::span(arena_).subspan(used_bytes_).first<kLargestDatagram>();
  const std::span<std::byte> datagram = lends ? EncodeAround(packet, room) : Encode(packet, room);
  used_bytes_ += datagram.size();
  const bool offload = manner.offloads && can_offload_;
  const bool joins = offload && CanJoin(datagram.size(), to, way);
  if (!joins) {
    runs_[end_++] = {.to = to,
                     .way = way,
                     .segment_bytes = static_cast<uint16_t>(datagram.size()),
                     .bytes = {.iov_base = datagram.data()}};
  }
  Run& run = runs_[end_ - 1];
  // The IP ID of a run's segments counts up from 0.
  if (lends) {
    WriteIcrcAround(local_, to, datagram, payload, run.segment_count++);
    loans_[loan_count_++] = {PlaceOfPayload(datagram, payload.size()).data(), payload};
  } else {
    WriteIcrc(local_, to, datagram, run.segment_count++);
  }
  run.bytes.iov_len += datagram.size();
  // Only the last may be shorter.
  run.takes_more = offload && datagram.size() == run.segment_bytes &&
                   run.segment_count < kMostSegments &&
                   run.bytes.iov_len + run.segment_bytes <= kLongestRunBytes;
  return {datagram, joins};
}

msghdr Outbox::HeaderOf(Run& run, std::span<iovec> ranges) const {
  msghdr header{.msg_name = &run.to,
                .msg_namelen = run.to.size(),
                .msg_iov = ranges.data(),
                .msg_iovlen = ranges.size(),
                .msg_control = run.controls.data()};
  if (run.segment_count > 1) AddControl(header, IPPROTO_UDP, UDP_SEGMENT, run.segment_bytes);
  if (run.way.traffic_class != 0 || run.way.hop_limit != Marking::kDefaultHopLimit) {
    const IpOptions& ip = IpOptions::For(run.to);
    AddControl<int>(header, ip.level, ip.traffic_class, run.way.traffic_class);
    AddControl<int>(header, ip.level, ip.hop_limit, run.way.hop_limit);
  }
  if (const uint32_t egress = run.way.egress; egress != 0 && local_.is_ipv4()) {
    AddControl(header, IPPROTO_IP, IP_PKTINFO,
               in_pktinfo{static_cast<int>(egress), local_.ipv4.sin_addr});
  } else if (egress != 0) {
    AddControl(header, IPPROTO_IPV6, IPV6_PKTINFO, in6_pktinfo{local_.ipv6.sin6_addr, egress});
  }
  return header;
}

void Outbox::Describe() {
  const Loan* loan = loans_.data();
  const Loan* const loans_end = loan + loan_count_;
  iovec* range = ranges_.data();
  for (size_t i = begin_; i < end_; ++i) {
    iovec* const first = range;
    auto* next = static_cast<std::byte*>(runs_[i].bytes.iov_base);
    const std::byte* const end = next + runs_[i].bytes.iov_len;
    for (; loan != loans_end && loan->place < end; ++loan) {
      *range++ = {next, static_cast<size_t>(loan->place - next)};
      *range++ = {const_cast<std::byte*>(loan->payload.data()), loan->payload.size()};
      next = loan->place + loan->payload.size();
    }
    *range++ = {next, static_cast<size_t>(end - next)};
    headers_[i].msg_hdr = HeaderOf(runs_[i], {first, range});
  }
}

void Outbox::CopyLoans() {
  for (const Loan& loan : std::span(loans_).first(std::exchange(loan_count_, 0))) {
    CopyAll(loan.payload, loan.place);
  }
}

void Outbox::Send() {
  if (empty()) return;
  Describe();
  while (!empty()) {
    const int sent = sendmmsg(fd_, &headers_[begin_], end_ - begin_, 0);
    if (sent > 0) {
      begin_ += sent;
      continue;
    }
    const int error = errno;
    CopyLoans();
    if (error == EAGAIN) return;
    const Run& refused = runs_[begin_++];
    if (refused.segment_count == 1) {
      failures_.Add();
      continue;
    }
    // These say that the device or the route cannot offload; others may pass.
    if (error == EIO || error == EINVAL) can_offload_ = false;
    SendSingly(refused);
  }
  begin_ = end_ = used_bytes_ = loan_count_ = 0;
}

void Outbox::SendSingly(const Run& run) {
  Run one = run;
  one.segment_count = 1;
  for (std::span rest(static_cast<std::byte*>(run.bytes.iov_base), run.bytes.iov_len);
       !rest.empty(); rest = rest.subspan(one.bytes.iov_len)) {
    const std::span datagram = rest.first(std::min<size_t>(rest.size(), run.segment_bytes));
    WriteIcrc(local_, run.to, datagram);
    one.bytes = {.iov_base = datagram.data(), .iov_len = datagram.size()};
    const msghdr header = HeaderOf(one, {&one.bytes, 1});
    if (sendmsg(fd_, &header, 0) < 0) failures_.Add();
  }
}

}  // namespace rdmad::soft
