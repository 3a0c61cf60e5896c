#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "server/connections/liveness.h"
#include "server/connections/users.h"

namespace rdmad {

// The user at the other end of a connection, or why that is not known.
using Owner = absl::StatusOr<std::shared_ptr<const LocalUser>>;

// What is known of one listener's connections. gRPC owns their descriptors and does not say when it
// closes one, so each is known by its socket's cookie too. Find is thread-safe, and the rest is for
// one thread.
class ConnectionTable {
 public:
  // Users who have no role get connections only to be told so, and cannot use up the descriptors.
  static constexpr size_t kMostStrangers = 64;

  void Add(int connection, bool is_tcp, Owner owner, bool is_stranger);
  // `peer` is as gRPC names it.
  Owner Find(std::string_view peer) const;
  // Forgets the connections that are closed, and ends those whose host has gone.
  void Sweep();
  void EndAll();

 private:
  struct Entry {
    uint64_t cookie = 0;
    std::string peer;
    std::optional<Liveness> liveness;
  };

  struct Caller {
    bool IsOpen() const;

    int connection = -1;
    uint64_t cookie = 0;
    Owner owner;
  };

  void Forget(int connection);

  std::map<int, Entry> entries_;
  // Descriptors and cookies, the oldest first.
  std::deque<std::pair<int, uint64_t>> strangers_;

  mutable std::mutex mutex_;
  // By `peer`: the last connection from there.
  std::map<std::string, Caller> owners_;
};

}  // namespace rdmad
