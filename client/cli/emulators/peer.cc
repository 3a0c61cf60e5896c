#include "client/cli/emulators/peer.h"

#include <csignal>
#include <iostream>
#include <thread>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/output/format.h"
#include "client/cli/output/json.h"
#include "client/cli/support/flags.h"
#include "client/cli/support/interrupt.h"
#include "net/names.h"
#include "rpc/conversions.h"

namespace rdmad::cli {
namespace {

// How long a UC target's counts must stand still before the rest is taken to be lost.
constexpr std::chrono::milliseconds kSettleTime{500};
constexpr std::chrono::milliseconds kSettlePollInterval{10};

absl::StatusOr<EndpointConfig> OwnConfig(const PeerFlags& flags, const v1::Endpoint& target) {
  if (target.transport() == v1::Endpoint::UDP) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "%s takes plain UDP, and no RDMA peer; send datagrams to %s, as `rdmactl replay FILE "
        "IP:PORT` and `rdmactl send --profile` do",
        Quote(target.name()),
        Printable(target.destinations().empty() ? "it" : target.destinations(0))));
  }
  // It only sends, so it has the fewest and smallest slots.
  EndpointConfig config{.engine = flags.engine,
                        .slot_bytes = 1,
                        .slot_count = 2,
                        .send_depth = FrameSender::kMostInFlight};
  const v1::Options& options = target.options();
  if (target.transport() == v1::Endpoint::UC) config.transport = TransportType::kUnreliable;
  if (options.packet_bytes() != 0) config.packet_bytes = options.packet_bytes();
  // As a full member, which any member of the partition can talk to.
  config.partition_key = options.partition_key() | 0x8000;
  config.impairments = flags.impairments;
  config.segmentation_offload = flags.offload;
  config.udp_checksum = flags.checksum;
  const bool needs_zone = target.local().gid().starts_with("fe80:") && !target.interface().empty();
  const absl::StatusOr<Host> from = ResolveOwn(
      flags.from.value_or(target.local().gid() + (needs_zone ? "%" + target.interface() : "")));
  if (!from.ok()) return WithContext("--from", from.status());
  config.place = {.address = from->address, .zone = from->zone};
  if (target.engine() == v1::Endpoint::SOFT) {
    // The soft engine answers on any port, so senders need not compete for 4791.
    config.udp_port = 0;
    if (!config.engine && target.local().udp_port() != kRoceUdpPort) config.engine = Engine::kSoft;
  }
  return config;
}

const char* EngineName(const Endpoint& endpoint) {
  return endpoint.status().settings.engine == Engine::kVerbs ? "VERBS" : "SOFT";
}

// Returns the target, connected to `own`, which is not yet connected to it.
absl::StatusOr<v1::Endpoint> Introduce(const Client& client, const PeerFlags& flags, Endpoint& own,
                                       const v1::Endpoint& target) {
  RDMAD_ASSIGN_OR_RETURN(const Address remote, ParseAddress("local", target.local()));
  RDMAD_RETURN_IF_ERROR(own.CheckRemote(remote));
  v1::ConnectEndpointRequest request;
  request.set_name(target.name());
  Address told = own.status().local;
  if (flags.anonymous) {
    told.qpn = {};
    told.psn = {};
  }
  *request.mutable_remote() = ToProto(told);
  request.set_replace(flags.replace);
  request.set_generation(target.generation());
  return client.ConnectEndpoint(request);
}

// Nothing acknowledges UC, and a reset would cut off what is still on its way.
void AwaitArrival(const Client& client, const v1::Endpoint& target,
                  std::optional<uint64_t> frames) {
  std::string counts;
  for (auto until = Clock::now() + kSettleTime; Clock::now() < until;) {
    const absl::StatusOr<v1::Endpoint> now = client.GetEndpoint(target.name(), target.generation());
    if (!now.ok() || now->stats().frame_count() - target.stats().frame_count() == frames) return;
    // The text has the drops in order, which the wire format does not promise.
    if (std::string latest = now->stats().DebugString(); std::exchange(counts, latest) != latest) {
      until = Clock::now() + kSettleTime;
    }
    std::this_thread::sleep_for(kSettlePollInterval);
  }
}

absl::Status Transfer(const Session& session, Endpoint& own, FrameSender& sender,
                      uint64_t messages_per_frame, const v1::Endpoint& target) {
  RDMAD_ASSIGN_OR_RETURN(const Address remote, ParseAddress("local", target.local()));
  RDMAD_RETURN_IF_ERROR(own.Connect(remote));
  if (!session.json) {
    std::cout << "from  " << FormatAddress(target.remote()) << ", " << EngineName(own)
              << " engine\n"
              << "to    " << FormatAddress(target.local()) << std::endl;
  }

  const Interrupt interrupt([&] {
    sender.Abort(absl::CancelledError("interrupted"));
    own.Delete().IgnoreError();
  });
  const Clock::time_point start = Clock::now();
  absl::Status sent = sender.Run();
  const std::chrono::duration<double> elapsed = Clock::now() - start;

  const EndpointStats stats = own.stats();
  const uint64_t frames = stats.sent_count / messages_per_frame;
  PrintSent(session,
            {EngineName(own), frames, stats.sent_byte_count, elapsed, stats.engine.impaired});
  if (target.transport() == v1::Endpoint::UC && sent.ok()) {
    const bool may_repeat = own.status().config.impairments.duplication > 0;
    AwaitArrival(session.client, target, may_repeat ? std::nullopt : std::optional(frames));
  }
  return sent;
}

// Frees the target for the next sender, unless it is in ERROR, which a reset would hide.
absl::Status Leave(const Client& client, const v1::Endpoint& target, absl::Status outcome) {
  const absl::StatusOr<v1::Endpoint> now = client.GetEndpoint(target.name(), target.generation());
  const bool stopped = now.ok() && now->state() == v1::Endpoint::STOPPED;
  if (now.ok() && now->error().empty() && !stopped) {
    outcome.Update(client.ResetEndpoint(target.name(), target.generation()).status());
    return outcome;
  }
  if (outcome.ok()) return outcome;
  const std::string cause = !now.ok() ? std::string(now.status().message())
                            : stopped ? "the endpoint was stopped"
                                      : Printable(now->error());
  return {outcome.code(), absl::StrFormat("%s. At the other end: %s", outcome.message(), cause)};
}

}  // namespace

void PrintSent(const Session& session, const Sent& sent) {
  if (session.json) {
    Json summary;
    summary["engine"] = sent.engine;
    summary["frameCount"] = sent.frames;
    summary["byteCount"] = sent.bytes;
    summary["seconds"] = Seconds(sent.elapsed);
    for (const auto& [fault, count] : sent.impaired) summary[fault + "PacketCount"] = count;
    std::cout << summary.dump() << std::endl;
    return;
  }
  std::cout << FormatSent(sent.frames, sent.bytes, sent.elapsed) << std::endl;
  if (!sent.impaired.empty()) {
    std::cout << "      packets " << absl::StrJoin(sent.impaired, ", ", absl::PairFormatter(" "))
              << std::endl;
  }
}

absl::Status SendAsPeer(const Session& session, const PeerFlags& flags, const v1::Endpoint& target,
                        FrameSource& source, uint32_t longest_frame) {
  // Output piped into `head` must not end it before it has freed the endpoint.
  std::signal(SIGPIPE, SIG_IGN);
  RDMAD_ASSIGN_OR_RETURN(const EndpointConfig config, OwnConfig(flags, target));
  RDMAD_ASSIGN_OR_RETURN(const auto dataplane, Dataplane::Start(flags.dataplane));
  const auto own = dataplane->CreateEndpoint(config);
  if (!own.ok()) return WithContext("cannot send from there (--from)", own.status());
  RDMAD_ASSIGN_OR_RETURN(const auto sender, FrameSender::Create(**own, source, longest_frame));

  RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint connected,
                         Introduce(session.client, flags, **own, target));
  return Leave(session.client, connected,
               Transfer(session, **own, *sender, source.messages_per_frame(), connected));
}

void PeerFlags::Declare(std::vector<Flag>& flags) {
  flags.insert(
      flags.end(),
      {TextFlag("--from", "IP",
                "The local address or interface to send from (default: the endpoint's)",
                [this](auto& address) { from = address; }),
       EngineFlag("Default: verbs if an RDMA device has the address, else soft",
                  [this](auto named) {
                    engine = named == v1::Endpoint::VERBS ? Engine::kVerbs : Engine::kSoft;
                  }),
       NumberFlag("--cpu", "Pin the sending thread", {0, INT32_MAX},
                  [this](auto n) { dataplane.cpus = {static_cast<int>(n)}; }),
       Switch("--replace", "Take over an endpoint that is connected or in ERROR",
              [this] { replace = true; }),
       Switch("--no-offload", "For the soft engine: give the kernel one packet at a time",
              [this] { offload = false; }),
       Switch("--no-checksum", "The same with a UDP checksum of 0, as FPGAs and NICs send",
              [this] { offload = checksum = false; }),
       ChanceFlag("--loss", "Lose packets; this and the next three need the soft engine, or UDP",
                  [this](auto chance) { impairments.loss = chance; }),
       ChanceFlag("--duplicate", "Send packets twice",
                  [this](auto chance) { impairments.duplication = chance; }),
       ChanceFlag("--reorder", "Send packets after the next",
                  [this](auto chance) { impairments.reordering = chance; }),
       ChanceFlag("--corrupt", "Flip a bit of packets, after their ICRC is made",
                  [this](auto chance) { impairments.corruption = chance; }),
       NumberFlag("--seed", "Decides which packets those hit (default: 0)", {0, UINT64_MAX},
                  [this](auto n) { impairments.seed = n; })});
}

}  // namespace rdmad::cli
