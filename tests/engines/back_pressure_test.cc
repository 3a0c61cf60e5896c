// A receiver with no receive posted. An Endpoint always posts, so this one is a bare queue pair.
#include "dataplane/engines/timer_codes.h"
#include "dataplane/memory/mapping.h"
#include "dataplane/placement/device_pool.h"
#include "tests/engines/rig.h"

namespace rdmad {
namespace {

using absl::StatusCode;

class BareReceiver final : private CompletionSink {
 public:
  static constexpr uint32_t kDepth = 4;
  static constexpr uint32_t kSlotBytes = 8;

  explicit BareReceiver(const EndpointConfig& config)
      : pool_(OneWorker(), Dataplane::Config().socket_buffer_bytes),
        placement_(Need(ChoosePlacement(config, {}))),
        lease_(Need(pool_.Acquire(placement_, {}, std::make_shared<DevicePool::Watcher>()))),
        domain_(Need(lease_->device().CreateDomain())),
        slots_(Need(Mapping::Anonymous(size_t{kDepth} * kSlotBytes))),
        registration_(Need(domain_->Register(slots_.bytes(), {}))),
        queue_pair_(Need(lease_->source().CreateQueuePair(
            *domain_, {.port = placement_.port,
                       .receive_depth = kDepth,
                       .send_depth = 1,
                       .retries = {.rnr_timer_code = RnrTimerCode(std::chrono::milliseconds(1))},
                       .on_failure = [](const absl::Status& error) { ADD_FAILURE() << error; }}))) {
    lease_->worker().Run([this] { tag_ = lease_->worker().AddSink(*this); });
  }

  ~BareReceiver() {
    lease_->worker().Run([this] { lease_->worker().RemoveSink(tag_); });
  }

  absl::Status Accept(Party& sender) {
    const LocalPort& port = placement_.port;
    const Address own{.qpn = queue_pair_->qpn(), .gid = port.gid, .udp_port = port.udp_port};
    RDMAD_RETURN_IF_ERROR(sender->Connect(own));
    RDMAD_RETURN_IF_ERROR(queue_pair_->ToInit());
    // A device may time out.
    EXPECT_TRUE(Eventually(
        [&] { return queue_pair_->ToReadyToReceive(sender.address(), port.mtu_bytes).ok(); }));
    return queue_pair_->ToReadyToSend(own.psn);
  }

  void PostOne(uint32_t slot) {
    const ReceiveRequest request{tag_.ReceiveId(slot), &slots_.bytes()[size_t{slot} * kSlotBytes],
                                 kSlotBytes, registration_->lkey()};
    lease_->worker().Run([&] { EXPECT_OK(queue_pair_->PostReceives({&request, 1})); });
  }

  std::vector<uint32_t> immediates() {
    std::vector<uint32_t> copy;
    lease_->worker().Run([&] { copy = immediates_; });
    return copy;
  }

  EngineCounters counters() const { return queue_pair_->counters(); }

 private:
  static std::vector<std::unique_ptr<Worker>> OneWorker() {
    std::vector<std::unique_ptr<Worker>> workers;
    workers.push_back(Need(Worker::Start({})));
    return workers;
  }

  void Handle(std::span<const Completion> completions, int64_t /*time_ns*/) override {
    for (const Completion& completion : completions) {
      EXPECT_EQ(completion.status, CompletionStatus::kSuccess);
      immediates_.push_back(completion.immediate);
    }
  }
  void FinishBatch() override {}

  DevicePool pool_;
  Placement placement_;
  const std::unique_ptr<DevicePool::Lease> lease_;
  const std::unique_ptr<ProtectionDomain> domain_;
  const Mapping slots_;
  const std::unique_ptr<Registration> registration_;
  const std::unique_ptr<QueuePair> queue_pair_;
  WorkTag tag_;
  std::vector<uint32_t> immediates_;
};

using BackPressure = EngineTest;
INSTANTIATE_FOR_ENGINES(BackPressure);

TEST_P(BackPressure, TheSenderWaitsForEachReceive) {
  Party& sender = AddSender();
  BareReceiver receiver(ReceiverConfig());
  ASSERT_OK(receiver.Accept(sender));
  auto sending = sender.StartSending(RandomContents(3, BareReceiver::kSlotBytes, 1));

  // Only the soft engine can show its NAKs. More than 7 proves that 7 means "for ever".
  const auto naks = [&] {
    return std::max(sender->stats().engine.rnr_naks_received, receiver.counters().rnr_naks_sent);
  };
  ASSERT_TRUE(Eventually([&] { return naks().value_or(UINT64_MAX) > 20; }));

  std::vector<uint32_t> expected;
  for (uint32_t slot = 0; slot < 3; ++slot) {
    EXPECT_EQ(sending.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
    receiver.PostOne(slot);
    expected.push_back(slot);
    ASSERT_TRUE(Eventually([&] { return receiver.immediates() == expected; }));
  }
  EXPECT_OK(sending.get());
}

TEST_P(BackPressure, WaitingForAReceiveUsesUpNoTries) {
  EndpointConfig config = SenderConfig();
  config.ack_timeout = std::chrono::milliseconds(100);
  config.retry_count = 2;
  Party& sender = AddSender(config);
  BareReceiver receiver(ReceiverConfig());
  ASSERT_OK(receiver.Accept(sender));
  auto sending = sender.StartSending(RandomContents(1, BareReceiver::kSlotBytes, 1));
  EXPECT_EQ(sending.wait_for(std::chrono::milliseconds(1500)), std::future_status::timeout);
  receiver.PostOne(0);
  EXPECT_OK(sending.get());
}

TEST_P(BackPressure, ASenderWithALimitGivesUp) {
  EndpointConfig limited = SenderConfig();
  limited.rnr_retry_count = 2;
  Party& sender = AddSender(limited);
  BareReceiver receiver(ReceiverConfig());
  ASSERT_OK(receiver.Accept(sender));
  EXPECT_THAT(sender.Send({.length = 1}),
              Fails(StatusCode::kResourceExhausted, "no receive posted in 3 tries"));
}

}  // namespace
}  // namespace rdmad
