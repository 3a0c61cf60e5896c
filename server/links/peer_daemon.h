#pragma once

#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "rdmad/v1/peer.pb.h"
#include "rpc/channel.h"
#include "server/runtime/concurrency_limit.h"

namespace rdmad {

// Another daemon's Peer service. Thread-safe.
class PeerDaemon {
 public:
  using Answer = absl::StatusOr<v1::PeerEndpoint>;

  virtual ~PeerDaemon() = default;

  virtual const Target& target() const = 0;
  // Calls `done` once, on a thread that must not block. The function that is returned hastens that.
  virtual std::function<void()> StartGet(const v1::GetPeerRequest& request,
                                         std::function<void(Answer)> done) = 0;
  virtual Answer Connect(const v1::ConnectPeerRequest& request) = 0;
  // Waits only briefly, and may not get through.
  virtual void Disconnect(const v1::DisconnectPeerRequest& request) = 0;

  // For its links' handshakes. Each can wait seconds for ARP, and must leave threads for other
  // peers.
  ConcurrencyLimit handshakes{2};
};

// The daemons that this one calls. Links to one of them share a connection. Thread-safe.
class PeerDirectory {
 public:
  static std::unique_ptr<PeerDirectory> OverGrpc(std::optional<Tls> tls);
  virtual ~PeerDirectory() = default;

  // The result is destroyed before the directory.
  // With `at_once`, its first call does not fail only because the daemon was down a moment ago.
  virtual std::shared_ptr<PeerDaemon> Open(const Target& target, bool at_once) = 0;
  // For the connections that are made from now on.
  virtual void SetTls(const Tls& tls) = 0;

  // Ends every call, and returns when their callbacks have. After it only Disconnect gets through,
  // and only for a moment.
  virtual void Shutdown() = 0;
};

}  // namespace rdmad
