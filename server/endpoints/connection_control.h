#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "dataplane/endpoint.h"
#include "rdmad/v1/link.pb.h"

namespace rdmad {

class NamedEndpoint;

// Looks after an endpoint's connection.
class Link {
 public:
  virtual ~Link() = default;

  // The endpoint's status has changed. Must not block.
  virtual void OnChange() = 0;
  // Called once, with no lock held, when it has lost its say over the endpoint.
  virtual void End() = 0;
};

// The endpoint of an rdmad that one is, or was last, connected to through the Peer service.
struct Partner {
  std::string name;
  Gid gid;
  uint64_t id = 0;
  Generation generation = 0;
  bool has_device = false;
};

// An endpoint's status, and whom it belongs to, at one moment.
struct ConnectionState : EndpointStatus {
  bool is_up() const { return state == EndpointState::kReadyToSend; }

  // Of this generation's connection, if that came through the Peer service.
  std::optional<Partner> partner;
  v1::Link link;
  uint64_t era = 0;
};

// Who decides an endpoint's peer: callers, its link, and other daemons, one at a time. A link has
// a say only in its own *era*, and whatever ends a link begins a new one, so nothing that was under
// way can configure the endpoint late. Thread-safe.
class ConnectionControl {
 public:
  // One party's exclusive access to the endpoint. It never lasts across a call to another daemon.
  class Transaction {
   public:
    Endpoint& endpoint() const { return endpoint_; }
    ConnectionState state() const { return connection_.StateOf(endpoint_); }
    // Connects in the present generation.
    absl::Status Connect(const Address& remote, const Partner& partner) const;
    // Ends any link after this transaction, and returns the new era.
    uint64_t EndLink();
    // For an era that EndLink has begun, and that has no link yet.
    void SetLink(std::shared_ptr<Link> link, const v1::Link& report);

   private:
    friend class ConnectionControl;
    Transaction(ConnectionControl& connection, Endpoint& endpoint)
        : connection_(connection), endpoint_(endpoint) {}

    ConnectionControl& connection_;
    Endpoint& endpoint_;
    std::vector<std::shared_ptr<Link>> ended_;
  };

  using OnReport = std::function<void(const v1::Link&)>;

  ConnectionControl(NamedEndpoint& endpoint, OnReport on_report)
      : endpoint_(endpoint), on_report_(std::move(on_report)) {}

  // These two never wait for a transaction.
  absl::StatusOr<ConnectionState> state() const;
  v1::Link report() const;

  // Refuses if `era` is given and over.
  absl::Status Transact(std::optional<uint64_t> era,
                        const std::function<absl::Status(Transaction&)>& action);
  // Does nothing if `era` is over.
  void Report(uint64_t era, const std::function<void(v1::Link&)>& edit);
  // For an endpoint that has been stopped or closed. It does not wait for a transaction.
  void EndForGood();

  // Calls `wake` once, on any thread, when the endpoint is not in RTS at `generation`, or when the
  // function that is returned is called.
  std::function<void()> AwaitBreak(Generation generation, std::function<void()> wake);

  void OnChange();

 private:
  struct Waiter {
    Generation generation = 0;
    std::function<void()> wake;
  };

  ConnectionState StateOf(const Endpoint& endpoint) const;
  // Needs mutex_.
  std::shared_ptr<Link> BeginEra();
  void WakeIf(const std::function<bool(uint64_t key, const Waiter&)>& due);

  NamedEndpoint& endpoint_;
  const OnReport on_report_;
  std::mutex transaction_mutex_;

  mutable std::mutex mutex_;
  uint64_t era_ = 0;
  bool ended_for_good_ = false;
  std::shared_ptr<Link> link_;
  v1::Link report_;
  Partner partner_;
  // The endpoint's own generation that partner_ is about.
  Generation partnered_at_ = 0;
  std::map<uint64_t, Waiter> waiters_;
  uint64_t next_waiter_ = 0;
};

// Whether the endpoint has a link that has not given up.
bool HasLiveLink(const ConnectionState& now);

// Whether the endpoint can take any peer without a reset.
absl::Status CheckFree(const ConnectionState& now);

}  // namespace rdmad
