// The 64 bits that travel with a work request and come back in its completion. They, and never the
// QPN, say whose completion it is: QPNs are reused, and rxe leaves stale completions behind.
//
//   63 ........ 44 | 43 ... 25 |  24  | 23 ............... 0
//      endpoint    |   epoch   | send | slot or send number
#pragma once

#include <cstdint>

#include "dataplane/engines/work.h"

namespace rdmad {

// One endpoint of a worker, between two resets.
class WorkTag {
 public:
  static constexpr uint32_t kIndexMask = (1U << 24) - 1;

  WorkTag() = default;
  WorkTag(uint32_t endpoint, uint32_t epoch)
      : bits_(uint64_t{endpoint} << kEndpointShift | uint64_t{epoch & kEpochMask} << kEpochShift) {}

  static WorkTag Of(uint64_t id) { return WorkTag(id >> kEpochShift << kEpochShift); }
  static bool IsSend(uint64_t id) { return (id & kSendIdBit) != 0; }
  static uint32_t IndexOf(uint64_t id) { return id & kIndexMask; }

  bool IsOf(uint64_t id) const { return (id ^ bits_) >> kEpochShift == 0; }
  uint32_t endpoint() const { return bits_ >> kEndpointShift; }
  WorkTag NextEpoch() const {
    return {endpoint(), static_cast<uint32_t>(bits_ >> kEpochShift) + 1};
  }

  uint64_t ReceiveId(uint32_t slot) const { return bits_ | slot; }
  uint64_t SendId(uint64_t number) const { return bits_ | kSendIdBit | (number & kIndexMask); }

  bool operator==(const WorkTag&) const = default;

 private:
  static constexpr int kEndpointShift = 44;
  static constexpr int kEpochShift = 25;
  static constexpr uint32_t kEpochMask = (1U << (kEndpointShift - kEpochShift)) - 1;

  explicit WorkTag(uint64_t bits) : bits_(bits) {}

  uint64_t bits_ = 0;
};

}  // namespace rdmad
