// No loss may go with a clean verdict, however long ago it was.
#include "diagnosis/endpoint.h"
#include "tests/matchers/matchers.h"

namespace rdmad::diagnosis {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr int64_t kHourNs = 3'600'000'000'000;

// Frames flow, and were last lost, if ever, before a reset an hour ago.
Watch Healthy(TransportType transport, Engine engine = Engine::kSoft) {
  const Gid here = Need(Gid::Parse("127.0.0.1"));
  Observation seen{.time_ns = 3 * kHourNs};
  seen.status = {.state = EndpointState::kReadyToSend,
                 .reset_time_ns = 2 * kHourNs,
                 .config = {.transport = transport},
                 .settings = {.engine = engine},
                 .local = {.gid = here},
                 .remote = Address{.gid = here}};
  seen.stats = {.frame_count = 100, .last_frame_ns = seen.time_ns};
  Watch watch{seen, seen};
  watch.before.time_ns -= 250'000'000;
  watch.before.stats.frame_count = 50;
  return watch;
}

v1::Diagnosis With(Watch watch, const std::function<void(EndpointStats&)>& edit) {
  edit(watch.before.stats);
  edit(watch.now.stats);
  return DiagnoseEndpoint(watch);
}

TEST(Verdict, EveryDropThatLosesDataIsNamed) {
  for (const auto transport :
       {TransportType::kReliable, TransportType::kUnreliable, TransportType::kUdp}) {
    EXPECT_EQ(DiagnoseEndpoint(Healthy(transport)).cause(), "");
    for (const DropReason& reason : AllDropReasons()) {
      const v1::Diagnosis found = With(Healthy(transport), [&](EndpointStats& stats) {
        stats.engine.drops[reason.drop] = 1;
        stats.engine.last_drops[reason.drop] = {kHourNs};
      });
      // An overflow is worth a word even where RC has repaired it.
      EXPECT_EQ(!found.cause().empty(),
                reason.LosesData(transport) || reason.drop == Drop::kSocketOverflow)
          << reason.name;
    }
  }
}

TEST(Verdict, EveryOtherLossIsNamed) {
  const std::map<std::string, std::function<void(EndpointStats&)>> losses = {
      {"damaged", [](EndpointStats& stats) { stats.framing.damaged = 1; }},
      {"unverified", [](EndpointStats& stats) { stats.framing.unmatched_crcs = 1; }},
      {"counter_gap",
       [](EndpointStats& stats) {
         stats.framing.counter = {1, 1, 0};
       }},
      {"counter_step_back",
       [](EndpointStats& stats) {
         stats.framing.counter = {0, 0, 1};
       }},
      {"told_loss",
       [](EndpointStats& stats) {
         stats.told_losses = {{"link_down", "", kHourNs}};
       }},
      {"overwritten", [](EndpointStats& stats) { stats.framing.reused_pages = 1; }},
      {"missed", [](EndpointStats& stats) { stats.readers = {{.missed = 1}}; }},
      {"unread", [](EndpointStats& stats) { stats.unread_count = 1; }}};
  for (const auto& [check, edit] : losses) {
    EXPECT_EQ(With(Healthy(TransportType::kUnreliable), edit).cause(), check);
  }
}

TEST(Verdict, ACaptureIsNotCleanWithALossyNicOrADeafDestination) {
  Watch watch = Healthy(TransportType::kUdp);
  watch.now.status.state = EndpointState::kReadyToReceive;
  watch.now.status.settings.destinations = Need(Destination::Parse("7002-7003"));
  watch.now.stats.destination_frames = {99, 1};
  watch.now.stats.engine.nic_losses_before = watch.now.ip_drops.in_nics = {{"eth2", 5}};
  EXPECT_EQ(DiagnoseEndpoint(watch).cause(), "");
  watch.now.stats.destination_frames = {100, 0};
  EXPECT_THAT(DiagnoseEndpoint(watch).summary(), HasSubstr("no datagram, first 0.0.0.0:7003"));
  watch.now.ip_drops.in_nics["eth2"] = 8;
  EXPECT_THAT(DiagnoseEndpoint(watch).summary(), HasSubstr("eth2 has lost 3 packets"));
}

TEST(Verdict, WhatWasDroppedHereIsNotLaidOnTheNetwork) {
  for (const Drop own : {Drop::kSocketOverflow, Drop::kMalformed}) {
    const v1::Diagnosis found =
        With(Healthy(TransportType::kUnreliable), [&](EndpointStats& stats) {
          stats.engine.drops = {{own, 5}, {Drop::kMissingPacket, 5}};
          stats.engine.last_drops[Drop::kMissingPacket] = {3 * kHourNs};
          stats.framing.counter = {1, 5, 0};
        });
    EXPECT_THAT(found.summary(), HasSubstr(ReasonOf(own).advice));
    for (const v1::Finding& finding : found.findings()) {
      EXPECT_THAT(finding.text(),
                  Not(testing::AnyOf(HasSubstr("lost on the way"), HasSubstr("in the network"))));
    }
  }
}

TEST(Verdict, EachDriversCountersAreUnderstood) {
  for (const auto& [counter, check] :
       std::map<std::string, std::string>{{"duplicate_request", "repeated_packets"},
                                          {"dup_req", "repeated_packets"},
                                          {"out_of_buffer", "rnr_storm"},
                                          {"rx_out_of_buffer", "rnr_storm"},
                                          {"rnr_nak_retry_err", "rnr_storm"},
                                          {"rnr_naks_rcvd", "rnr_storm"},
                                          {"out_of_sequence", "stale_psn"},
                                          {"oos_drop_count", "stale_psn"}}) {
    Watch watch = Healthy(TransportType::kReliable, Engine::kVerbs);
    watch.now.nic_counters[counter] = 100;
    const v1::Diagnosis found =
        With(watch, [](EndpointStats& stats) { stats = {.port_duplicates_before = 0}; });
    EXPECT_EQ(found.cause(), check) << counter;
  }
}

}  // namespace
}  // namespace rdmad::diagnosis
