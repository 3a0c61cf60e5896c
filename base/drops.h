// The reasons for which a packet is not taken. The API, the metrics and the manual use their names.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string_view>

#include "base/address.h"

namespace rdmad {

enum class Drop : uint8_t {
  kAccessDenied,
  kBadChecksum,
  kBadIcrc,
  kBypassedNic,
  kDiscarded,
  kDuplicate,
  kFragment,
  kInvalidRequest,
  kMalformed,
  kMissingPacket,
  kNoReceivePosted,
  kNotConnected,
  kOutOfRange,
  kOutOfSequence,
  kReaderBlocking,
  kSendFailed,
  kSocketOverflow,
  kTooLarge,
  kUnexpectedResponse,
  kUnknownPage,
  kUnknownQpn,
  kUnsupportedOpcode,
  kWrongDestination,
  kWrongPartitionKey,
  kWrongRkey,
  kWrongSource,
  // Kept rings hold these numbers, so new ones go last.
  kCongestionNotification,
  kIncompleteImage,
  kLatePacket,
  kMisfitPacket,
  kStrayPacket,
  kUnmatchedPacket,
};

using DropCounts = std::map<Drop, uint64_t>;

struct DropReason {
  // When the data in such a packet is lost.
  enum class Loss {
    kNever,
    // An RC peer sends it again, or is told that it failed.
    kUnlessReliable,
    kAlways,
  };

  bool LosesData(TransportType transport) const {
    return loss == Loss::kAlways ||
           (loss == Loss::kUnlessReliable && transport != TransportType::kReliable);
  }

  Drop drop;
  std::string_view name;
  Loss loss;
  std::string_view advice;
};

std::span<const DropReason> AllDropReasons();
const DropReason& ReasonOf(Drop drop);

}  // namespace rdmad
