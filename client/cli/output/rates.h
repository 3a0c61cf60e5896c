#pragma once

#include <chrono>

#include "rdmad/v1/endpoint.pb.h"

namespace rdmad::cli {

// An endpoint's, each for a second.
struct Rates {
  static Rates Between(const v1::Endpoint& before, const v1::Endpoint& now,
                       std::chrono::duration<double> elapsed);

  double frames_in = 0;
  double frames_out = 0;
  double bits_in = 0;
  double bits_out = 0;
  double drops = 0;
  // Frames that are damaged, or that the sender's counter has skipped. Without a counter, the
  // packets that were dropped and do not come again stand in for the latter.
  double losses = 0;
};

}  // namespace rdmad::cli
