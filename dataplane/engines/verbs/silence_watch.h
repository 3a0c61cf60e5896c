// rxe counts the time for which a peer says "not ready" against a send's retries, and so gives up
// on a peer that is only slow. There a queue pair retries for ever, and this finds a silent peer.
#pragma once

#include <infiniband/verbs.h>

#include <chrono>
#include <optional>
#include <string>

#include "base/uint24.h"
#include "dataplane/engines/settings.h"

namespace rdmad::verbs {

// Of a whole port.
struct RetryCounters {
  // None if the device is not rxe.
  static std::optional<RetryCounters> Read(const ibv_device& device, uint8_t port_number);

  uint64_t rnr_naks = 0;
  uint64_t retries = 0;
};

class SilenceWatch {
 public:
  static constexpr std::chrono::milliseconds kPeriod{250};

  struct Sample {
    uint64_t completions = 0;
    Psn next_psn;
    RetryCounters port;
  };

  explicit SilenceWatch(const RetryPolicy& policy);

  // Each period, one of these two. IsSilent is for while a send is outstanding.
  bool IsSilent(const Sample& now);
  void Forget() { since_.reset(); }

 private:
  const uint64_t tries_;
  const int64_t periods_allowed_;
  std::optional<Sample> since_;
  int64_t periods_ = 0;
};

}  // namespace rdmad::verbs
