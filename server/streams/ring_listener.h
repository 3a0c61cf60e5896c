#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "base/doorbell.h"
#include "dataplane/shared_reader.h"
#include "ring/handover.h"

namespace rdmad {

// The daemon's end of ring/handover.h. Its thread does nothing else, so that no stream's copying
// delays a release. Thread-safe.
class RingListener {
 public:
  struct Offer {
    SharedReader* reader = nullptr;
    std::function<ring::Welcome()> welcome;
    // The client's process has gone, and its reader is detached. It must not call the listener.
    std::function<void()> on_hang_up;
  };

  // The socket is in `folder`, for its owner and `group`.
  static absl::StatusOr<std::unique_ptr<RingListener>> Start(const std::filesystem::path& folder,
                                                             std::optional<gid_t> group);
  ~RingListener();

  // Listens again if the socket's file has been removed. Returns how often it has done so in all.
  absl::StatusOr<uint64_t> Mend();

  // Returns its ticket.
  absl::StatusOr<std::string> Add(Offer offer);
  // Detaches the reader. When it returns, the offer is no longer used.
  void Withdraw(const std::string& ticket);

 private:
  struct Entry {
    Offer offer;
    // Of its connection, or 0.
    uint64_t client = 0;
  };

  struct Client {
    UniqueFd socket;
    // Empty until it has sent a good one.
    std::string token;
  };

  RingListener(std::string folder, std::optional<gid_t> group, UniqueFd epoll, Doorbell stop);

  void Loop();
  // These need mutex_. The first returns false if it must be tried again later.
  bool AcceptAll();
  absl::Status Listen();
  void Serve(uint64_t id);
  bool Greet(uint64_t id, Client& client, const std::string& token);
  void Drop(uint64_t id);

  const std::string folder_;
  const std::optional<gid_t> group_;
  const UniqueFd epoll_;
  const Doorbell stop_;

  std::mutex mutex_;
  UniqueFd socket_;
  uint64_t mend_count_ = 0;
  // By token.
  std::map<std::string, Entry> entries_;
  std::map<uint64_t, Client> clients_;
  // Clients that have yet to send a token, the oldest first.
  std::deque<uint64_t> silent_;
  uint64_t last_id_;
  std::thread thread_;
};

}  // namespace rdmad
