#pragma once

#include <memory>

#include "base/address.h"
#include "base/socket_address.h"
#include "dataplane/engines/settings.h"

namespace rdmad::verbs {

// Finds an RC queue pair its peer through librdmacm, by IP address and port, and tells when that
// has disconnected. The queue pair stays its owner's: rdma_cm only carries the numbers. It has a
// thread of its own. Destroying it disconnects.
class CmSession {
 public:
  // Called one at a time, and never after the session's end.
  class Owner {
   public:
    // Takes the queue pair to RTS. A failure turns the peer down. The path's MTU, which is in
    // `remote`, and the first PSN to send have been decided. Returns the QPN, which a reset on the
    // way may have changed.
    virtual absl::StatusOr<Qpn> Connect(const Address& remote, Psn own_psn) = 0;
    // The connection that Connect began is over.
    virtual void Disconnected(const absl::Status& why) = 0;
    // Whether a caller at `gid` is to take the place of the peer that there is.
    virtual bool GivesWayTo(const Gid& gid) = 0;
    // A listener has turned a peer down, or `for_good` takes no more.
    virtual void Refused(const absl::Status& why, bool for_good) = 0;

   protected:
    ~Owner() = default;
  };

  struct Config {
    // The queue pair's, whose GID must stay.
    Address local;
    std::string device;
    // For a link-local address.
    uint32_t interface_index = 0;
    uint8_t retry_count = 0;
    uint8_t rnr_retry_count = 0;
    // For the route that a dial asks for. 0 leaves it to rdma_cm.
    uint8_t traffic_class = 0;
  };

  // Takes one peer at a time. The IP address of `at` is the queue pair's, or 0.0.0.0 or [::] for
  // that; port 0 picks a free one.
  static absl::StatusOr<std::unique_ptr<CmSession>> Listen(const Config& config,
                                                           const SocketAddress& at, Owner& owner);
  // Returns when the connection stands, or has failed, or `give_up`, which is asked now and then,
  // says to.
  static absl::StatusOr<std::unique_ptr<CmSession>> Dial(const Config& config,
                                                         const SocketAddress& to, Owner& owner,
                                                         const std::function<bool()>& give_up);
  virtual ~CmSession() = default;

  // Where it listens, or what it has dialled.
  virtual const SocketAddress& address() const = 0;
  // Tells the peer that the queue pair has failed, if `failed_psn` is still the own_psn of the
  // connection. Never blocks.
  virtual void Disconnect(Psn failed_psn) = 0;
};

}  // namespace rdmad::verbs
