// The ceiling for the soft engine: one thread calls sendmmsg and another recvmmsg, on loopback,
// with no header, CRC, copy or acknowledgement. Prints the datagrams received per second.
//
// With a port of 127.0.0.1 in place of the receiver, the same sender floods that, and prints the
// seconds that it took.
//
// With "offload", as many datagrams as fit 64 KiB cross the kernel as one. With "jungfrau" or
// "spead" they have that format's headers. With the first, or "unsummed", they have no UDP
// checksum, as from an FPGA.
//
// Usage: bare_udp COUNT BYTES SENDER_CPU RECEIVER_CPU|:PORT [WORD...] [rate=N]
#include <endian.h>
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
#include <cstring>
#include <span>
#include <string_view>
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

double SecondsSince(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// These write the header of a stream's datagram `n`.
void StampJungfrau(uint64_t n, std::span<char> datagram) {
  const std::array<uint64_t, 6> words = {
      htole64(1 + n / 128), htole64(n % 128 << 32), 0, 0, 0, htole64(uint64_t{0x0203} << 48)};
  std::memcpy(datagram.data(), words.data(), sizeof(words));
}

void StampSpead(uint64_t n, std::span<char> datagram) {
  constexpr uint64_t kPacketsInAHeap = 704;
  const uint64_t bytes = datagram.size() - 48;
  const auto item = [](uint64_t id, uint64_t value) { return htobe64(id << 48 | value); };
  const std::array<uint64_t, 6> words = {htobe64(0x5304'0206'0000'0005),
                                         item(0x8001, 1 + n / kPacketsInAHeap),
                                         item(0x8002, kPacketsInAHeap * bytes),
                                         item(0x8003, n % kPacketsInAHeap * bytes),
                                         item(0x8004, bytes),
                                         item(0x1000, 0)};
  std::memcpy(datagram.data(), words.data(), sizeof(words));
}

struct Stream {
  uint64_t count = 0;
  size_t bytes = 0;
  size_t segments = 1;
  void (*stamp)(uint64_t, std::span<char>) = nullptr;
  // Datagrams a second, or 0 for as many as go.
  double rate = 0;
};

void Flood(int out, const Stream& stream, size_t cpu) {
  PinTo(cpu);
  Batch batch(stream.bytes * stream.segments);
  const auto start = std::chrono::steady_clock::now();
  const uint64_t runs = stream.count / stream.segments;
  for (uint64_t done = 0; done < runs;) {
    const uint64_t first = done * stream.segments;
    while (stream.rate > 0 && SecondsSince(start) * stream.rate < static_cast<double>(first)) {
    }
    // A paced one is sent evenly, as by a detector.
    const uint64_t size = std::min<uint64_t>(stream.rate > 0 ? 1 : batch.size, runs - done);
    for (size_t i = 0; stream.stamp != nullptr && i < size * stream.segments; ++i) {
      stream.stamp(first + i, std::span(batch.memory).subspan(i * stream.bytes, stream.bytes));
    }
    const int sent = sendmmsg(out, batch.headers.data(), size, 0);
    Require(sent > 0, "sendmmsg");
    done += sent;
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 5) {
    std::fputs("usage: bare_udp COUNT BYTES SENDER_CPU RECEIVER_CPU|:PORT [WORD...]\n", stderr);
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
  Stream stream{.count = number(1), .bytes = number(2)};
  bool is_summed = true;
  for (const std::string_view word : std::span(argv, argc).subspan(5)) {
    if (word == "offload") stream.segments = std::min(kLongestRunBytes / bytes, kMostSegments);
    if (word == "jungfrau") stream.stamp = StampJungfrau;
    if (word == "jungfrau" || word == "unsummed") is_summed = false;
    if (word == "spead") stream.stamp = StampSpead;
    if (word.starts_with("rate=")) stream.rate = std::atof(&word[5]);
  }
  const size_t segments = stream.segments;
  const int on = 1;
  Require(is_summed || setsockopt(out, SOL_SOCKET, SO_NO_CHECK, &on, sizeof(on)) == 0,
          "SO_NO_CHECK");
  Require(segments == 1 || (setsockopt(out, IPPROTO_UDP, UDP_SEGMENT, &bytes, sizeof(bytes)) == 0 &&
                            setsockopt(in, IPPROTO_UDP, UDP_GRO, &on, sizeof(on)) == 0),
          "offload");

  const auto start = std::chrono::steady_clock::now();
  if (only_sends) {
    Flood(out, stream, number(3));
    std::printf("%.6f\n", SecondsSince(start));
    return 0;
  }
  std::atomic<bool> all_sent = false;
  const std::jthread sender([&] {
    Flood(out, stream, number(3));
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
