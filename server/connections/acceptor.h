#pragma once

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "base/doorbell.h"
#include "server/connections/connection_table.h"

namespace rdmad {

// Accepts one listener's connections on a thread of its own. gRPC's own loop ends for good at its
// first error, and does not say who has connected.
class Acceptor {
 public:
  struct Config {
    std::vector<UniqueFd> sockets;
    bool is_tcp = true;
    // Set if callers are admitted by their user.
    const UserRoles* users = nullptr;
    // Whether all count as strangers, of whom the oldest give way to new ones.
    bool is_open_to_all = false;
    // Takes over `connection`, which has come from `socket`.
    std::function<void(int connection, int socket)> serve;
  };

  static absl::StatusOr<std::unique_ptr<Acceptor>> Start(Config config, ConnectionTable& table);
  ~Acceptor();

 private:
  Acceptor(Config config, ConnectionTable& table, Doorbell stop)
      : config_(std::move(config)), table_(table), stop_(std::move(stop)) {}

  void Loop();
  absl::Status AcceptOne(int socket);
  Owner FindOwner(int connection) const;

  const Config config_;
  ConnectionTable& table_;
  const Doorbell stop_;
  std::thread thread_;
};

}  // namespace rdmad
