// rxe has neither a clock nor on-demand paging, so stand-ins play a device that has.
#include "dataplane/engines/verbs/capabilities.h"

#include <endian.h>

#include "dataplane/engines/verbs/polling.h"
#include "tests/matchers/matchers.h"

namespace rdmad::verbs {
namespace {

// Checks the order of calls that ibv_create_cq_ex(3) demands.
struct TimedQueue : ibv_cq_ex {
  explicit TimedQueue(std::vector<ibv_wc> waiting) : ibv_cq_ex{}, waiting(std::move(waiting)) {
    start_poll = [](ibv_cq_ex* queue, ibv_poll_cq_attr*) {
      EXPECT_FALSE(Of(queue).polling);
      const int result = Of(queue).Advance();
      Of(queue).polling = result == 0;
      return result;
    };
    next_poll = [](ibv_cq_ex* queue) { return Of(queue).Advance(); };
    end_poll = [](ibv_cq_ex* queue) { EXPECT_TRUE(std::exchange(Of(queue).polling, false)); };
    read_opcode = [](ibv_cq_ex* queue) { return Of(queue).Current().opcode; };
    read_byte_len = [](ibv_cq_ex* queue) { return Of(queue).Current().byte_len; };
    read_wc_flags = [](ibv_cq_ex* queue) { return Of(queue).Current().wc_flags; };
    read_imm_data = [](ibv_cq_ex* queue) { return Of(queue).Current().imm_data; };
    read_completion_ts = [](ibv_cq_ex* queue) { return 1000 + Of(queue).Current().wr_id; };
  }

  static TimedQueue& Of(ibv_cq_ex* queue) { return *static_cast<TimedQueue*>(queue); }
  int Advance() {
    if (taken == waiting.size()) return ENOENT;
    wr_id = waiting[taken].wr_id;
    status = waiting[taken++].status;
    return 0;
  }
  const ibv_wc& Current() const {
    EXPECT_TRUE(polling && status == IBV_WC_SUCCESS);
    return waiting[taken - 1];
  }

  std::vector<ibv_wc> waiting;
  size_t taken = 0;
  bool polling = false;
};

TEST(TimedPolling, GivesEachReceiveItsOwnTimeAndLosesNoneAtTheEndOfABatch) {
  TimedQueue queue({{.wr_id = 1, .opcode = IBV_WC_RECV, .byte_len = 5},
                    {.wr_id = 2,
                     .opcode = IBV_WC_RECV_RDMA_WITH_IMM,
                     .imm_data = htobe32(9),
                     .wc_flags = IBV_WC_WITH_IMM},
                    {.wr_id = 3, .status = IBV_WC_REM_ACCESS_ERR}});
  std::array<Completion, 2> out;
  ASSERT_EQ(PollTimed(&queue, out), 2);
  EXPECT_EQ(std::tuple(out[0].time_ns, out[0].length, out[0].has_immediate, out[0].is_write),
            std::tuple(1001, 5, false, false));
  EXPECT_EQ(std::tuple(out[1].time_ns, out[1].immediate, out[1].is_write),
            std::tuple(1002, 9, true));
  ASSERT_EQ(PollTimed(&queue, out), 1);
  EXPECT_EQ(std::tuple(out[0].id, out[0].status), std::tuple(3, CompletionStatus::kAccessRefused));
  EXPECT_EQ(PollTimed(&queue, out), 0);
  EXPECT_FALSE(queue.polling);
}

TEST(TimedPolling, TellsAReceiveByItsIdWhateverTheOpcode) {
  TimedQueue queue({{.wr_id = 1, .opcode = IBV_WC_SEND, .byte_len = 5},
                    {.wr_id = kSendIdBit | 2, .opcode = IBV_WC_RECV, .byte_len = 6}});
  std::array<Completion, 2> out;
  ASSERT_EQ(PollTimed(&queue, out), 2);
  EXPECT_EQ(std::tuple(out[0].length, out[0].time_ns), std::tuple(5, 1001));
  EXPECT_EQ(std::tuple(out[1].length, out[1].time_ns), std::tuple(0, 0));
}

// A device whose counter has 48 bits, and ticks every 4 ns.
class DeviceClockTest : public testing::Test {
 protected:
  static constexpr uint64_t kMask = (uint64_t{1} << 48) - 1;
  static constexpr int64_t kNow = 1'800'000'000'000'000'000;

  DeviceClockTest() {
    whole_.sz = sizeof(whole_);
    whole_.context.abi_compat = __VERBS_ABI_IS_EXTENDED;  // NOLINT(performance-no-int-to-ptr)
    whole_.query_rt_values = [](ibv_context* /*context*/, ibv_values_ex* values) {
      values->raw_clock = {.tv_nsec = static_cast<int64_t>(ticks.value_or(0))};
      return ticks ? 0 : EIO;
    };
    attributes_.completion_timestamp_mask = kMask;
    attributes_.hca_core_clock = 250'000;
    ticks = kMask - 9;
  }

  std::optional<DeviceClock> Open() { return DeviceClock::Of(&whole_.context, attributes_); }

  static int64_t Convert(DeviceClock& clock, uint64_t stamp, int64_t now_ns) {
    Completion completion{.time_ns = static_cast<int64_t>(stamp)};
    clock.Convert({&completion, 1}, now_ns);
    return completion.time_ns;
  }

  static inline std::optional<uint64_t> ticks;
  verbs_context whole_{};
  ibv_device_attr_ex attributes_{};
};

TEST_F(DeviceClockTest, TurnsTicksIntoTheHostsTimeAcrossAWrapAndAStep) {
  DeviceClock clock = Open().value();
  EXPECT_EQ(Convert(clock, kMask - 109, kNow), kNow - 400);
  EXPECT_EQ(Convert(clock, 15, kNow + 1000), kNow + 100);
  ticks = 1000;
  const int64_t set_back = kNow - 37'000'000'000;
  EXPECT_EQ(Convert(clock, 900, set_back), set_back - 400);
  EXPECT_EQ(Convert(clock, 0, set_back), 0);
  ticks.reset();
  EXPECT_EQ(Convert(clock, 900, kNow), 0);
}

TEST_F(DeviceClockTest, ADeviceWhoseCounterCannotBeReadHasNone) {
  whole_.query_rt_values = nullptr;
  EXPECT_FALSE(Open());
}

TEST(OnDemandPaging, NeedsEachOperationOfTheTransport) {
  const auto lacks = [](const char* words) {
    return Fails(absl::StatusCode::kFailedPrecondition, words);
  };
  Capabilities device{.on_demand = {IBV_ODP_SUPPORT,
                                    {.rc_odp_caps = IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV |
                                                    IBV_ODP_SUPPORT_WRITE}}};
  EXPECT_OK(CheckOnDemandPaging(device, TransportType::kReliable, false));
  EXPECT_THAT(CheckOnDemandPaging(device, TransportType::kReliable, true), lacks("for READ on RC"));
  EXPECT_THAT(CheckOnDemandPaging(device, TransportType::kUnreliable, false),
              lacks("for receive on UC"));
  device.on_demand.per_transport_caps.rc_odp_caps |= IBV_ODP_SUPPORT_READ;
  EXPECT_OK(CheckOnDemandPaging(device, TransportType::kReliable, true));
  device.on_demand.general_caps = 0;
  EXPECT_THAT(CheckOnDemandPaging(device, TransportType::kReliable, false), lacks("receive"));
}

}  // namespace
}  // namespace rdmad::verbs
