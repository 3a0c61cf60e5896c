// Device tables and InfiniBand ports that rxe cannot provide.
#include "dataplane/engines/verbs/errors.h"
#include "dataplane/engines/verbs/port_selection.h"
#include "dataplane/engines/verbs/transitions.h"
#include "tests/matchers/matchers.h"

namespace rdmad::verbs {
namespace {

using absl::StatusCode;

Gid At(const char* text) { return Need(Gid::Parse(text)); }

// As a ConnectX lists them: each address as RoCE v1 and then v2, with a hole where one was removed.
PortInfo RocePort() {
  return {.number = 1,
          .state = PortState::kActive,
          .mtu_bytes = 1024,
          .gids = {{0, At("fe80::1"), GidType::kRoceV1, "eth0"},
                   {1, At("fe80::1"), GidType::kRoceV2, "eth0"},
                   {2, Gid(), GidType::kRoceV2, ""},
                   {6, At("192.0.2.1"), GidType::kRoceV1, "eth0"},
                   {7, At("192.0.2.1"), GidType::kRoceV2, "eth0"}}};
}

PortInfo InfinibandPort() {
  return {.number = 2,
          .state = PortState::kActive,
          .infiniband = true,
          .lid = 5,
          .mtu_bytes = 4096,
          .gids = {{0, At("fe80::2:c903:1:1"), GidType::kInfiniBand, ""}}};
}

class PortSelection : public ::testing::Test {
 protected:
  absl::StatusOr<std::optional<LocalPort>> Select(const Place& request,
                                                  const std::string& interface = "") {
    return SelectPort(devices_, request, interface);
  }

  std::vector<DeviceInfo> devices_ = {{.name = "ib0", .ports = {InfinibandPort()}},
                                      {.name = "mlx5_0", .ports = {RocePort()}}};
};

TEST_F(PortSelection, FindsTheRoceV2EntryOfAnAddressPastHoles) {
  const LocalPort port = Need(Select({.address = At("192.0.2.1")})).value();
  EXPECT_EQ(port.device, "mlx5_0");
  EXPECT_EQ(port.gid_index, 7);
  EXPECT_EQ(port.mtu_bytes, 1024);
}

TEST_F(PortSelection, AZoneChoosesAmongVlansWithOneAddress) {
  devices_[1].ports[0].gids.push_back({9, At("fe80::1"), GidType::kRoceV2, "eth0.5"});
  EXPECT_EQ(Need(Select({.address = At("fe80::1"), .zone = "eth0.5"}))->gid_index, 9);
}

TEST_F(PortSelection, TakesWhatIsNamed) {
  EXPECT_EQ(Need(Select({.device = "mlx5_0"}))->gid_index, 7);
  EXPECT_EQ(Need(Select({.device = "mlx5_0", .gid_index = 6}))->gid_index, 6);
  EXPECT_EQ(Need(Select({.device = "ib0"}))->lid, 5);
  EXPECT_EQ(Need(Select({.port_number = 2}))->device, "ib0");
}

TEST_F(PortSelection, RefusesWhatIsNotThere) {
  EXPECT_THAT(Select({.device = "mlx5_9"}), Fails(StatusCode::kNotFound, "has ib0, mlx5_0"));
  EXPECT_THAT(Select({.device = "mlx5_0", .gid_index = 2}), IsInvalid("all zeros"));
  EXPECT_THAT(Select({.device = "mlx5_0", .port_number = 257}), IsInvalid("port 257"));
  EXPECT_THAT(Select({.address = At("192.0.2.1"), .device = "ib0"}), IsInvalid("192.0.2.1"));
}

TEST_F(PortSelection, LeavesOtherAddressesToTheSoftEngine) {
  EXPECT_FALSE(Need(Select({.address = At("198.51.100.1")}, "eth1")));
  EXPECT_FALSE(Need(SelectPort({}, {}, "")));
}

TEST_F(PortSelection, ADeviceThatIsMeantButUnusableIsAnError) {
  EXPECT_THAT(Select({.address = At("192.0.2.9")}, "eth0"),
              Fails(StatusCode::kFailedPrecondition, "has no GID for 192.0.2.9"));
  devices_[1].ports[0].state = PortState::kDown;
  EXPECT_THAT(Select({.address = At("192.0.2.1")}),
              Fails(StatusCode::kFailedPrecondition, "not active"));
  EXPECT_EQ(Need(Select({}))->device, "ib0");
  devices_[1].error = absl::PermissionDeniedError("locked");
  EXPECT_THAT(Select({.address = At("192.0.2.1")}), Fails(StatusCode::kPermissionDenied, "locked"));
}

TEST(GidIndex, FollowsAnAddressAndKeepsItsType) {
  EXPECT_EQ(Need(FindGidIndex(RocePort(), {3, At("192.0.2.1"), GidType::kRoceV2})), 7);
  EXPECT_EQ(Need(FindGidIndex(RocePort(), {3, At("192.0.2.1"), GidType::kRoceV1})), 6);
  EXPECT_THAT(FindGidIndex(RocePort(), {7, At("192.0.2.2"), GidType::kRoceV2}),
              Fails(StatusCode::kUnavailable, "no longer has the address 192.0.2.2"));
}

ibv_ah_attr RouteTo(const PortInfo& port, const Address& remote) {
  return ToReadyToReceive({}, port, port.gids.back(), remote, 1024, 1).attributes.ah_attr;
}

TEST(Route, InfinibandUsesTheLidAloneWithinASubnet) {
  for (const Gid& gid : {Gid(), At("fe80::2:c903:1:2")}) {
    const ibv_ah_attr route = RouteTo(InfinibandPort(), {.gid = gid, .lid = 9});
    EXPECT_EQ(route.dlid, 9);
    EXPECT_EQ(route.port_num, 2);
    EXPECT_FALSE(route.is_global);
  }
  EXPECT_TRUE(RouteTo(InfinibandPort(), {.gid = At("fec0::2"), .lid = 9}).is_global);
}

TEST(Route, AnInfinibandPortMayDemandTheGidToo) {
  PortInfo port = InfinibandPort();
  port.requires_global_route = true;
  EXPECT_TRUE(RouteTo(port, {.gid = At("fe80::2:c903:1:2"), .lid = 9}).is_global);
  EXPECT_THAT(CheckAddressable(port, port.gids[0].gid, {.lid = 9}, 1024), IsInvalid("no GID"));
}

TEST(Route, RoceAlwaysUsesTheGid) {
  const ibv_ah_attr route = RouteTo(RocePort(), {.gid = At("192.0.2.2"), .lid = 9});
  EXPECT_TRUE(route.is_global);
  EXPECT_EQ(route.dlid, 0);
  EXPECT_EQ(route.grh.sgid_index, 7);
  EXPECT_THAT(route.grh.dgid.raw, ::testing::ElementsAreArray(At("192.0.2.2").bytes));
}

TEST(Route, RefusesWhatADeviceCannotAddress) {
  const Gid own = At("192.0.2.1");
  const Gid peer = At("192.0.2.2");
  EXPECT_THAT(CheckAddressable(InfinibandPort(), own, {.gid = peer}, 1024), IsInvalid("no LID"));
  EXPECT_THAT(CheckAddressable(RocePort(), own, {.lid = 9}, 1024), IsInvalid("IPv4"));
  EXPECT_THAT(CheckAddressable(RocePort(), own, {.gid = peer, .udp_port = 5000}, 1024),
              IsInvalid("only to 4791"));
  EXPECT_THAT(CheckAddressable(RocePort(), own, {.gid = peer}, 2048),
              Fails(StatusCode::kFailedPrecondition, "only 1024"));
}

TEST(Route, TakesFromRdmaCmWhatWasLeftAtItsDefault) {
  const Address remote{.gid = At("192.0.2.2"), .route = RouteTerms{3, 0x68, 0x8001}};
  const PortInfo port = RocePort();
  EXPECT_EQ(RouteTo(port, remote).sl, 3);
  EXPECT_EQ(RouteTo(port, remote).grh.traffic_class, 0x68);
  const Transition own =
      ToReadyToReceive({.marking = {.service_level = 5}}, port, port.gids.back(), remote, 1024, 1);
  EXPECT_EQ(own.attributes.ah_attr.sl, 5);
  EXPECT_EQ(Marking().Along(remote.route).partition_key, 0x8001);
}

TEST(Errors, AnIovaMustSuitTheKernelsPages) {
  EXPECT_OK(CheckIovaFitsPages(0x1000, nullptr, 4096));
  EXPECT_THAT(CheckIovaFitsPages(0x1000, nullptr, 65536), IsInvalid("pages of 64 KiB"));
}

TEST(Errors, ReadsEachConventionOfTheVerbs) {
  errno = ENOSPC;
  EXPECT_EQ(ErrnoFromResult(0), 0);
  EXPECT_EQ(ErrnoFromResult(EINVAL), EINVAL);
  EXPECT_EQ(ErrnoFromResult(-EINVAL), EINVAL);
  EXPECT_EQ(ErrnoFromResult(-1), ENOSPC);
}

}  // namespace
}  // namespace rdmad::verbs
