#include "rpc/channel.h"

#include <grpcpp/create_channel.h>
#include <sys/un.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "base/host.h"
#include "base/text.h"

namespace rdmad {
namespace {

constexpr std::string_view kUnixScheme = "unix:";
constexpr int kClientRedialMs = 100;

absl::StatusOr<Target> ParseUnix(std::string_view path) {
  if (path.starts_with("///")) path.remove_prefix(2);
  constexpr size_t kLongestPath = sizeof(sockaddr_un::sun_path) - 1;
  if (path.empty() || path.size() > kLongestPath || path.find('\0') != std::string_view::npos) {
    return absl::InvalidArgumentError(
        absl::StrFormat("%s is not the path of a Unix socket; give one of 1 to %d bytes",
                        Quote(path), kLongestPath));
  }
  return Target{.path = std::string(path)};
}

bool IsHost(std::string_view host, bool bracketed) {
  return !host.empty() && std::ranges::all_of(host, [&](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_' || (bracketed && c == ':');
  });
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): once, with the port added.
absl::StatusOr<Target> Target::Parse(std::string_view text) {
  if (text.starts_with(kUnixScheme)) return ParseUnix(text.substr(kUnixScheme.size()));
  if (IsHostName(text) || text.ends_with(']') ||
      (text.find(':') == std::string_view::npos && Gid::Parse(text).ok())) {
    const std::string port(kDefaultTarget.substr(kDefaultTarget.rfind(':')));
    if (absl::StatusOr<Target> whole = Parse(std::string(text) + port); whole.ok()) return whole;
  }
  if (const size_t colon = text.rfind(':'); colon != std::string_view::npos) {
    std::string_view host = text.substr(0, colon);
    const bool bracketed = host.starts_with('[') && host.ends_with(']');
    if (bracketed) host = host.substr(1, host.size() - 2);
    const absl::StatusOr<uint64_t> port = ParseNumber(text.substr(colon + 1));
    if (IsHost(host, bracketed) && port.ok() && *port <= UINT16_MAX) {
      return Target{.host = std::string(host), .port = static_cast<uint16_t>(*port)};
    }
  }
  return absl::InvalidArgumentError(absl::StrFormat(
      "%s is not a gRPC address; write HOST or HOST:PORT, like %s or [::1]:14791, or unix:PATH",
      Quote(text), kDefaultTarget));
}

std::string Target::ToString() const {
  if (is_unix()) return absl::StrFormat("%s%s", kUnixScheme, Printable(path));
  return host.find(':') == std::string::npos ? absl::StrFormat("%s:%d", host, port)
                                             : absl::StrFormat("[%s]:%d", host, port);
}

std::string Target::ToGrpc() const {
  if (!is_unix()) return ToString();
  return absl::StrFormat("%s%s", kUnixScheme,
                         absl::StrReplaceAll(path, {{"%", "%25"}, {"?", "%3F"}, {"#", "%23"}}));
}

std::shared_ptr<grpc::Channel> OpenChannel(const Target& target, const std::optional<Tls>& tls,
                                           Caller caller) {
  grpc::ChannelArguments arguments;
  // A web proxy in the environment is not meant for a daemon next door.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // A shared connection would carry over its back-off from a time when the other side was down.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  if (caller == Caller::kClient) {
    arguments.SetMaxReceiveMessageSize(-1);
    // A reader that waits for a restart is to find the daemon soon after it is back.
    arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, kClientRedialMs);
    arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kClientRedialMs);
    if (!target.is_unix()) {
      arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kClientPingMs);
      arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kClientPingTimeoutMs);
      // Later versions of gRPC go by this one.
      arguments.SetInt("grpc.http2.ping_timeout_ms", kClientPingTimeoutMs);
    }
  } else {
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kPeerPingMs);
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 3 * kPeerPingMs);
    // Despite its name, the time that a connection gets to come about. TCP's own pauses double.
    arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 3 * kPeerPingMs);
    arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, kPeerPingMs / 10);
    arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kPeerPingMs / 2);
    arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, kPeerPingMs);
  }
  const auto credentials = tls && !target.is_unix()
                               ? grpc::SslCredentials({tls->ca, tls->key, tls->cert})
                               : grpc::InsecureChannelCredentials();
  // The scheme keeps a host called "ipv4" or "xds" from being taken for one.
  return grpc::CreateCustomChannel((target.is_unix() ? "" : "dns:///") + target.ToGrpc(),
                                   credentials, arguments);
}

bool IsSilence(const absl::Status& failure) {
  return absl::StrContains(failure.message(), "timeout") ||
         absl::StrContains(failure.message(), "timed out");
}

std::string_view ConnectionHint(const Target& target, bool has_tls, const absl::Status& failure) {
  if (target.is_unix() && absl::StrContains(failure.message(), "Permission denied")) {
    return "; and that this user is in the socket's group";
  }
  if (target.is_unix() || absl::StrContains(failure.message(), "Connection refused")) return "";
  if (IsSilence(failure)) return "; and that its host can still be reached";
  return has_tls ? "; and that it has TLS, that its certificate names that host, and that each "
                   "side has a certificate from the other's authority"
                 : "; and whether it needs TLS";
}

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), Printable(status.error_message())};
}

}  // namespace rdmad
