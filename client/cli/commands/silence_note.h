#pragma once

#include <string>

#include "base/clock.h"
#include "client/cli/support/command.h"

namespace rdmad::cli {

// Says on standard error when packets arrive and no frame does, and why. Once for each cause.
class SilenceNote {
 public:
  SilenceNote(const Client& client, const v1::Endpoint& endpoint);

  void NoteFrame(Clock::time_point now) {
    look_at_ = now + kInterval;
    told_.clear();
  }
  // While no frame comes. It asks the daemon at most once a second.
  void Look(Clock::time_point now);

 private:
  static constexpr std::chrono::seconds kInterval{1};

  const Client& client_;
  const std::string name_;
  Clock::time_point look_at_ = Clock::now() + kInterval;
  v1::Stats before_;
  std::string told_;
};

}  // namespace rdmad::cli
