#include "dataplane/placement/address_choice.h"

#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

Gid Ip(const char* text) { return Need(Gid::Parse(text)); }

// A plain NIC, and two RDMA devices, of which the last shares the plain one's network.
AddressChoice OnHost(std::initializer_list<const char*> networks,
                     std::optional<Engine> engine = {}) {
  EndpointConfig config{.engine = engine};
  for (const char* network : networks) config.networks.push_back(Need(Network::Parse(network)));
  const auto candidate = [](const char* address, bool has_device) {
    return AddressChoice::Candidate{{Ip(address), Network(Ip(address), 24)}, has_device};
  };
  return {{candidate("192.0.2.1", false), candidate("198.51.100.1", true),
           candidate("192.0.2.2", true)},
          config};
}

std::string Choose(const AddressChoice& choice, std::vector<AddressChoice::Route> routes) {
  const auto chosen = choice.Along(routes);
  return chosen ? chosen->address.ToIpString() : "none";
}

TEST(AddressChoice, PrefersADeviceAndThenNoRouter) {
  const AddressChoice::Route plain{Ip("192.0.2.9"), Ip("192.0.2.1")};
  const AddressChoice::Route routed{Ip("203.0.113.9"), Ip("192.0.2.2")};
  const AddressChoice::Route direct{Ip("198.51.100.9"), Ip("198.51.100.1")};
  EXPECT_EQ(Choose(OnHost({}), {plain}), "192.0.2.1");
  EXPECT_EQ(Choose(OnHost({}), {plain, routed}), "192.0.2.2");
  EXPECT_EQ(Choose(OnHost({}), {plain, routed, direct}), "198.51.100.1");
  EXPECT_EQ(Choose(OnHost({}), {{Ip("203.0.113.9"), std::nullopt}}), "none");
}

TEST(AddressChoice, TakesAnotherNicOnThePeersNetworkIfTheRoutedOneIsNotAllowed) {
  const AddressChoice::Route plain{Ip("192.0.2.9"), Ip("192.0.2.1")};
  EXPECT_EQ(Choose(OnHost({}, Engine::kVerbs), {plain}), "192.0.2.2");
  EXPECT_EQ(Choose(OnHost({"198.51.100.0/24"}), {plain}), "none");
}

TEST(AddressChoice, KeepsToTheOrderOfTheNetworks) {
  EXPECT_THAT(OnHost({"198.51.100.0/24", "192.0.2.0/24"}).Preferred(),
              ::testing::ElementsAre(Ip("198.51.100.1"), Ip("192.0.2.2"), Ip("192.0.2.1")));
}

}  // namespace
}  // namespace rdmad
