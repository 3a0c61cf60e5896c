#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "base/clock.h"
#include "client/cli/output/json.h"
#include "client/cli/output/rates.h"
#include "client/cli/support/command.h"

namespace rdmad::cli {

// Follows one daemon's endpoints on a thread of its own, through its restarts. Thread-safe.
class HostWatch {
 public:
  static absl::StatusOr<std::unique_ptr<HostWatch>> Start(const Server& server);
  HostWatch(const HostWatch&) = delete;
  ~HostWatch();

  const Client& client() const { return *server_.client; }
  // Of those whose name has `filter` in it. `chosen` comes with its readers and events.
  Json Describe(const std::string& filter, const std::string& chosen);

 private:
  struct Watched {
    v1::Endpoint endpoint;
    // The latest last.
    std::deque<Rates> history;
    v1::Diagnosis diagnosis;
    Clock::time_point diagnosed_at;
    google::protobuf::RepeatedPtrField<v1::Event> events;
  };

  explicit HostWatch(const Server& server) : server_(server) {}
  void Loop();
  void List();
  // Asks for its events and the doctor's verdict.
  void Examine(const std::string& name);
  static Json Summarize(const Watched& watched);

  const Server& server_;
  Clock::time_point listed_at_;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_stopping_ = false;
  absl::Status failure_;
  bool has_answered_ = false;
  std::map<std::string, Watched> endpoints_;
  // Empty unless a page has asked since the last round.
  std::optional<std::string> chosen_;
  std::thread thread_;
};

}  // namespace rdmad::cli
