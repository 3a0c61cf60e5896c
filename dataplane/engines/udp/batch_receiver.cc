#include "dataplane/engines/udp/batch_receiver.h"

#include <cstring>

namespace rdmad::udp {
namespace {

int64_t KernelTimeOf(const msghdr& header) {
  const cmsghdr* const control = CMSG_FIRSTHDR(&header);
  if (control == nullptr || control->cmsg_type != SCM_TIMESTAMPNS) return 0;
  timespec time{};
  std::memcpy(&time, CMSG_DATA(control), sizeof(time));
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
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
                             .msg_control = envelope.time.data(),
                             .msg_controllen = envelope.time.size()};
}

bool BatchReceiver::Read(int fd, uint8_t destination, Ring<ReceiveRequest>& receives) {
  const size_t room = std::min(out_.size() - count_, receives.size());
  for (size_t i = 0; i < room; ++i) envelopes_[i].buffer = {receives[i].data, receives[i].length};
  // With MSG_TRUNC, a datagram that does not fit shows its true length.
  const size_t got = std::max(recvmmsg(fd, headers_.data(), room, MSG_TRUNC, nullptr), 0);
  for (size_t i = 0; i < got; ++i, ++count_) {
    sources_[count_] = {envelopes_[i].sender.host(), envelopes_[i].sender.port()};
    out_[count_] = {.id = receives.Pop().id,
                    .length = headers_[i].msg_len,
                    .destination = destination,
                    .source = &sources_[count_],
                    .time_ns = KernelTimeOf(headers_[i].msg_hdr)};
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
