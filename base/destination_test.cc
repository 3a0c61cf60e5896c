#include "base/destination.h"

#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

std::vector<std::string> SpelledOut(std::string_view text) {
  std::vector<std::string> all;
  for (const Destination& one : Need(Destination::Parse(text))) all.push_back(one.ToString());
  return all;
}

absl::Status CheckPair(std::string_view first, std::string_view second) {
  return CheckDestinations(
      std::array{Need(Destination::Parse(first))[0], Need(Destination::Parse(second))[0]});
}

TEST(DestinationTest, ReadsEveryForm) {
  using testing::ElementsAre;
  for (const char* text :
       {"127.0.0.1:0", "0.0.0.0:7", "[::1]:7", "192.0.2.9@232.1.1.1:7", "2001:db8::9@[ff35::1]:7",
        "[fe80::1%eth0.5]:7", "239.1.1.1%eth1:7", "eth0:7"}) {
    EXPECT_THAT(SpelledOut(text), ElementsAre(text));
  }
  EXPECT_THAT(SpelledOut(" 192.0.2.9@239.1.1.255+1:0x10 "),
              ElementsAre("192.0.2.9@239.1.1.255:16", "192.0.2.9@239.1.2.0:16"));
  EXPECT_THAT(SpelledOut("239.1.1.1+0:7"), ElementsAre("239.1.1.1:7"));
  EXPECT_THAT(SpelledOut(":7002"), ElementsAre("0.0.0.0:7002"));
  EXPECT_THAT(SpelledOut("7002-7003"), ElementsAre("0.0.0.0:7002", "0.0.0.0:7003"));
  EXPECT_THAT(SpelledOut("239.1.1.0+1:7-8"),
              ElementsAre("239.1.1.0:7", "239.1.1.0:8", "239.1.1.1:7", "239.1.1.1:8"));
  EXPECT_EQ(SpelledOut("239.1.1.0+255:7").size(), 256);
}

TEST(DestinationTest, SaysWhatIsWrong) {
  for (const auto& [text, words] :
       std::map<std::string, std::string>{{"", "not IP:PORT"},
                                          {"239.1.1.1", "not IP:PORT"},
                                          {"a host:7", "not IP:PORT"},
                                          {"::1:7", "not IP:PORT"},
                                          {"8-7", "rising order"},
                                          {"0-7", "from 1"},
                                          {"239.1.1.0+1:1-129", "at most 256"},
                                          {"127.0.0.1%lo:7", "link-local"},
                                          {"239.1.1.1:65536", "not IP:PORT"},
                                          {"239.1.1.1:0", "port 0"},
                                          {"239.1.1.1+:7", "from 0 to 255"},
                                          {"239.1.1.1+256:7", "from 0 to 255"},
                                          {"239.255.255.255+1:7", "224.0.0.0/4"},
                                          {"127.0.0.1+1:7", "224.0.0.0/4"},
                                          {"[ff15::1]+1:7", "224.0.0.0/4"},
                                          {"255.255.255.255:7", "broadcast"},
                                          {"192.0.2.9@127.0.0.1:7", "only a multicast group"},
                                          {"239.1.1.2@239.1.1.1:7", "sender's own"},
                                          {"::1@239.1.1.1:7", "IP version"}}) {
    EXPECT_THAT(Destination::Parse(text), IsInvalid(words)) << text;
  }
}

TEST(DestinationTest, NoDatagramMayBeForTwo) {
  EXPECT_THAT(CheckDestinations({}), IsInvalid("needs a destination"));
  EXPECT_THAT(CheckPair("239.1.1.1:7", "239.1.1.1:7"), IsInvalid("overlap"));
  EXPECT_THAT(CheckPair("192.0.2.9@239.1.1.1:7", "239.1.1.1:7"), IsInvalid("overlap"));
  EXPECT_THAT(CheckPair("239.1.1.1:7", "0.0.0.0:7"), IsInvalid("overlap"));
  EXPECT_OK(CheckPair("192.0.2.9@239.1.1.1:7", "192.0.2.8@239.1.1.1:7"));
  EXPECT_OK(CheckPair("[fe80::1%a]:7", "[fe80::1%b]:7"));
  EXPECT_OK(CheckPair("127.0.0.1:0", "127.0.0.1:0"));
  EXPECT_OK(CheckPair("[::]:7", "0.0.0.0:7"));
}

}  // namespace
}  // namespace rdmad
