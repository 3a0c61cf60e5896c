#include <csignal>
#include <iostream>
#include <memory>

#include "absl/random/random.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "base/clock.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/reading.h"
#include "client/cli/emulators/pingpong_exchange.h"
#include "client/cli/output/format.h"
#include "client/cli/output/json.h"
#include "client/cli/support/flags.h"
#include "net/names.h"

namespace rdmad::cli {
namespace {

constexpr uint64_t kPingpongSlotBytes = 64 << 10;
constexpr uint32_t kPingpongSlotCount = 16;
// The tools' default. Their exchange does not carry it.
constexpr uint32_t kPingpongMtu = 1024;
// They do not say how many rounds they play, or that they have left. This is longer than all of an
// endpoint's retries.
constexpr std::chrono::seconds kSilenceAtEnd{3};
constexpr std::chrono::seconds kSilenceOfFailure{10};

struct PingpongFlags {
  std::optional<SocketAddress> listen;
  std::optional<SocketAddress> connect;
  v1::CreateEndpointRequest create;
  std::optional<uint64_t> count;
  uint64_t first_bytes = 1;
};

class Player {
 public:
  Player(const Client& client, const PingpongFlags& flags, const Interrupt& interrupt)
      : client_(client), flags_(flags), interrupt_(interrupt) {}

  ~Player() {
    subscription_.reset();
    if (!endpoint_.name().empty())
      client_.DeleteEndpoint(endpoint_.name(), {.force = true}).IgnoreError();
  }

  absl::Status Serve() {
    RDMAD_ASSIGN_OR_RETURN(const auto listener, PingpongSocket::Listen(*flags_.listen, interrupt_));
    if (!flags_.listen->is_any()) RDMAD_RETURN_IF_ERROR(Create(flags_.listen, {}));
    std::cerr << "listening on " + listener.local().ToString() + "\n";
    RDMAD_ASSIGN_OR_RETURN(const auto socket, listener.Accept());
    if (flags_.listen->is_any()) RDMAD_RETURN_IF_ERROR(Create(socket.local(), {}));
    RDMAD_RETURN_IF_ERROR(Connect(socket));
    RDMAD_RETURN_IF_ERROR(socket.Send(endpoint_.local().text()));
    return socket.ReceiveDone();
  }

  absl::Status Call() {
    // First, since the tool serves only one caller.
    RDMAD_RETURN_IF_ERROR(Create({}, flags_.connect));
    RDMAD_ASSIGN_OR_RETURN(const auto socket, PingpongSocket::Dial(*flags_.connect, interrupt_));
    RDMAD_RETURN_IF_ERROR(socket.Send(endpoint_.local().text()));
    RDMAD_RETURN_IF_ERROR(Connect(socket));
    RDMAD_RETURN_IF_ERROR(socket.Send("done"));
    return Send(std::vector<std::byte>(flags_.first_bytes));
  }

  absl::Status Echo() {
    while (rounds_ != flags_.count) {
      if (interrupt_.happened()) return absl::CancelledError("interrupted");
      RDMAD_ASSIGN_OR_RETURN(const auto batch, subscription_->NextBatch(1, kReadTimeout));
      if (batch.frames.empty()) {
        const bool may_be_over = rounds_ > 0 && !flags_.count;
        if (Clock::now() - last_ < (may_be_over ? kSilenceAtEnd : kSilenceOfFailure)) continue;
        return may_be_over ? absl::OkStatus() : ExplainSilence();
      }
      const std::span<const std::byte> ball = batch.frames.front().payload();
      last_ = Clock::now();
      bytes_ += ball.size();
      // A server has had all its messages when it sends its last.
      if (++rounds_ == flags_.count && flags_.connect) break;
      const absl::Status sent = Send(ball);
      if (absl::IsUnavailable(sent) && flags_.connect && !flags_.count) break;
      RDMAD_RETURN_IF_ERROR(sent);
    }
    return absl::OkStatus();
  }

  void PrintSummary(bool json) const {
    const std::chrono::duration<double> elapsed = last_ - start_;
    if (json) {
      Json summary;
      summary["roundCount"] = rounds_;
      summary["byteCount"] = bytes_;
      summary["seconds"] = Seconds(elapsed);
      std::cout << summary.dump() << "\n";
    } else {
      std::cout << absl::StrFormat("%d rounds, with %d bytes from the peer, in %.2f s\n", rounds_,
                                   bytes_, elapsed.count());
    }
  }

 private:
  absl::Status Create(std::optional<SocketAddress> own, std::optional<SocketAddress> peer) {
    v1::CreateEndpointRequest request = flags_.create;
    request.set_name(absl::StrFormat("pingpong-%08x", absl::Uniform<uint32_t>(absl::BitGen())));
    if (request.address().empty()) {
      own ? request.set_address(own->host().ToIpString())
          : request.set_route_to(peer->host().ToIpString());
    }
    RDMAD_ASSIGN_OR_RETURN(endpoint_, client_.CreateEndpoint(request));
    SubscribeOptions options;
    options.gather_time = std::chrono::nanoseconds::zero();
    RDMAD_ASSIGN_OR_RETURN(subscription_, client_.Subscribe(endpoint_.name(), options));
    return absl::OkStatus();
  }

  absl::Status Connect(const PingpongSocket& socket) {
    v1::ConnectEndpointRequest request;
    request.set_name(endpoint_.name());
    RDMAD_ASSIGN_OR_RETURN(*request.mutable_remote()->mutable_text(), socket.ReceiveAddress());
    const absl::StatusOr<v1::Endpoint> connected = client_.ConnectEndpoint(request);
    if (!connected.ok()) {
      return WithContext("cannot use the peer's address, which on RoCE its -g chooses",
                         connected.status());
    }
    std::cerr << FormatTable({{"engine", v1::Endpoint::Engine_Name(connected->engine())},
                              {"local", FormatAddress(connected->local())},
                              {"remote", FormatAddress(connected->remote())}});
    start_ = last_ = Clock::now();
    return absl::OkStatus();
  }

  absl::Status Send(std::span<const std::byte> bytes) const {
    v1::SendRequest request;
    request.set_name(endpoint_.name());
    request.mutable_payload()->assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    absl::Status sent = client_.Send(request).status();
    if (sent.ok() || rounds_ > 0) return sent;
    return {sent.code(), std::string(sent.message()) + ". " + kWhatMustAgree};
  }

  absl::Status ExplainSilence() const {
    RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint now, client_.GetEndpoint(endpoint_.name()));
    return absl::UnavailableError(absl::StrFormat(
        "nothing came after %d rounds%s (drops: %s). %s", rounds_,
        now.error().empty() ? "" : ": " + now.error(), FormatDrops(now.stats()), kWhatMustAgree));
  }

  static constexpr const char* kWhatMustAgree =
      "The tool must be the one for --transport, its -m must be --mtu, and its -s at most 65536";

  const Client& client_;
  const PingpongFlags& flags_;
  const Interrupt& interrupt_;
  v1::Endpoint endpoint_;
  std::unique_ptr<Subscription> subscription_;
  Clock::time_point start_;
  Clock::time_point last_;
  uint64_t rounds_ = 0;
  uint64_t bytes_ = 0;
};

absl::Status RunPingpong(const Session& session, const PingpongFlags& flags) {
  if (flags.listen.has_value() == flags.connect.has_value()) {
    return UsageError("give either --listen=IP:PORT or --connect=IP:PORT");
  }
  // The endpoint must be removed, whatever happens.
  std::signal(SIGPIPE, SIG_IGN);
  const Interrupt interrupt([] {});
  Player player(session.client, flags, interrupt);
  RDMAD_RETURN_IF_ERROR(flags.listen ? player.Serve() : player.Call());
  RDMAD_RETURN_IF_ERROR(player.Echo());
  player.PrintSummary(session.json);
  return absl::OkStatus();
}

Flag ConnectedTransportFlag(v1::CreateEndpointRequest& create) {
  return {"--transport", "rc|uc", "uc for ibv_uc_pingpong (default: rc)",
          [&create](const std::string& text) {
            const bool is_uc = absl::EqualsIgnoreCase(text, "uc");
            create.set_transport(is_uc ? v1::Endpoint::UC : v1::Endpoint::RC);
            return is_uc || absl::EqualsIgnoreCase(text, "rc")
                       ? absl::OkStatus()
                       : absl::InvalidArgumentError("no tool speaks " + Quote(text) +
                                                    "; give rc or uc");
          }};
}

Flag SocketFlag(std::string name, std::string help, std::optional<SocketAddress>& address) {
  const bool listens = name == "--listen";
  return {std::move(name), "IP:PORT", std::move(help),
          [&address, listens](const std::string& text) {
            const absl::StatusOr<SocketAddress> parsed = ResolveSocket(text, listens);
            if (parsed.ok()) address = *parsed;
            return parsed.status();
          }};
}

}  // namespace

Command PingpongCommand() {
  const auto flags = std::make_shared<PingpongFlags>();
  v1::CreateEndpointRequest* const create = &flags->create;
  create->set_slot_bytes(kPingpongSlotBytes);
  create->set_slot_count(kPingpongSlotCount);
  create->mutable_options()->set_mtu_bytes(kPingpongMtu);
  return {"pingpong",
          "Play ibv_rc_pingpong or ibv_uc_pingpong through an endpoint of its own, to prove a link",
          {
              SocketFlag("--listen", "Be the server; the tools' port is 18515", flags->listen),
              SocketFlag("--connect", "Be the client", flags->connect),
              ConnectedTransportFlag(*create),
              BytesFlag("--mtu", "The tool's -m (default: 1024)", kPositive,
                        [=](auto n) { create->mutable_options()->set_mtu_bytes(n); }),
              NumberFlag("--count", "The tool's -n (default: end after 3 s of silence)",
                         kPositive64, [=](auto n) { flags->count = n; }),
              BytesFlag("--size", "The client's first message; the others are echoes (default: 1)",
                        {0, kPingpongSlotBytes}, [=](auto n) { flags->first_bytes = n; }),
              TextFlag("--address", "IP", "The endpoint's (default: the listening or routed one)",
                       [=](auto& address) { create->set_address(address); }),
              EngineFlag("Default: verbs if an RDMA device has the address, else soft",
                         [=](auto engine) { create->set_engine(engine); }),
          },
          [=](const Session& session) { return RunPingpong(session, *flags); }};
}

}  // namespace rdmad::cli
