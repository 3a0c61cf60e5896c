// The ceiling for the soft engine: one thread calls sendmmsg and another recvmmsg, on loopback,
// with no header, CRC, copy or acknowledgement. Prints the datagrams received per second.
//
// With a port of 127.0.0.1 in place of the receiver, the same sender floods that, and prints the
// seconds that it took.
//
// With "offload", as many datagrams as fit 64 KiB cross the kernel as one.
//
// Usage: bare_udp COUNT BYTES SENDER_CPU RECEIVER_CPU|:PORT [offload]
#include <netinet/in.h>
#include <netinet/udp.h>
#include <sched.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

namespace {

// As in the soft engine.
constexpr size_t kBatch = 32;
constexpr size_t kLongestRunBytes = 65400;
constexpr size_t kMostSegments = 64;
constexpr size_t kBatchBytes = 256 << 10;
constexpr int kSocketBufferBytes = 8 << 20;

void Require(bool ok, const char* what) {
  if (ok) return;
  std::perror(what);
  std::exit(1);
}

void PinTo(size_t cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  Require(sched_setaffinity(0, sizeof(set), &set) == 0, "sched_setaffinity");
}

struct Batch {
  explicit Batch(size_t bytes)
      : size(std::clamp<size_t>(kBatchBytes / bytes, 1, kBatch)), memory(kBatch * bytes, 'x') {
    for (size_t i = 0; i < kBatch; ++i) {
      vectors[i] = {&memory[i * bytes], bytes};
      headers[i].msg_hdr = {.msg_iov = &vectors[i], .msg_iovlen = 1};
    }
  }

  const size_t size;
  std::vector<char> memory;
  std::array<iovec, kBatch> vectors{};
  std::array<mmsghdr, kBatch> headers{};
};

int OpenSocket(int buffer_option) {
  const int fd = socket(AF_INET, SOCK_DGRAM, 0);
  Require(setsockopt(fd, SOL_SOCKET, buffer_option, &kSocketBufferBytes, sizeof(int)) == 0,
          "socket");
  return fd;
}

void Flood(int out, uint64_t count, size_t bytes, size_t cpu) {
  PinTo(cpu);
  Batch batch(bytes);
  for (uint64_t left = count; left > 0;) {
    const int sent = sendmmsg(out, batch.headers.data(), std::min<uint64_t>(batch.size, left), 0);
    Require(sent > 0, "sendmmsg");
    left -= sent;
  }
}

double SecondsSince(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5 && argc != 6) {
    std::fputs("usage: bare_udp COUNT BYTES SENDER_CPU RECEIVER_CPU|:PORT [offload]\n", stderr);
    return 2;
  }
  const auto number = [&](int index) { return std::strtoull(argv[index], nullptr, 10); };

  const int in = OpenSocket(SO_RCVBUF);
  const int out = OpenSocket(SO_SNDBUF);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  const bool only_sends = argv[4][0] == ':';
  if (only_sends) {
    address.sin_port = htons(std::atoi(argv[4] + 1));
  } else {
    Require(bind(in, generic, size) == 0 && getsockname(in, generic, &size) == 0, "bind");
  }
  // Connecting saves a route look-up per datagram, which the soft engine has to pay.
  Require(connect(out, generic, size) == 0, "connect");

  const int bytes = static_cast<int>(number(2));
  const size_t segments = argc == 6 ? std::min(kLongestRunBytes / bytes, kMostSegments) : 1;
  const int on = 1;
  Require(segments == 1 || (setsockopt(out, IPPROTO_UDP, UDP_SEGMENT, &bytes, sizeof(bytes)) == 0 &&
                            setsockopt(in, IPPROTO_UDP, UDP_GRO, &on, sizeof(on)) == 0),
          "offload");

  const auto start = std::chrono::steady_clock::now();
  if (only_sends) {
    Flood(out, number(1) / segments, bytes * segments, number(3));
    std::printf("%.6f\n", SecondsSince(start));
    return 0;
  }
  std::atomic<bool> all_sent = false;
  const std::jthread sender([&] {
    Flood(out, number(1) / segments, bytes * segments, number(3));
    all_sent = true;
  });

  // Spinning spares the sender the cost of waking the receiver.
  PinTo(number(4));
  Batch batch(bytes * segments);
  uint64_t received = 0;
  for (bool finished = false; !finished;) {
    finished = all_sent;
    for (int count = 0;
         (count = recvmmsg(in, batch.headers.data(), batch.size, MSG_DONTWAIT, nullptr)) > 0;) {
      for (int i = 0; i < count; ++i) received += batch.headers[i].msg_len;
    }
  }
  std::printf("%.0f\n", static_cast<double>(received) / bytes / SecondsSince(start));
}
