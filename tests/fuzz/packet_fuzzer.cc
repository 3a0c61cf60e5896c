// A queue pair of the soft engine under any packets, between its own posts, resets and timeouts.
#include <fuzzer/FuzzedDataProvider.h>

#include <vector>

#include "dataplane/engines/soft/transport.h"
#include "tests/fuzz/require.h"

namespace rdmad::soft {
namespace {

constexpr uint32_t kMtu = 256;
constexpr uint32_t kDepth = 4;
constexpr uint32_t kBufferBytes = 2 * kMtu + 10;
constexpr size_t kRegionBytes = size_t{4} * kMtu;

// Each is an allocation of its own, so that ASan sees a step past its end.
using Buffers = std::vector<std::vector<std::byte>>;

class Trial final : public PageObserver {
 public:
  explicit Trial(FuzzedDataProvider& input)
      : input_(input), writable_(input.ConsumeBool()), transport_(Config(), local_, completions_) {}

  void Run(Outbox& outbox) {
    Connect();
    while (input_.remaining_bytes() > 0) {
      (this->*input_.PickValueInArray({&Trial::Receive, &Trial::Receive, &Trial::PostReceive,
                                       &Trial::PostSend, &Trial::Wait, &Trial::Connect}))();
      transport_.QueueReplies(outbox, now_);
      transport_.QueueRequests(outbox, now_);
      outbox.Send();
      Complete();
    }
    Require(writable_ || region_ == std::vector<std::byte>(kRegionBytes));
  }

  bool MayWrite(uint64_t /*page*/) override { return true; }
  void BeforeWrite(uint64_t page) override { Require(writable_ && page < 2); }

 private:
  QueuePairConfig Config() {
    return {.transport = reliable_ ? TransportType::kReliable : TransportType::kUnreliable,
            .receive_depth = kDepth,
            .send_depth = kDepth,
            .retries = {.rnr_timer_code = 1,
                        .ack_timeout_code = 8,
                        .retry_count = 2,
                        .rnr_retry_count = 2},
            .window = RemoteWindow{.bytes = region_,
                                   .iova = input_.PickValueInArray({uint64_t{0}, -kRegionBytes}),
                                   .writable = writable_,
                                   .readable = input_.ConsumeBool(),
                                   .page_bytes = kRegionBytes / 2,
                                   .page_bits = BitField(3, 0),
                                   .observer = this},
            .asked = {.icrc = input_.PickValueInArray({IcrcPolicy::kIgnore, IcrcPolicy::kCount})},
            .on_failure = RequirePrintable};
  }

  void Connect() {
    transport_.ToReset();
    completed_ = posted_ = {};
    const Psn first = Psn() + -int64_t{input_.ConsumeBool()};
    Require(transport_.ToInit().ok() &&
            transport_.ToReadyToReceive({.psn = first, .gid = local_.host()}, kMtu).ok() &&
            transport_.ToReadyToSend(first).ok());
  }

  // A whole packet's payload costs the input one bit.
  void Receive() {
    std::vector<std::byte> bytes =
        input_.ConsumeBytes<std::byte>(input_.ConsumeIntegralInRange(0, 48));
    if (input_.ConsumeBool()) bytes.resize(bytes.size() + kMtu, std::byte{1});
    bytes.shrink_to_fit();
    if (const std::optional<Packet> packet = Decode(bytes)) {
      transport_.Handle(*packet, {local_, bytes}, now_);
    }
  }

  void PostReceive() {
    if (posted_[0] - completed_[0] == kDepth) return;
    const uint64_t number = posted_[0]++;
    const ReceiveRequest request{2 * number, slots_[number % kDepth].data(), kBufferBytes, 0};
    Require(transport_.PostReceives({&request, 1}).ok());
  }

  void PostSend() {
    if (posted_[1] - completed_[1] == kDepth) return;
    const uint64_t number = posted_[1]++;
    const auto length = input_.ConsumeIntegralInRange(0U, kBufferBytes);
    LocalRange& range = ranges_[number % kDepth];
    range = {.data = sources_[number % kDepth].data() + kBufferBytes - length, .length = length};
    const Operation operation =
        input_.PickValueInArray({Operation::kSend, Operation::kWrite, Operation::kRead});
    const SendRequest request{.id = 2 * number + 1,
                              .ranges = &range,
                              .range_count = 1,
                              .length = length,
                              .operation = reliable_ ? operation : Operation::kSend,
                              .signalled = true};
    Require(transport_.PostSends({&request, 1}).ok());
  }

  void Wait() {
    if (transport_.deadline() != Clock::time_point::max())
      now_ = std::max(now_, transport_.deadline());
    transport_.HandleTimers(now_);
  }

  // Each queue completes what was posted once, and in order.
  void Complete() {
    for (; !completions_.empty(); completions_.Pop()) {
      const Completion& done = completions_.front();
      Require(done.id / 2 == completed_[done.id % 2]++ && done.id / 2 < posted_[done.id % 2]);
      Require(done.status != CompletionStatus::kSuccess ||
              done.length <= (done.is_write ? kRegionBytes : kBufferBytes));
    }
  }

  FuzzedDataProvider& input_;
  const bool writable_;
  const bool reliable_ = input_.ConsumeBool();
  const SocketAddress local_{Gid::FromIpv4(htonl(INADDR_LOOPBACK)), kRoceUdpPort};
  std::vector<std::byte> region_ = std::vector<std::byte>(kRegionBytes);
  Buffers slots_ = Buffers(kDepth, std::vector<std::byte>(kBufferBytes));
  Buffers sources_ = slots_;
  std::array<LocalRange, kDepth> ranges_;
  // Receives, and then sends.
  std::array<uint64_t, 2> posted_{};
  std::array<uint64_t, 2> completed_{};
  Clock::time_point now_{std::chrono::seconds(1)};
  Ring<Completion> completions_{size_t{2} * kDepth};
  Transport transport_;
};

}  // namespace
}  // namespace rdmad::soft

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // It has no socket, so nothing leaves.
  static rdmad::soft::Outbox outbox(-1, {rdmad::Gid::FromIpv4(htonl(INADDR_LOOPBACK)), 1});
  FuzzedDataProvider input(data, size);
  rdmad::soft::Trial(input).Run(outbox);
  return 0;
}
