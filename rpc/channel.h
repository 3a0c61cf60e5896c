// How the API is addressed and dialled, by clients and by one daemon calling another.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "rpc/tls.h"

namespace grpc {
class Channel;
class Status;
}  // namespace grpc

namespace rdmad {

inline constexpr std::string_view kDefaultTarget = "127.0.0.1:14791";
// Where slots and regions are shared.
inline constexpr std::string_view kDefaultShmDir = "/dev/shm";

// "HOST:PORT", "[IPV6]:PORT" or "unix:PATH".
struct Target {
  static absl::StatusOr<Target> Parse(std::string_view text);

  bool is_unix() const { return !path.empty(); }
  // As people write it.
  std::string ToString() const;
  // As gRPC takes it. gRPC reads a Unix address as a URI, in which '%', '?' and '#' are special.
  std::string ToGrpc() const;

  std::string host;
  uint16_t port = 0;
  std::string path;
};

// How often a daemon that waits on another asks whether that is still there.
inline constexpr int kPeerPingMs = 1000;

// A client asks too, and gives up on a daemon within the sum of these. One that is busy with a
// frame sees the answer only when gRPC next polls for it, after up to 5 s.
inline constexpr int kClientPingMs = 8000;
inline constexpr int kClientPingTimeoutMs = 18000;

enum class Caller { kClient, kDaemon };

// Does not connect yet. A daemon's notices a dead connection, and makes a new one, within seconds.
// A Unix socket has no TLS.
std::shared_ptr<grpc::Channel> OpenChannel(const Target& target, const std::optional<Tls>& tls = {},
                                           Caller caller = Caller::kClient);

// Whether gRPC has given up on a connection from which nothing came, not even a refusal.
bool IsSilence(const absl::Status& failure);

// What else to check, as the end of a sentence, when gRPC gives `failure` for a connection.
std::string_view ConnectionHint(const Target& target, bool has_tls, const absl::Status& failure);

// The trailing metadata that names the field of the request that an error is about.
inline constexpr const char* kFieldTrailer = "rdmad-field";

grpc::Status ToGrpc(const absl::Status& status);
// The message comes from another process, so it is made safe to print.
absl::Status FromGrpc(const grpc::Status& status);

}  // namespace rdmad
