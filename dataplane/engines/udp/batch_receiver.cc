#include "dataplane/engines/udp/batch_receiver.h"

#include <cstring>

namespace rdmad::udp {
namespace {

struct Arrival {
  int64_t time_ns = 0;
  // Of the socket so far. The kernel leaves out a count of 0.
  std::optional<uint32_t> drops;
};

Arrival ArrivalOf(msghdr& header) {
  Arrival arrival;
  for (cmsghdr* item = CMSG_FIRSTHDR(&header); item != nullptr; item = CMSG_NXTHDR(&header, item)) {
    if (item->cmsg_type == SO_RXQ_OVFL) {
      std::memcpy(&arrival.drops.emplace(), CMSG_DATA(item), sizeof(uint32_t));
    } else if (item->cmsg_type == SCM_TIMESTAMPNS) {
      timespec time{};
      std::memcpy(&time, CMSG_DATA(item), sizeof(time));
      arrival.time_ns = time.tv_sec * 1'000'000'000 + time.tv_nsec;
    }
  }
  return arrival;
}

}  // namespace

BatchReceiver::BatchReceiver() {
  for (size_t i = 0; i < kBatchSize; ++i) Prepare(i);
}

void BatchReceiver::Prepare(size_t index) {
  Envelope& envelope = envelopes_[index];
  headers_[index].msg_hdr = {.msg_name = &envelope.sender,
                             .msg_namelen = sizeof(envelope.sender),
                             .msg_iov = &envelope.buffer,
                             .msg_iovlen = 1,
                             .msg_control = envelope.control.data(),
                             .msg_controllen = envelope.control.size()};
}

bool BatchReceiver::Read(int fd, uint8_t destination, Ring<ReceiveRequest>& receives,
                         SocketLosses& losses) {
  const size_t room = std::min(out_.size() - count_, receives.size());
  for (size_t i = 0; i < room; ++i) envelopes_[i].buffer = {receives[i].data, receives[i].length};
  // With MSG_TRUNC, a datagram that does not fit shows its true length.
  const size_t got = std::max(recvmmsg(fd, headers_.data(), room, MSG_TRUNC, nullptr), 0);
  for (size_t i = 0; i < got; ++i, ++count_) {
    sources_[count_] = {envelopes_[i].sender.host(), envelopes_[i].sender.port()};
    const Arrival arrival = ArrivalOf(headers_[i].msg_hdr);
    out_[count_] = {.id = receives.Pop().id,
                    .length = headers_[i].msg_len,
                    .destination = destination,
                    .source = &sources_[count_],
                    .time_ns = arrival.time_ns};
    if (arrival.drops) out_[count_].FollowLoss(losses.Before(destination, *arrival.drops));
    Prepare(i);
  }
  return got == room;
}

void BatchReceiver::Flush(Ring<ReceiveRequest>& receives) {
  while (!full() && !receives.empty()) {
    out_[count_++] = {.id = receives.Pop().id, .status = CompletionStatus::kFlushed};
  }
}

}  // namespace rdmad::udp
