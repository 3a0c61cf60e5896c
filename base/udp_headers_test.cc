#include "base/udp_headers.h"

#include <random>

#include "absl/strings/escaping.h"
#include "tests/matchers/matchers.h"

namespace rdmad::udp {
namespace {

using enum Datagram::Verdict;

// scapy has built these: "hello" from port 1000 to port 7148.
constexpr const char* kPlain =
    "020000000002020000000001080045000021000100004011c8bfc0000209ef01010103e81bec000dea2168656c6c6"
    "f";
// With two VLAN tags and an IP option.
constexpr const char* kTagged =
    "02000000000202000000000188a800058100000608004600002500010000401133b7c0000209ef0101019404000003"
    "e81bec000dea2168656c6c6f";
constexpr const char* kIpv6 =
    "02000000000202000000000186dd60000000000d114020010db8000000000000000000000009ff1500000000000000"
    "0000000000000103e81bec000d6f5568656c6c6f";

std::vector<std::byte> FrameOf(const char* hex) {
  const std::string text = absl::HexStringToBytes(hex);
  const auto bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

Datagram::Verdict VerdictWith(size_t offset, uint8_t value) {
  std::vector<std::byte> frame = FrameOf(kPlain);
  frame[offset] = std::byte{value};
  return ParseEthernet(frame).verdict;
}

TEST(HeadersTest, FindsThePayloadBeforeAnyPadding) {
  for (const char* hex : {kPlain, kTagged, kIpv6}) {
    std::vector<std::byte> frame = FrameOf(hex);
    frame.resize(frame.size() + 13, std::byte{1});
    const Datagram datagram = ParseEthernet(frame);
    ASSERT_EQ(datagram.verdict, kWhole);
    EXPECT_EQ(datagram.source.ToString(), hex == kIpv6 ? "[2001:db8::9]:1000" : "192.0.2.9:1000");
    EXPECT_EQ(datagram.destination.ToString(), hex == kIpv6 ? "[ff15::1]:7148" : "239.1.1.1:7148");
    EXPECT_TRUE(std::ranges::equal(datagram.payload(), FrameOf("68656c6c6f")));
    EXPECT_TRUE(ChecksumsHold(datagram));
  }
}

TEST(HeadersTest, NamesEachFault) {
  EXPECT_EQ(VerdictWith(13, 0x06), kOtherProtocol);  // ARP
  EXPECT_EQ(VerdictWith(14, 0x55), kMalformed);      // version 5
  EXPECT_EQ(VerdictWith(14, 0x44), kMalformed);      // a header of 16 bytes
  EXPECT_EQ(VerdictWith(17, 19), kMalformed);        // shorter than its header
  EXPECT_EQ(VerdictWith(17, 34), kCutShort);
  EXPECT_EQ(VerdictWith(20, 0x20), kFragment);  // more follow
  EXPECT_EQ(VerdictWith(21, 1), kFragment);     // not the first
  EXPECT_EQ(VerdictWith(23, 6), kOtherProtocol);
  EXPECT_EQ(VerdictWith(39, 7), kMalformed);   // UDP shorter than its header
  EXPECT_EQ(VerdictWith(39, 14), kMalformed);  // UDP longer than the packet
}

TEST(HeadersTest, NoCutAndNoFlippedBitPassesForWhole) {
  for (const char* hex : {kPlain, kTagged, kIpv6}) {
    const std::vector<std::byte> frame = FrameOf(hex);
    for (size_t size = 0; size < frame.size(); ++size) {
      EXPECT_EQ(ParseEthernet(std::vector(frame.begin(), frame.begin() + size)).verdict, kCutShort);
    }
  }
  std::vector<std::byte> frame = FrameOf(kPlain);
  for (size_t bit = size_t{12} * 8; bit < frame.size() * 8; ++bit) {
    frame[bit / 8] ^= std::byte{1} << bit % 8;
    const Datagram datagram = ParseEthernet(frame);
    EXPECT_FALSE(datagram.verdict == kWhole && ChecksumsHold(datagram)) << bit;
    frame[bit / 8] ^= std::byte{1} << bit % 8;
  }
}

TEST(HeadersTest, APayloadNeverLeavesTheFrame) {
  std::mt19937 random(1);
  for (int round = 0; round < 100'000; ++round) {
    std::vector<std::byte> frame = FrameOf(std::array{kPlain, kTagged, kIpv6}[round % 3]);
    for (int i = 0; i < 3; ++i) frame[random() % frame.size()] = static_cast<std::byte>(random());
    const Datagram datagram = ParseEthernet(frame);
    if (datagram.verdict != kWhole) continue;
    ASSERT_LE(datagram.payload().data() + datagram.payload().size(), frame.data() + frame.size());
  }
}

TEST(HeadersTest, BuildsIpv6AsScapyDoes) {
  const std::vector<std::byte> theirs = FrameOf(kIpv6);
  const Datagram datagram = ParseEthernet(theirs);
  std::vector<std::byte> ours;
  BuildFrame(datagram.source, datagram.destination, datagram.payload(), ours);
  EXPECT_TRUE(std::ranges::equal(std::span(ours).subspan(12), std::span(theirs).subspan(12)));
  EXPECT_TRUE(std::ranges::equal(std::span(ours).first(6), FrameOf("333300000001")));
}

}  // namespace
}  // namespace rdmad::udp
