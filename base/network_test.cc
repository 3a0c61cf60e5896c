#include "base/network.h"

#include "base/socket_address.h"
#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

bool Holds(const char* network, const char* address) {
  return Need(Network::Parse(network)).Contains(Need(Gid::Parse(address)));
}

TEST(Network, HoldsTheAddressesOfItsPrefixAndFamily) {
  EXPECT_TRUE(Holds("192.0.2.0/25", "192.0.2.127"));
  EXPECT_FALSE(Holds("192.0.2.0/25", "192.0.2.128"));
  EXPECT_TRUE(Holds("192.0.2.77/24", "192.0.2.1"));
  EXPECT_TRUE(Holds("192.0.2.1", "192.0.2.1"));
  EXPECT_FALSE(Holds("192.0.2.1", "192.0.2.0"));
  EXPECT_TRUE(Holds("2001:db8::/33", "2001:db8:7fff::1"));
  EXPECT_FALSE(Holds("2001:db8::/33", "2001:db8:8000::1"));
  EXPECT_TRUE(Holds("0.0.0.0/0", "192.0.2.1"));
  EXPECT_FALSE(Holds("0.0.0.0/0", "2001:db8::1"));
  EXPECT_FALSE(Holds("::/0", "192.0.2.1"));
  EXPECT_FALSE(Holds("2001:db8::/64", "192.0.2.1"));
}

TEST(Network, RefusesWhatIsNone) {
  for (const char* text :
       {"", "/24", "192.0.2.0/", "192.0.2.0/33", "192.0.2.0/-1", "::/129", "eth0"}) {
    EXPECT_THAT(Network::Parse(text), IsInvalid("")) << text;
  }
}

TEST(SocketAddress, ReadsWhatItPrints) {
  for (const char* text : {"192.0.2.1:7471", "0.0.0.0:0", "[2001:db8::1]:65535", "[::]:1"}) {
    EXPECT_EQ(Need(SocketAddress::Parse(text)).ToString(), text);
  }
  for (const char* text :
       {"", "192.0.2.1", "192.0.2.1:", "192.0.2.1:65536", "2001:db8::1:80", "host:1"}) {
    EXPECT_THAT(SocketAddress::Parse(text), IsInvalid("IP:PORT")) << text;
  }
}

}  // namespace
}  // namespace rdmad
