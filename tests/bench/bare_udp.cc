// The ceiling for the soft engine: one thread calls sendmmsg and another recvmmsg, on loopback,
// with no header, CRC, copy or acknowledgement. Prints the datagrams received per second.
//
// Usage: bare_udp COUNT BYTES SENDER_CPU RECEIVER_CPU
#include <netinet/in.h>
#include <sched.h>
#include <sys/socket.h>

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
  explicit Batch(size_t bytes) : memory(kBatch * bytes, 'x') {
    for (size_t i = 0; i < kBatch; ++i) {
      vectors[i] = {&memory[i * bytes], bytes};
      headers[i].msg_hdr = {.msg_iov = &vectors[i], .msg_iovlen = 1};
    }
  }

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

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) {
    std::fputs("usage: bare_udp COUNT BYTES SENDER_CPU RECEIVER_CPU\n", stderr);
    return 2;
  }
  const auto number = [&](int index) { return std::strtoull(argv[index], nullptr, 10); };

  const int in = OpenSocket(SO_RCVBUF);
  const int out = OpenSocket(SO_SNDBUF);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  // Connecting saves a route look-up per datagram, which the soft engine has to pay.
  Require(bind(in, generic, size) == 0 && getsockname(in, generic, &size) == 0 &&
              connect(out, generic, size) == 0,
          "bind and connect");

  std::atomic<bool> all_sent = false;
  const auto start = std::chrono::steady_clock::now();
  const std::jthread sender([&] {
    PinTo(number(3));
    Batch batch(number(2));
    for (uint64_t sent = 0; sent < number(1);) {
      const int count = sendmmsg(out, batch.headers.data(), kBatch, 0);
      Require(count > 0, "sendmmsg");
      sent += count;
    }
    all_sent = true;
  });

  // Spinning spares the sender the cost of waking the receiver.
  PinTo(number(4));
  Batch batch(number(2));
  uint64_t received = 0;
  for (bool finished = false; !finished;) {
    finished = all_sent;
    for (int count = 0;
         (count = recvmmsg(in, batch.headers.data(), kBatch, MSG_DONTWAIT, nullptr)) > 0;) {
      received += count;
    }
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  std::printf("%.0f\n", static_cast<double>(received) / elapsed.count());
}
