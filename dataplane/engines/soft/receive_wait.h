#pragma once

#include <chrono>

#include "base/clock.h"

namespace rdmad::soft {

// How long a socket waits for one queue pair to have a receive. A reader that is only late has its
// slots back soon, whereas an RNR NAK throws away all that is in flight. But one that is always
// slow must not set the pace of all else on the socket, so each wait has to be earned.
class ReceiveWait {
 public:
  static constexpr int kPacketsToEarn = 64;
  static constexpr std::chrono::microseconds kLongestAlone{4000};
  static constexpr std::chrono::microseconds kLongestShared{500};

  // A packet has found a receive.
  void NoteTaken() {
    taken_ += taken_ < kPacketsToEarn;
    until_ = {};
  }

  // A packet has found none. It may wait until the time that is returned.
  Clock::time_point NoteLack(Clock::time_point now, bool socket_is_shared) {
    if (taken_ == kPacketsToEarn) {
      taken_ = 0;
      until_ = now + (socket_is_shared ? kLongestShared : kLongestAlone);
    }
    return until_;
  }

 private:
  int taken_ = 0;
  Clock::time_point until_;
};

}  // namespace rdmad::soft
