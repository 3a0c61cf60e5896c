// What the commands that read frames share.
#pragma once

#include <memory>
#include <span>

#include "client/cli/support/command.h"

namespace rdmad::cli {

// Subscribes, and says on standard error what the user would not expect.
absl::StatusOr<std::unique_ptr<Subscription>> Attach(const Session& session,
                                                     const std::string& name,
                                                     SubscribeOptions options);

// Says on standard error when the daemon has gone, and when it is back.
class DaemonWatch {
 public:
  // After each read.
  void Look(const Subscription& subscription);

 private:
  bool is_away_ = false;
};

// Says on standard error why no frame can come, if one of them means that.
void WarnOfStalls(std::span<const Event> events);

// What never became a frame since the endpoint was created, so that no reader has missed it.
struct EndpointLosses {
  // Asks the daemon, and warns on standard error of any. None are known if the endpoint is gone.
  static EndpointLosses Report(const Session& session, const std::string& name, uint64_t id,
                               const absl::Status& outcome);

  uint64_t dropped_packets = 0;
  uint64_t skipped_counts = 0;
};

// How a read that has failed ends the command: well, if the endpoint was stopped.
inline absl::Status OutcomeOf(const absl::Status& read) {
  return absl::IsOutOfRange(read) ? absl::OkStatus() : read;
}

}  // namespace rdmad::cli
