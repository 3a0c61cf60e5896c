// `rdmactl send` is a real remote peer: it has a queue pair of its own, and uses gRPC only for the
// handshake.
#include <csignal>
#include <iostream>
#include <memory>

#include "absl/strings/str_format.h"
#include "client/cli/command.h"
#include "client/cli/flags.h"
#include "client/cli/format.h"
#include "client/cli/interrupt.h"
#include "client/pattern_sender.h"
#include "dataplane/base/status.h"
#include "dataplane/base/text.h"
#include "dataplane/dataplane.h"
#include "proto/conversions.h"

namespace rdmad::cli {
namespace {

constexpr uint32_t kDefaultFrameBytes = 4096;

struct SendFlags {
  std::string name;
  std::optional<std::string> from;
  std::optional<Engine> engine;
  PatternSender::Plan plan{.count = 1000};
  std::optional<uint32_t> frame_bytes;
  Dataplane::Config dataplane;
  bool replace = false;
};

absl::StatusOr<EndpointConfig> OwnConfig(const SendFlags& flags, const v1::Endpoint& target) {
  // It only sends, so it has the fewest and smallest slots.
  EndpointConfig config{.engine = flags.engine,
                        .slot_bytes = 1,
                        .slot_count = 2,
                        .send_depth = PatternSender::kMostInFlight};
  const absl::StatusOr<Gid> from = Gid::Parse(flags.from.value_or(target.local().gid()));
  if (!from.ok()) return WithContext("--from", from.status());
  config.place.address = *from;
  if (target.engine() == v1::Endpoint::SOFT) {
    // The soft engine answers on any port, so senders need not compete for 4791.
    config.udp_port = 0;
    if (!config.engine && target.local().udp_port() != kRoceUdpPort) config.engine = Engine::kSoft;
  }
  return config;
}

absl::StatusOr<PatternSender::Plan> PlanFor(const SendFlags& flags, const v1::Endpoint& target) {
  PatternSender::Plan plan = flags.plan;
  plan.frame_bytes =
      flags.frame_bytes.value_or(std::min<uint64_t>(kDefaultFrameBytes, target.slot_bytes()));
  if (plan.frame_bytes > target.slot_bytes()) {
    return absl::InvalidArgumentError(
        absl::StrFormat("--size is %d bytes, but the slots of %s hold %d; send less, or create the "
                        "endpoint with a larger --slot-bytes",
                        plan.frame_bytes, Quote(flags.name), target.slot_bytes()));
  }
  return plan;
}

// Returns the target, connected to `own`, which is not yet connected to it.
absl::StatusOr<v1::Endpoint> Introduce(const Client& client, const SendFlags& flags, Endpoint& own,
                                       const v1::Endpoint& target) {
  RDMAD_ASSIGN_OR_RETURN(const Address remote, ParseAddress("local", target.local()));
  RDMAD_RETURN_IF_ERROR(own.CheckRemote(remote));
  v1::ConnectEndpointRequest request;
  request.set_name(flags.name);
  *request.mutable_remote() = ToProto(own.status().local);
  request.set_replace(flags.replace);
  request.set_generation(target.generation());
  return client.ConnectEndpoint(request);
}

absl::Status Transfer(const Session& session, Endpoint& own, PatternSender& sender,
                      const v1::Endpoint& target) {
  RDMAD_ASSIGN_OR_RETURN(const Address remote, ParseAddress("local", target.local()));
  RDMAD_RETURN_IF_ERROR(own.Connect(remote));
  const char* engine = own.status().config.engine == Engine::kVerbs ? "VERBS" : "SOFT";
  if (!session.json) {
    std::cout << "from  " << FormatAddress(target.remote()) << ", " << engine << " engine\n"
              << "to    " << FormatAddress(target.local()) << std::endl;
  }

  const Interrupt interrupt([&] {
    sender.Abort(absl::CancelledError("interrupted"));
    own.Close().IgnoreError();
  });
  const Clock::time_point start = Clock::now();
  absl::Status sent = sender.Run();
  const std::chrono::duration<double> elapsed = Clock::now() - start;

  const EndpointStats stats = own.stats();
  std::cout << (session.json
                    ? absl::StrFormat(
                          R"({"engine":"%s","frameCount":%d,"byteCount":%d,"seconds":%.6f})",
                          engine, stats.sent_count, stats.sent_byte_count, elapsed.count())
                    : absl::StrFormat("sent  %d frames, %s, in %.3f s: %s", stats.sent_count,
                                      FormatBytes(stats.sent_byte_count), elapsed.count(),
                                      FormatRate(stats.sent_count, stats.sent_byte_count, elapsed)))
            << std::endl;
  return sent;
}

// Frees the target for the next sender, unless it is in ERROR, which a reset would hide.
absl::Status Leave(const Client& client, const v1::Endpoint& target, absl::Status outcome) {
  const absl::StatusOr<v1::Endpoint> now = client.GetEndpoint(target.name(), target.generation());
  if (now.ok() && now->error().empty()) {
    outcome.Update(client.ResetEndpoint(target.name(), target.generation()).status());
    return outcome;
  }
  if (outcome.ok()) return outcome;
  return {outcome.code(), absl::StrFormat("%s. At the other end: %s", outcome.message(),
                                          now.ok() ? Printable(now->error())
                                                   : std::string(now.status().message()))};
}

absl::Status Run(const Session& session, const SendFlags& flags) {
  // Output piped into `head` must not end it before it has freed the endpoint.
  std::signal(SIGPIPE, SIG_IGN);
  RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint found, session.client.GetEndpoint(flags.name));
  RDMAD_ASSIGN_OR_RETURN(const PatternSender::Plan plan, PlanFor(flags, found));
  RDMAD_ASSIGN_OR_RETURN(const EndpointConfig config, OwnConfig(flags, found));
  RDMAD_ASSIGN_OR_RETURN(const auto dataplane, Dataplane::Start(flags.dataplane));
  const auto own = dataplane->CreateEndpoint(config);
  if (!own.ok()) return WithContext("cannot send from there (--from)", own.status());
  RDMAD_ASSIGN_OR_RETURN(const auto sender, PatternSender::Create(**own, plan));

  RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint target, Introduce(session.client, flags, **own, found));
  return Leave(session.client, target, Transfer(session, **own, *sender, target));
}

}  // namespace

Command SendCommand() {
  const auto flags = std::make_shared<SendFlags>();
  return {"send",
          "Connect to an endpoint as a remote peer, send it a test pattern, and reset it",
          {
              NameArgument([=](auto& name) { flags->name = name; }),
              TextFlag("--from", "IP", "The local address to send from (default: the endpoint's)",
                       [=](auto& address) { flags->from = address; }),
              NumberFlag("--count", "Frames (default: 1000)", {0, INT64_MAX},
                         [=](auto n) { flags->plan.count = n; }),
              BytesFlag("--size", "Of each frame (default: 4KiB, or the slot if that is smaller)",
                        {}, [=](auto n) { flags->frame_bytes = n; }),
              NumberFlag("--channel", "Default: 0", {0, UINT8_MAX},
                         [=](auto n) { flags->plan.channel = n; }),
              NumberFlag("--rate", "Frames per second (default: as fast as they are taken)",
                         {.least = 1}, [=](auto n) { flags->plan.rate = n; }),
              EngineFlag("Default: verbs if an RDMA device has the address, else soft",
                         [=](auto engine) {
                           flags->engine =
                               engine == v1::Endpoint::VERBS ? Engine::kVerbs : Engine::kSoft;
                         }),
              NumberFlag("--cpu", "Pin the sending thread", {0, INT32_MAX},
                         [=](auto n) { flags->dataplane.cpus = {static_cast<int>(n)}; }),
              Switch("--replace", "Take over an endpoint that is connected or in ERROR",
                     [=] { flags->replace = true; }),
          },
          [=](const Session& session) { return Run(session, *flags); }};
}

}  // namespace rdmad::cli
