#include "dataplane/engines/soft/outbox.h"

#include <poll.h>

#include <random>

#include "dataplane/engines/soft/udp_socket.h"
#include "tests/matchers/matchers.h"

namespace rdmad::soft {
namespace {

using Datagrams = std::vector<std::vector<std::byte>>;

// What arrives of packets of many kinds and sizes.
Datagrams SendMixed(UdpSocket& from, UdpSocket& to, Outbox::Manner manner) {
  std::mt19937 random(1);
  std::vector<std::byte> bytes(size_t{2} * kMaxMtu);
  for (std::byte& each : bytes) each = static_cast<std::byte>(random());
  size_t count = 0;
  for (const Opcode opcode : {Opcode::kSendMiddle, Opcode::kWriteOnlyWithImmediate}) {
    for (const size_t size : {4096, 4096, 4096, 2048, 4095, 8, 0, 4096}) {
      const Packet packet{.opcode = opcode,
                          .psn = Psn::Truncate(count++),
                          .reth = {1, 2, 3},
                          .immediate = 4,
                          .payload = std::span(bytes).subspan(random() % kMaxMtu, size)};
      from.outbox().Queue(packet, to.address(), {}, manner);
    }
  }
  from.outbox().Send();
  Datagrams arrived;
  for (pollfd readable{to.fd(), POLLIN};
       arrived.size() < count && poll(&readable, 1, 10'000) > 0;) {
    for (to.inbox().Receive(); !to.inbox().empty(); to.inbox().Pop()) {
      const std::span<const std::byte> datagram = to.inbox().Peek().bytes;
      arrived.emplace_back(datagram.begin(), datagram.end());
    }
  }
  EXPECT_EQ(arrived.size(), count);
  return arrived;
}

TEST(OutboxTest, APayloadThatIsLentLeavesAsOneThatIsCopied) {
  const SocketAddress loopback(Need(Gid::Parse("127.0.0.1")), 0);
  const auto from = Need(UdpSocket::Bind(loopback, 1 << 20));
  const auto to = Need(UdpSocket::Bind(loopback, 1 << 20));
  EXPECT_EQ(SendMixed(*from, *to, {.offloads = true, .lends = true}),
            SendMixed(*from, *to, {.offloads = true}));
  const Datagrams singly = SendMixed(*from, *to, {});
  EXPECT_EQ(SendMixed(*from, *to, {.lends = true}), singly);

  // The kernel then refuses a run.
  const int on = 1;
  ASSERT_EQ(setsockopt(from->fd(), SOL_SOCKET, SO_NO_CHECK, &on, sizeof(on)), 0);
  const Datagrams refused = SendMixed(*from, *to, {.offloads = true, .lends = true});
  EXPECT_EQ(refused, singly);
}

}  // namespace
}  // namespace rdmad::soft
