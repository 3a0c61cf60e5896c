#include "dataplane/engines/soft/packet.h"

#include <random>

#include "absl/strings/escaping.h"
#include "dataplane/engines/soft/icrc.h"
#include "dataplane/engines/soft/udp_socket.h"
#include "tests/matchers/matchers.h"

namespace rdmad::soft {
namespace {

std::vector<std::byte> FromHex(const char* hex) {
  const std::string text = absl::HexStringToBytes(hex);
  const auto bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

// scapy.contrib.roce built these two, from 192.0.2.1:49152 to 192.0.2.2:4791: SEND_ONLY with
// immediate 0x01020304 and payload "hello", QPN 0x123456, PSN 0xabcdef, ACK requested.
constexpr const char* kWithIpIdZero = "0570ffff0012345680abcdef0102030468656c6c6f0000007747f6d1";
constexpr const char* kWithIpIdBeef = "0570ffff0012345680abcdef0102030468656c6c6f0000000dd11829";

SocketAddress From() { return {Need(Gid::Parse("192.0.2.1")), 49152}; }
SocketAddress To() { return {Need(Gid::Parse("192.0.2.2")), kRoceUdpPort}; }

TEST(Packet, DecodesAndEncodesAsScapyDoes) {
  const std::vector<std::byte> wire = FromHex(kWithIpIdZero);
  const std::optional<Packet> packet = Decode(wire);
  ASSERT_TRUE(packet);
  EXPECT_EQ(packet->opcode, Opcode::kSendOnlyWithImmediate);
  EXPECT_EQ(packet->destination.value(), 0x123456);
  EXPECT_EQ(packet->psn.value(), 0xabcdef);
  EXPECT_TRUE(packet->ack_requested);
  EXPECT_EQ(packet->immediate, 0x01020304);
  EXPECT_THAT(FromHex("68656c6c6f"), ::testing::ElementsAreArray(packet->payload));

  std::array<std::byte, kLargestDatagram> buffer{};
  const std::span<std::byte> encoded = Encode(*packet, buffer);
  WriteIcrc(From(), To(), encoded);
  EXPECT_THAT(wire, ::testing::ElementsAreArray(encoded));
}

TEST(Packet, RefusesWhatIsCutShortOrMisshapen) {
  for (const char* hex : {
           "",
           "0400ffff0000001100000000",                                  // No ICRC.
           "0400ffff000000110000000000000000aa",                        // Not whole words.
           "0401ffff000000110000000000000000",                          // Version 1.
           "0430ffff000000110000000000000000",                          // Padding, but no payload.
           "0500ffff000000110000000000000000",                          // No immediate.
           "2a00ffff000000110000000000000000000000000000000000000000",  // A short RETH.
           "1100ffff000000110000000000000000",  // No acknowledgement header.
       }) {
    EXPECT_FALSE(Decode(FromHex(hex))) << hex;
  }
  EXPECT_TRUE(Decode(std::vector<std::byte>(kLargestDatagram)));
  EXPECT_FALSE(Decode(std::vector<std::byte>(kLargestDatagram + 4)));
}

TEST(Icrc, MatchesWhateverTheIpId) {
  EXPECT_TRUE(IcrcMatches(From(), To(), FromHex(kWithIpIdZero)));
  EXPECT_TRUE(IcrcMatches(From(), To(), FromHex(kWithIpIdBeef)));
  EXPECT_FALSE(IcrcMatches(To(), From(), FromHex(kWithIpIdBeef)));
}

TEST(Icrc, CatchesFlippedBitsButForThoseThatRoutersMayChange) {
  std::mt19937 random(1);
  std::vector<std::byte> datagram(kLargestDatagram);
  for (std::byte& byte : datagram) byte = static_cast<std::byte>(random());
  WriteIcrc(From(), To(), datagram);

  constexpr size_t kCongestionByte = 4;
  size_t missed = 0;
  for (size_t bit = 0; bit < datagram.size() * 8; ++bit) {
    datagram[bit / 8] ^= std::byte{1} << bit % 8;
    const bool matches = IcrcMatches(From(), To(), datagram);
    datagram[bit / 8] ^= std::byte{1} << bit % 8;
    if (bit / 8 == kCongestionByte) {
      EXPECT_TRUE(matches);
    } else {
      missed += matches;
    }
  }
  EXPECT_EQ(missed, 0);
}

}  // namespace
}  // namespace rdmad::soft
