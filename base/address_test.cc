#include "base/address.h"

#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

TEST(Gid, TakesEverySpellingOfOneAddress) {
  for (const char* text : {
           "192.168.1.10",
           " 192.168.1.10\r\n",
           "::ffff:192.168.1.10",
           "::FFFF:C0A8:10A",
           "0000:0000:0000:0000:0000:ffff:c0a8:010a",
           "00000000000000000000ffffc0a8010a",
           "00000000000000000000FFFFC0A8010A",
           "00:00:00:00:00:00:00:00:00:00:ff:ff:c0:a8:01:0a",
           "00:00:00:00:00:00:00:00:00:00:255:255:192:168:01:10",
       }) {
    const absl::StatusOr<Gid> gid = Gid::Parse(text);
    ASSERT_OK(gid) << text;
    EXPECT_EQ(gid->ToString(), "::ffff:192.168.1.10") << text;
    EXPECT_EQ(gid->ToIpString(), "192.168.1.10");
  }
}

TEST(Gid, RefusesSixteenBytesThatReadTwoWays) {
  EXPECT_THAT(Gid::Parse("20:01:00:00:00:00:00:00:00:00:00:00:00:00:00:10"),
              IsInvalid("as 2001::10 in hex and as 1401::a in decimal"));
  EXPECT_OK(Gid::Parse("00:00:00:00:00:00:00:00:00:00:00:00:00:00:00:01"));
}

TEST(Gid, RefusesWhatIsNoAddress) {
  for (const std::string& text :
       {std::string(), std::string("camera"), std::string("1.2.3"), std::string("1.2.3.256"),
        std::string("1.2.3.4/24"), std::string("1.2.3.4:4791"), std::string("1.2.3.4\0x", 9),
        std::string(31, 'a'), std::string(33, 'a'), std::string(31, 'a') + "g",
        std::string("0:0:0:0:0:0:0:0:0:0:255:255:256:1:1:1"),
        std::string("0:0:0:0:0:0:0:0:0:0:255:255:-1:1:1:1")}) {
    EXPECT_THAT(Gid::Parse(text), IsInvalid("is not an IP address or GID")) << text;
  }
  for (const char* zero : {"::", "0.0.0.0", "00000000000000000000000000000000"}) {
    EXPECT_THAT(Gid::Parse(zero), IsInvalid("all zeros"));
  }
}

TEST(Gid, KnowsItsKind) {
  EXPECT_TRUE(Need(Gid::Parse("fe80::1")).IsLinkLocal());
  EXPECT_FALSE(Need(Gid::Parse("2001:db8::1")).IsIpv4());
  for (const char* text : {"239.1.1.1", "255.255.255.255", "ff02::1"}) {
    EXPECT_TRUE(Need(Gid::Parse(text)).IsMulticastOrBroadcast()) << text;
  }
  EXPECT_FALSE(Need(Gid::Parse("223.1.1.1")).IsMulticastOrBroadcast());
}

TEST(Address, ReadsAndWritesTheOneLineForm) {
  const std::string text = "0007:00011a:abcdef:00000000000000000000ffffc0a8010a";
  const Address address = Need(Address::FromText(text + "\n"));
  EXPECT_EQ(address.lid, 7);
  EXPECT_EQ(address.qpn.value(), 0x11a);
  EXPECT_EQ(address.psn.value(), 0xabcdef);
  EXPECT_EQ(address.gid.ToIpString(), "192.168.1.10");
  EXPECT_EQ(address.ToText(), text);
  for (const std::string& bad : {text.substr(1), text + "0", text + ":", "x" + text.substr(1)}) {
    EXPECT_THAT(Address::FromText(bad), IsInvalid("LID:QPN:PSN:GID"));
  }
}

TEST(Uint24, RefusesATwentyFifthBit) {
  EXPECT_OK(Qpn::Check("qpn", 0xffffff));
  EXPECT_THAT(Qpn::Check("qpn", 0x1000000), IsInvalid("qpn is 16777216"));
}

TEST(Uint24, PsnDistanceGoesTheShortWayRound) {
  const Psn last = Psn::Truncate(Psn::kMax);
  EXPECT_EQ((last + 3).value(), 2);
  EXPECT_EQ(Psn() + -1, last);
  EXPECT_EQ(Distance(last, last + 3), 3);
  EXPECT_EQ(Distance(last + 3, last), -3);
  EXPECT_EQ(Distance(Psn(), Psn::Truncate(0x7fffff)), 0x7fffff);
  EXPECT_EQ(Distance(Psn(), Psn::Truncate(0x800000)), -0x800000);
}

}  // namespace
}  // namespace rdmad
