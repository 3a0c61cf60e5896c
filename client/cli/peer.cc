#include "client/cli/peer.h"

#include <csignal>
#include <iostream>

#include "absl/strings/str_format.h"
#include "client/cli/flags.h"
#include "client/cli/format.h"
#include "client/cli/interrupt.h"
#include "client/cli/json_object.h"
#include "dataplane/base/status.h"
#include "dataplane/base/text.h"
#include "proto/conversions.h"

namespace rdmad::cli {
namespace {

absl::StatusOr<EndpointConfig> OwnConfig(const PeerFlags& flags, const v1::Endpoint& target) {
  // It only sends, so it has the fewest and smallest slots.
  EndpointConfig config{.engine = flags.engine,
                        .slot_bytes = 1,
                        .slot_count = 2,
                        .send_depth = FrameSender::kMostInFlight};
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

// Returns the target, connected to `own`, which is not yet connected to it.
absl::StatusOr<v1::Endpoint> Introduce(const Client& client, const PeerFlags& flags, Endpoint& own,
                                       const v1::Endpoint& target) {
  RDMAD_ASSIGN_OR_RETURN(const Address remote, ParseAddress("local", target.local()));
  RDMAD_RETURN_IF_ERROR(own.CheckRemote(remote));
  v1::ConnectEndpointRequest request;
  request.set_name(target.name());
  *request.mutable_remote() = ToProto(own.status().local);
  request.set_replace(flags.replace);
  request.set_generation(target.generation());
  return client.ConnectEndpoint(request);
}

absl::Status Transfer(const Session& session, Endpoint& own, FrameSender& sender,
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
  if (session.json) {
    JsonObject summary;
    summary.AddText("engine", engine).Add("frameCount", stats.sent_count);
    summary.Add("byteCount", stats.sent_byte_count).AddSeconds("seconds", elapsed);
    std::cout << summary.ToString() << std::endl;
  } else {
    std::cout << absl::StrFormat("sent  %d frames, %s, in %.3f s: %s", stats.sent_count,
                                 FormatBytes(stats.sent_byte_count), elapsed.count(),
                                 FormatRate(stats.sent_count, stats.sent_byte_count, elapsed))
              << std::endl;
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
  return Leave(session.client, connected, Transfer(session, **own, *sender, connected));
}

void PeerFlags::Declare(std::vector<Flag>& flags) {
  flags.insert(flags.end(),
               {TextFlag("--from", "IP", "The local address to send from (default: the endpoint's)",
                         [this](auto& address) { from = address; }),
                EngineFlag("Default: verbs if an RDMA device has the address, else soft",
                           [this](auto named) {
                             engine = named == v1::Endpoint::VERBS ? Engine::kVerbs : Engine::kSoft;
                           }),
                NumberFlag("--cpu", "Pin the sending thread", {0, INT32_MAX},
                           [this](auto n) { dataplane.cpus = {static_cast<int>(n)}; }),
                Switch("--replace", "Take over an endpoint that is connected or in ERROR",
                       [this] { replace = true; })});
}

}  // namespace rdmad::cli
