#include "client/cli/selftest/checks.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/sockets.h"
#include "base/status.h"
#include "client/cli/emulators/pattern.h"
#include "client/cli/selftest/probe.h"

namespace rdmad::cli {
namespace {

using Seen = absl::StatusOr<std::string>;

// All of it fits an ordinary user's limit on locked memory.
constexpr uint32_t kLongestTrialBytes = 64 << 10;
constexpr uint32_t kTrialSlots = 32;
// Memory that a WRITE or READ must leave alone has this pattern.
constexpr uint32_t kBackground = PatternImmediate(0xffffff, 0);

const char* NameOf(Operation operation) {
  return operation == Operation::kSend ? "SEND" : operation == Operation::kWrite ? "WRITE" : "READ";
}

class Pair {
 public:
  static absl::StatusOr<Pair> Create(EndpointConfig config) {
    config.slot_bytes = kLongestTrialBytes;
    config.slot_count = kTrialSlots;
    config.receive_depth = kTrialSlots - 1;
    config.region = {
        .size_bytes = uint64_t{2} * kLongestTrialBytes, .remote_write = true, .remote_read = true};
    Pair pair;
    RDMAD_ASSIGN_OR_RETURN(pair.near_, Probe::Create(config));
    RDMAD_ASSIGN_OR_RETURN(pair.far_, Probe::Create(config));
    RDMAD_RETURN_IF_ERROR(pair.Connect());
    return pair;
  }

  Probe& near() const { return *near_; }
  Probe& far() const { return *far_; }
  const Frame& last_frame() const { return last_frame_; }

  absl::Status Connect() const {
    RDMAD_RETURN_IF_ERROR(near_->endpoint().Connect(far_->endpoint().status().local));
    return far_->endpoint().Connect(near_->endpoint().status().local);
  }

  absl::Status Carry(Operation operation, uint32_t length) {
    const absl::Status carried = TryToCarry(operation, length);
    return carried.ok()
               ? carried
               : WithContext(absl::StrFormat("a %s of %d bytes", NameOf(operation), length),
                             carried);
  }

  Seen CarryAroundMtu(Operation operation) {
    const uint32_t mtu = near_->endpoint().status().path_mtu_bytes;
    const std::vector<uint32_t> lengths = {1, mtu - 1, mtu, mtu + 1, kLongestTrialBytes};
    for (const uint32_t length : lengths) RDMAD_RETURN_IF_ERROR(Carry(operation, length));
    return absl::StrJoin(lengths, ", ") + " bytes";
  }

 private:
  absl::Status TryToCarry(Operation operation, uint32_t length) {
    const uint32_t key = PatternImmediate(++count_, 0);
    const bool reads = operation == Operation::kRead;
    const std::span<std::byte> source = (reads ? far_ : near_)->endpoint().region();
    const std::span<std::byte> target = (reads ? near_ : far_)->endpoint().region();
    FillPattern(key, source.first(length));
    FillPattern(kBackground, target);
    std::vector<std::byte> expected(target.begin(), target.end());
    if (operation != Operation::kSend) FillPattern(key, std::span(expected).first(length));

    const Address remote = far_->endpoint().status().local;
    // On Intel's NICs a SEND of one byte with an immediate may look like a WRITE.
    const bool is_plain = reads || (operation == Operation::kSend && length == 1);
    Message message{.immediate = is_plain ? std::nullopt : std::optional(key),
                    .operation = operation,
                    .rkey = remote.rkey.value_or(0),
                    .remote_address = remote.iova};
    RDMAD_ASSIGN_OR_RETURN(message.local, near_->endpoint().RegionRange(0, length));
    RDMAD_RETURN_IF_ERROR(near_->Send({&message, 1}));
    if (!reads)
      RDMAD_RETURN_IF_ERROR(CheckArrival(operation, length, key, message.immediate.value_or(0)));
    return std::ranges::equal(target, expected) ? absl::OkStatus()
                                                : absl::DataLossError("the region has wrong bytes");
  }

  absl::Status CheckArrival(Operation operation, uint32_t length, uint32_t key,
                            uint32_t immediate) {
    RDMAD_ASSIGN_OR_RETURN(const Probe::Arrival arrival, far_->Receive());
    const Frame& frame = last_frame_ = arrival.frame;
    const bool is_message = frame.kind == FrameKind::kMessage;
    if (is_message != (operation == Operation::kSend) || frame.length != length ||
        frame.immediate != immediate) {
      return absl::DataLossError(
          absl::StrFormat("it completed as a %s of %d bytes with immediate %#x, not %#x",
                          is_message ? "SEND" : "WRITE", frame.length, frame.immediate, immediate));
    }
    return !is_message || MatchesPattern(key, arrival.payload)
               ? absl::OkStatus()
               : absl::DataLossError("it arrived with wrong bytes");
  }

  std::unique_ptr<Probe> near_;
  std::unique_ptr<Probe> far_;
  uint32_t count_ = 0;
  Frame last_frame_{};
};

template <Operation kOperation>
Seen TryOperation(EndpointConfig config) {
  RDMAD_ASSIGN_OR_RETURN(Pair pair, Pair::Create(std::move(config)));
  return pair.CarryAroundMtu(kOperation);
}

Seen TryUc(EndpointConfig config) {
  config.transport = TransportType::kUnreliable;
  RDMAD_ASSIGN_OR_RETURN(Pair pair, Pair::Create(std::move(config)));
  RDMAD_RETURN_IF_ERROR(pair.CarryAroundMtu(Operation::kSend).status());
  RDMAD_ASSIGN_OR_RETURN(const std::string lengths, pair.CarryAroundMtu(Operation::kWrite));
  return "SEND and WRITE of " + lengths;
}

Seen TryResets(EndpointConfig config) {
  constexpr int kRounds = 3;
  RDMAD_ASSIGN_OR_RETURN(Pair pair, Pair::Create(std::move(config)));
  for (int round = 0; round < kRounds; ++round) {
    RDMAD_RETURN_IF_ERROR(pair.Carry(Operation::kSend, 100));
    RDMAD_RETURN_IF_ERROR(pair.near().endpoint().Reset());
    RDMAD_RETURN_IF_ERROR(pair.far().endpoint().Reset());
    RDMAD_RETURN_IF_ERROR(pair.Connect());
  }
  RDMAD_RETURN_IF_ERROR(pair.Carry(Operation::kSend, 100));
  return absl::StrFormat("%d times, and the QPN %s", kRounds,
                         pair.far().endpoint().status().former_qpn ? "changes" : "stays");
}

Seen TryTimestamps(EndpointConfig config) {
  // The two clocks are compared while the thread may be off its processor.
  constexpr int64_t kToleranceNs = 10'000'000;
  config.device_clock = true;
  RDMAD_ASSIGN_OR_RETURN(Pair pair, Pair::Create(std::move(config)));
  if (!pair.far().endpoint().status().has_device_clock) {
    return Unsupported(absl::UnimplementedError("it has no clock that rdmad can read"));
  }
  const int64_t before = UnixNanos();
  RDMAD_RETURN_IF_ERROR(pair.Carry(Operation::kSend, 100));
  const int64_t time = pair.last_frame().receive_time_ns;
  const int64_t error = time - std::clamp(time, before, std::max(before, UnixNanos()));
  if (std::abs(error) <= kToleranceNs) return "they agree with the host's clock";
  return absl::DataLossError(
      absl::StrFormat("a frame's time is %d ns off the host's clock", error));
}

Seen TryCapture(EndpointConfig config) {
  RDMAD_ASSIGN_OR_RETURN(auto probe, Probe::Create(config));
  const Gid address = probe->endpoint().status().local.gid;
  if (!address.IsIpv4())
    return Unsupported(absl::UnimplementedError("the port has no IPv4 address"));
  probe.reset();
  config.transport = TransportType::kUdp;
  config.destinations = {{.address = {address}}};
  config.slot_count = kTrialSlots;
  absl::StatusOr<std::unique_ptr<Probe>> capture = Probe::Create(config);
  if (IsUnsupported(capture.status())) {
    config.engine.reset();
    RDMAD_ASSIGN_OR_RETURN(probe, Probe::Create(config));
    return Unsupported(absl::UnimplementedError(probe->endpoint().status().engine_reason));
  }
  RDMAD_ASSIGN_OR_RETURN(probe, std::move(capture));
  // What this host sends never passes its NIC.
  if (config.engine == Engine::kVerbs)
    return "a raw-packet queue pair took a flow rule; its traffic needs a second host";

  const SocketAddress to(address,
                         probe->endpoint().status().settings.destinations.front().address.port);
  RDMAD_ASSIGN_OR_RETURN(const UniqueFd fd, OpenUdpSocket(to));
  std::vector<std::byte> payload(1000);
  FillPattern(kBackground, payload);
  if (sendto(fd.get(), payload.data(), payload.size(), 0, &to.generic, to.size()) < 0) {
    return SystemError(errno, "cannot send a datagram");
  }
  RDMAD_ASSIGN_OR_RETURN(const Probe::Arrival arrival, probe->Receive());
  if (arrival.payload != payload) return absl::DataLossError("a datagram arrived with wrong bytes");
  return "a datagram, on a socket";
}

Seen TryRate(EndpointConfig config) {
  constexpr std::chrono::milliseconds kLength{500};
  RDMAD_ASSIGN_OR_RETURN(Pair pair, Pair::Create(std::move(config)));
  pair.far().StopKeeping();
  RDMAD_ASSIGN_OR_RETURN(const LocalRange range,
                         pair.near().endpoint().RegionRange(0, kLongestTrialBytes));
  // Each batch ends in a wait, so they grow while they are quick.
  std::vector<Message> batch(4, {.local = range});
  const Clock::time_point start = Clock::now();
  for (Clock::time_point before = start; before < start + kLength; before = Clock::now()) {
    RDMAD_RETURN_IF_ERROR(pair.near().Send(batch));
    if (Clock::now() - before < kLength / 20) batch.resize(2 * batch.size(), {.local = range});
  }
  const std::chrono::duration<double, std::nano> elapsed = Clock::now() - start;
  return absl::StrFormat(
      "%.3g Gbit/s in SENDs of 64 KiB, looped back",
      8 * static_cast<double>(pair.near().endpoint().stats().sent_byte_count) / elapsed.count());
}

constexpr Check kChecks[] = {{"send", TryOperation<Operation::kSend>},
                             {"write", TryOperation<Operation::kWrite>},
                             {"read", TryOperation<Operation::kRead>},
                             {"uc", TryUc},
                             {"reset", TryResets},
                             {"timestamps", TryTimestamps},
                             {"capture", TryCapture},
                             {"rate", TryRate}};

}  // namespace

std::span<const Check> AllChecks() { return kChecks; }

}  // namespace rdmad::cli
