// A UDP endpoint on the verbs engine. Its groups are joined on loopback.
#include <filesystem>
#include <random>
#include <set>

#include "base/copy.h"
#include "base/sockets.h"
#include "base/udp_headers.h"
#include "dataplane/dataplane.h"
#include "dataplane/readers/reader_ledger.h"
#include "tests/matchers/matchers.h"
#include "tests/stand_in/nic.h"

namespace rdmad::stand_in {
namespace {

using Bytes = std::vector<std::byte>;
using testing::ElementsAre;
using testing::HasSubstr;

UdpAddress At(std::string_view text) { return Need(Destination::Parse(text))[0].address; }

EndpointConfig Config() {
  EndpointConfig config{.transport = TransportType::kUdp, .slot_bytes = 100, .slot_count = 8};
  config.receive_depth = 4;
  for (const char* text : {"127.0.0.1:0", "239.129.2.3:7148", "192.0.2.9@232.1.1.1:7149"}) {
    config.destinations.push_back(Need(Destination::Parse(text))[0]);
  }
  return config;
}

Bytes FrameTo(const UdpAddress& to, size_t length, uint8_t fill = 0) {
  Bytes frame;
  udp::BuildFrame(At("192.0.2.9:1000"), to, Bytes(length, std::byte{fill}), frame);
  return frame;
}

size_t OpenFiles() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

class RawPacketTest : public testing::Test {
 protected:
  void Open() {
    endpoint = Need(dataplane->CreateEndpoint(Config()));
    reader.emplace(endpoint->readers(), Reader::Options{.lossless = true});
  }

  // Returns once the endpoint has dealt with it.
  void Deliver(const Bytes& frame, bool checksums_hold = true) {
    const uint64_t before = Seen();
    ASSERT_TRUE(Eventually([&] { return nic.Deliver(frame, checksums_hold); }));
    ASSERT_TRUE(Eventually([&] { return Seen() > before; }));
  }

  uint64_t Seen() const {
    const EndpointStats stats = endpoint->stats();
    uint64_t seen = stats.frame_count;
    for (const auto& [reason, count] : stats.engine.drops) seen += count;
    return seen;
  }

  std::vector<std::string> CallsFrom(const std::string& last_such) {
    const std::lock_guard lock(nic.mutex);
    return {std::prev(std::find(nic.calls.rbegin(), nic.calls.rend(), last_such).base()),
            nic.calls.end()};
  }

  Nic nic;
  std::unique_ptr<Dataplane> dataplane = Need(Dataplane::Start({}));
  std::unique_ptr<Endpoint> endpoint;
  std::optional<Reader> reader;
};

TEST_F(RawPacketTest, TheCallersMemoryHoldsAsManySlotsAsFitWithTheirHeaders) {
  std::vector<std::byte> memory(size_t{64} * 16384);
  EndpointConfig config = Config();
  config.slot_bytes = 16384;
  config.slot_count.reset();
  const auto own = Need(dataplane->CreateEndpoint(config, {}, memory));
  const uint64_t stride = own->readers()->log().layout().stride();
  EXPECT_GT(stride, config.slot_bytes);
  EXPECT_EQ(own->status().settings.slots.count, memory.size() / stride);
}

TEST_F(RawPacketTest, ADevicesClockIsUsedOnlyIfAskedForAndNeverAsAWallClock) {
  nic.ticks = 60'000'001;
  for (const bool asked : {false, true}) {
    EndpointConfig config = Config();
    config.device_clock = asked;
    endpoint = Need(dataplane->CreateEndpoint(config));
    reader.emplace(endpoint->readers(), Reader::Options{.lossless = true});
    const int64_t before = UnixNanos();
    Deliver(FrameTo(At("239.129.2.3:7148"), 10));
    const int64_t age = asked ? 60'000'000'000 : 0;
    EXPECT_THAT(Need(reader->Read()).frames.at(0).frame.receive_time_ns + age,
                testing::AllOf(testing::Ge(before), testing::Le(UnixNanos())));
    EXPECT_EQ(endpoint->status().has_device_clock, asked);
    EXPECT_EQ(nic.extended_queues.size(), asked ? 1 : 0);
    endpoint.reset();
  }
  EXPECT_EQ(nic.extended_queues.at(0) & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK, 0);
}

TEST_F(RawPacketTest, ByDefaultASlotTakesWhatThePortCarriesAndNoLengthGoesPastIt) {
  EndpointConfig config = Config();
  config.slot_bytes = 0;
  endpoint = Need(dataplane->CreateEndpoint(config));
  Deliver(FrameTo(At("239.129.2.3:7148"), 8972));
  EXPECT_EQ(endpoint->stats().byte_count, 8972);
  {
    const std::lock_guard lock(nic.mutex);
    nic.Complete({.wr_id = nic.receives.front().first, .opcode = IBV_WC_RECV, .byte_len = 1 << 30});
    nic.receives.pop_front();
  }
  EXPECT_TRUE(Eventually([&] { return endpoint->stats().engine.drops[Drop::kMalformed] == 1; }));
}

TEST_F(RawPacketTest, PostsBeforeItSteersAndUnsteersBeforeItDrains) {
  Open();
  EXPECT_EQ(endpoint->status().settings.engine, Engine::kVerbs);
  EXPECT_EQ(endpoint->status().state, EndpointState::kReadyToReceive);
  EXPECT_THAT(CallsFrom("rdma_create_id"), testing::Contains("rdma_bind_addr"));
  EXPECT_THAT(
      CallsFrom("ibv_reg_mr"),
      ElementsAre("ibv_reg_mr", "ibv_create_cq", "ibv_create_qp", "to INIT", "ibv_post_recv",
                  "to RTR", "ibv_create_flow", "ibv_create_flow", "ibv_create_flow"));
  reader.reset();
  endpoint.reset();
  EXPECT_THAT(
      CallsFrom("ibv_destroy_flow"),
      ElementsAre("ibv_destroy_flow", "to ERR", "ibv_destroy_qp", "ibv_destroy_cq", "ibv_dereg_mr",
                  "ibv_dealloc_pd", "ibv_destroy_comp_channel", "ibv_close_device"));
}

TEST_F(RawPacketTest, HasOneRuleWithFullMasksForEachDestination) {
  Open();
  const uint16_t port = endpoint->status().settings.destinations[0].address.port;
  std::map<uint16_t, verbs::FlowRule> by_port;
  const std::lock_guard lock(nic.mutex);
  for (const auto& [flow, rule] : nic.rules) {
    by_port[ntohs(rule.udp.val.dst_port)] = rule;
    EXPECT_EQ(std::tuple(rule.attributes.type, rule.attributes.num_of_specs, rule.attributes.port),
              std::tuple(IBV_FLOW_ATTR_NORMAL, 3, 1));
    EXPECT_EQ(std::tuple(rule.ethernet.type, rule.ip.type, rule.udp.type),
              std::tuple(IBV_FLOW_SPEC_ETH, IBV_FLOW_SPEC_IPV4, IBV_FLOW_SPEC_UDP));
    EXPECT_EQ(std::tuple(rule.ethernet.size, rule.ip.size, rule.udp.size), std::tuple(40, 24, 16));
    EXPECT_THAT(rule.ethernet.mask.dst_mac, testing::Each(0xff));
    EXPECT_EQ(std::tuple(rule.ip.mask.dst_ip, rule.udp.mask.dst_port, rule.udp.mask.src_port),
              std::tuple(UINT32_MAX, UINT16_MAX, 0));
  }
  ASSERT_EQ(by_port.size(), 3);
  EXPECT_EQ(ntohl(by_port.at(port).ip.val.dst_ip), 0x7f000001);
  EXPECT_EQ(ntohl(by_port.at(7148).ip.val.dst_ip), 0xef810203);
  EXPECT_THAT(by_port.at(7148).ethernet.val.dst_mac, ElementsAre(1, 0, 0x5e, 1, 2, 3));
  EXPECT_EQ(by_port.at(7148).ip.mask.src_ip, 0);
  EXPECT_EQ(ntohl(by_port.at(7149).ip.val.src_ip), 0xc0000209);
  EXPECT_EQ(by_port.at(7149).ip.mask.src_ip, UINT32_MAX);
  // Loopback's own is all zeros.
  EXPECT_THAT(verbs::RuleFor({At("192.0.2.1:7")}, {.mac = {2, 0, 0, 0, 0, 9}}).ethernet.val.dst_mac,
              ElementsAre(2, 0, 0, 0, 0, 9));
}

TEST_F(RawPacketTest, DatagramsOfSeveralDestinationsMakeAnImage) {
  EndpointConfig config = Config();
  config.slot_bytes = 0;
  config.image = {.header_bytes = 1,
                  .fields = {{.name = "frame", .bytes = 1}},
                  .frame = {.field = "frame"},
                  .axes = {{.field = "channel", .count = 3}},
                  .packet_bytes = 2,
                  .fill = 0xff,
                  .window = 1,
                  .timeout = std::chrono::minutes(2)};
  endpoint = Need(dataplane->CreateEndpoint(config));
  ASSERT_EQ(endpoint->status().settings.engine, Engine::kVerbs);
  reader.emplace(endpoint->readers(), Reader::Options{.lossless = true});
  const std::vector<Destination> to = endpoint->status().settings.destinations;
  // More of them than there are receives.
  for (const auto& [channel, frame] : {std::pair(2, 7), {0, 7}, {1, 8}, {0, 8}, {2, 8}}) {
    const Bytes packet = FrameTo(to[channel].address, 3, frame);
    ASSERT_TRUE(Eventually([&] { return nic.Deliver(packet, true); }));
  }
  ASSERT_TRUE(Eventually([&] { return endpoint->stats().frame_count == 2; }));
  std::vector<std::pair<Integrity, std::string>> got;
  const Reader::Batch batch = Need(reader->Read());
  for (const auto& [sequence, frame] : batch.frames) {
    const auto payload = reader->PayloadOf(frame);
    got.emplace_back(frame.integrity,
                     std::string(reinterpret_cast<const char*>(payload.data()), payload.size()));
  }
  EXPECT_THAT(got, ElementsAre(std::pair(Integrity::kDamaged, "\7\7\xff\xff\7\7"),
                               testing::Pair(testing::Ne(Integrity::kDamaged), std::string(6, 8))));
}

TEST_F(RawPacketTest, AFrameIsThePayloadWhereTheDevicePutIt) {
  Open();
  Bytes tagged = FrameTo(At("232.1.1.1:7149"), 100, 2);
  tagged.insert(tagged.begin() + 12, {std::byte{0x81}, std::byte{0}, std::byte{0}, std::byte{5}});
  Bytes padded = FrameTo(endpoint->status().settings.destinations[0].address, 0);
  padded.resize(60);
  for (const Bytes& frame : {FrameTo(At("239.129.2.3:7148"), 7, 1), tagged, padded}) Deliver(frame);

  const Reader::Batch batch = Need(reader->Read());
  std::vector<std::tuple<int, uint64_t, Bytes>> got;
  for (const auto& [sequence, frame] : batch.frames) {
    const auto payload = reader->PayloadOf(frame);
    got.emplace_back(frame.channel, frame.offset % endpoint->readers()->log().layout().stride(),
                     Bytes(payload.begin(), payload.end()));
  }
  EXPECT_THAT(got,
              ElementsAre(std::tuple(1, 64, Bytes(7, std::byte{1})),
                          std::tuple(2, 68, Bytes(100, std::byte{2})), std::tuple(0, 64, Bytes())));
  EXPECT_EQ(batch.sources, std::vector(3, At("192.0.2.9:1000")));
}

TEST_F(RawPacketTest, CountsWhatIsNoWholeDatagramOfItsOwn) {
  Open();
  const auto changed = [](size_t offset, uint8_t value) {
    Bytes frame = FrameTo(At("232.1.1.1:7149"), 10);
    frame[offset] = std::byte{value};
    return frame;
  };
  Deliver(FrameTo(At("232.1.1.1:7149"), 9000));
  Deliver(changed(14, 0x44));
  Deliver(changed(20, 0x20));
  Deliver(changed(22, 1), /*checksums_hold=*/false);
  Deliver(changed(29, 8));  // another source
  Deliver(FrameTo(At("232.1.1.1:7148"), 10));
  Deliver(FrameTo(At("232.1.1.1:7149"), 10), /*checksums_hold=*/false);
  const EndpointStats stats = endpoint->stats();
  EXPECT_EQ(stats.engine.drops, (DropCounts{{Drop::kTooLarge, 1},
                                            {Drop::kBypassedNic, 0},
                                            {Drop::kMalformed, 1},
                                            {Drop::kFragment, 1},
                                            {Drop::kBadChecksum, 1},
                                            {Drop::kWrongDestination, 2}}));
  EXPECT_EQ(stats.longest_too_large, 9000);
  EXPECT_THAT(stats.destination_frames, ElementsAre(0, 0, 1));
}

TEST_F(RawPacketTest, CountsWhatThisHostSendsPastTheDevice) {
  Open();
  const UdpAddress own = endpoint->status().settings.destinations[0].address;
  const SocketAddress to(own.host, own.port);
  ASSERT_EQ(sendto(Need(OpenUdpSocket(to)).get(), "x", 1, 0, &to.generic, to.size()), 1);
  EXPECT_TRUE(Eventually([&] { return endpoint->stats().engine.drops[Drop::kBypassedNic] == 1; }));
}

TEST_F(RawPacketTest, GivesADriverThatInsistsASendQueue) {
  nic.needs_send_queue = true;
  Open();
  EXPECT_EQ(endpoint->status().settings.engine, Engine::kVerbs);
}

TEST_F(RawPacketTest, DropsAndResetsNeverGiveAHeldSlotBackToTheDevice) {
  Open();
  std::mt19937 random(1);
  std::deque<Reader::Delivery> held;
  for (int round = 0; round < 600; ++round) {
    if (random() % 50 == 0) {
      ASSERT_OK(endpoint->Reset());
    }
    const uint64_t sequence = endpoint->stats().frame_count;
    const bool fits = random() % 2 == 0;
    Deliver(FrameTo(At("239.129.2.3:7148"), fits ? 100 : 101, fits ? sequence % 200 : 255));
    CopyAll(Need(reader->Read()).frames, std::back_inserter(held));
    for (const auto& [number, frame] : held) {
      ASSERT_THAT(reader->PayloadOf(frame)[99], static_cast<std::byte>(number % 200));
    }
    while (held.size() == 8 || (!held.empty() && random() % 4 == 0)) {
      reader->ReleaseBefore(held.front().sequence + 1);
      held.pop_front();
    }
  }
  EXPECT_GT(endpoint->stats().frame_count, 200);
}

TEST_F(RawPacketTest, SaysWhyItHasBrokenAndAResetMendsIt) {
  Open();
  Deliver(Bytes(70'000));
  ASSERT_TRUE(Eventually([&] { return endpoint->status().state == EndpointState::kError; }));
  EXPECT_THAT(endpoint->status().error, Fails(absl::StatusCode::kFailedPrecondition, "link's MTU"));
  ASSERT_OK(endpoint->Reset());
  Deliver(FrameTo(At("239.129.2.3:7148"), 1));
  EXPECT_EQ(endpoint->stats().frame_count, 1);
  nic.RaiseFatalEvent();
  ASSERT_TRUE(Eventually([&] { return endpoint->status().state == EndpointState::kError; }));
  EXPECT_THAT(endpoint->status().error, Fails(absl::StatusCode::kUnavailable, "was removed"));
}

TEST_F(RawPacketTest, NamesAMissingCapability) {
  nic.raw_refusal = EPERM;
  EXPECT_THAT(dataplane->CreateEndpoint(Config()),
              Fails(absl::StatusCode::kPermissionDenied, "needs CAP_NET_RAW"));
}

TEST_F(RawPacketTest, TakesSocketsWhereTheDeviceCannotAndSaysWhy) {
  const auto expect_sockets = [&](EndpointConfig config, const std::string& why) {
    const EndpointStatus status = Need(dataplane->CreateEndpoint(config))->status();
    EXPECT_EQ(status.settings.engine, Engine::kSoft);
    EXPECT_THAT(status.engine_reason, HasSubstr(why));
    config.engine = Engine::kVerbs;
    EXPECT_THAT(dataplane->CreateEndpoint(config),
                Fails(absl::StatusCode::kFailedPrecondition, why));
  };
  EndpointConfig any = Config();
  any.destinations = {{At("0.0.0.0:0")}};
  expect_sockets(any, "cannot capture 0.0.0.0");
  any.destinations = {{At("127.0.0.2:0")}};
  expect_sockets(any, "no RoCE device has");
  nic.raw_refusal = EINVAL;
  expect_sockets(Config(), "perhaps for lack of CAP_NET_RAW");
  nic.raw_refusal = 0;
  nic.steers_flows = false;
  expect_sockets(Config(), "nic0 has no flow steering");
  nic.raw_refusal = EPERM;
  expect_sockets(Config(), "would need CAP_NET_RAW");
  nic.raw_refusal = EOPNOTSUPP;
  expect_sockets(Config(), "nic0 has no raw-packet queue pairs");
  nic.infiniband = true;
  expect_sockets(Config(), "InfiniBand");
}

TEST(RawPacketFailureTest, WhicheverCallFailsNothingIsLeft) {
  std::set<std::string> fatal;
  for (int patience = 0;; ++patience) {
    Nic nic;
    nic.patience = patience;
    const auto dataplane = Need(Dataplane::Start({}));
    const size_t files = OpenFiles();
    {
      const auto endpoint = dataplane->CreateEndpoint(Config());
      if (!endpoint.ok()) {
        fatal.insert(nic.failed_call);
      } else {
        // Never a quiet fall-back.
        EXPECT_EQ((*endpoint)->status().settings.engine, Engine::kVerbs) << nic.failed_call;
        const bool is_reset = (*endpoint)->Reset().ok();
        EXPECT_EQ((*endpoint)->status().state,
                  is_reset ? EndpointState::kReadyToReceive : EndpointState::kError);
      }
    }
    EXPECT_EQ(OpenFiles(), files) << nic.failed_call;
    if (nic.failed_call.empty()) break;
  }
  EXPECT_THAT(fatal,
              testing::UnorderedElementsAre(
                  "ibv_get_device_list", "ibv_open_device", "ibv_query_device", "ibv_query_port",
                  "rdma_create_event_channel", "rdma_create_id", "rdma_bind_addr", "ibv_alloc_pd",
                  "ibv_create_cq", "ibv_create_qp", "ibv_create_comp_channel", "ibv_reg_mr",
                  "to INIT", "ibv_post_recv", "to RTR", "ibv_create_flow"));
}

}  // namespace
}  // namespace rdmad::stand_in
