#include "dataplane/engines/soft/inbox.h"

#include <netinet/udp.h>

#include <algorithm>
#include <cstring>

namespace rdmad::soft {

Inbox::Inbox(int fd)
    : fd_(fd),
      buffers_(std::make_unique_for_overwrite<std::array<std::byte, kMostRuns * kBufferBytes>>()) {
  for (size_t i = 0; i < kMostRuns; ++i) {
    vectors_[i] = {.iov_base = &(*buffers_)[i * kBufferBytes], .iov_len = kBufferBytes};
    headers_[i].msg_hdr = {.msg_name = &peers_[i],
                           .msg_namelen = sizeof(peers_[i]),
                           .msg_iov = &vectors_[i],
                           .msg_iovlen = 1,
                           .msg_control = controls_[i].bytes.data(),
                           .msg_controllen = controls_[i].bytes.size()};
  }
  // A kernel without it cuts the runs up itself.
  const int on = 1;
  setsockopt(fd, IPPROTO_UDP, UDP_GRO, &on, sizeof(on));
}

bool Inbox::Receive() {
  if (!empty()) return false;
  begin_ = 0;
  end_ = std::max(recvmmsg(fd_, headers_.data(), runs_to_ask_, 0, nullptr), 0);
  if (empty()) return false;
  size_t bytes = 1;
  for (size_t i = 0; i < end_; ++i) bytes += headers_[i].msg_len;
  runs_to_ask_ = std::clamp<size_t>(kBatchBytes * end_ / bytes, 1, kMostRuns);
  OpenRun();
  return true;
}

void Inbox::OpenRun() {
  msghdr& header = headers_[begin_].msg_hdr;
  rest_ = {static_cast<const std::byte*>(header.msg_iov->iov_base), headers_[begin_].msg_len};
  place_in_run_ = 0;
  int segment_bytes = 0;
  // No other control message is asked for.
  if (const cmsghdr* control = CMSG_FIRSTHDR(&header)) {
    std::memcpy(&segment_bytes, CMSG_DATA(control), sizeof(segment_bytes));
  }
  segment_bytes_ = segment_bytes > 0 ? segment_bytes : rest_.size();
  header.msg_controllen = controls_[begin_].bytes.size();
}

}  // namespace rdmad::soft
