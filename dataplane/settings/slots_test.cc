#include "dataplane/settings/slots.h"

#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

constexpr uint64_t kGiga = 1'000'000'000;

std::pair<uint64_t, uint32_t> Paced(const EndpointConfig& config, const PortPace& pace) {
  const SlotSizes usual = Need(SizeSlots(config, 0, 0));
  const SlotSizes slots = KeepPace(config, usual, usual.bytes, pace);
  return {slots.count, slots.receive_depth};
}

TEST(Pace, TheReceivesLastAMillisecond) {
  using testing::Pair;
  EXPECT_THAT(Paced({.slot_bytes = 9000}, {100 * kGiga, 32768, kGiga}), Pair(2752, 1376));
  EXPECT_THAT(Paced({}, {400 * kGiga, 32768, kGiga}), Pair(23934, 11967));
  EXPECT_THAT(Paced({}, {kGiga, 32768, kGiga}), Pair(1024, 256));
}

TEST(Pace, StaysWithinTheDeviceTheMemoryAndWhatWasAskedFor) {
  using testing::Pair;
  EXPECT_THAT(Paced({}, {400 * kGiga, 1000, kGiga}), Pair(2000, 1000));
  EXPECT_THAT(Paced({}, {400 * kGiga, 32768, 8 << 20}), Pair(2048, 1024));
  EXPECT_THAT(Paced({}, {400 * kGiga, 32768, 0}), Pair(1024, 512));
  EXPECT_THAT(Paced({.slot_count = 64}, {400 * kGiga, 32768, kGiga}), Pair(64, 16));
  EXPECT_THAT(Paced({.receive_depth = 7}, {400 * kGiga, 32768, kGiga}), Pair(1024, 7));
}

}  // namespace
}  // namespace rdmad
