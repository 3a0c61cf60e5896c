#include "dataplane/engines/timer_codes.h"

namespace rdmad {

std::chrono::nanoseconds RnrTimer(uint8_t code) {
  // In steps of 10 us the codes from 1 up are 1, 2, 3, 4, 6, 8, 12, ...; 0 stands for the 32nd.
  const int rank = code == 0 ? 32 : code;
  const int64_t steps = rank == 1 ? 1 : int64_t{2 + rank % 2} << (rank / 2 - 1);
  return std::chrono::microseconds(10 * steps);
}

uint8_t RnrTimerCode(std::chrono::nanoseconds at_least) {
  for (uint8_t code = 1; code < 32; ++code) {
    if (RnrTimer(code) >= at_least) return code;
  }
  return 0;
}

uint8_t AckTimeoutCode(std::chrono::nanoseconds at_least) {
  uint8_t code = 1;
  while (code < 31 && AckTimeout(code) < at_least) ++code;
  return code;
}

}  // namespace rdmad
