// The words in which both an endpoint's configuration and the engines speak of the network.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/address.h"

namespace rdmad {

// As an RNR retry count, 7 means that the requester never gives up.
inline constexpr uint8_t kRetryForever = 7;

// As many scatter entries as the most generous devices allow.
inline constexpr uint32_t kMaxGatherRanges = 32;

// What a RoCE v2 packet has besides its IP header and payload, at most.
inline constexpr uint32_t kRoceOverheadBytes = 44;

// What a link must carry besides the payload, in a packet from `address`.
inline uint32_t LinkOverheadBytes(const Gid& address) {
  return (address.IsIpv4() ? 20 : 40) + kRoceOverheadBytes;
}

enum class Engine { kVerbs, kSoft };

// Where an endpoint is asked to be. Each part that is given narrows the choice.
struct Place {
  bool gives_address() const { return address || !name.empty(); }
  bool names_device() const { return !device.empty() || port_number || gid_index; }
  bool operator==(const Place&) const = default;

  std::optional<Gid> address;
  std::string device;
  std::optional<uint32_t> port_number;
  std::optional<uint32_t> gid_index;
  // As in Host: a name in place of the address, and the interface that has the address.
  std::string name;
  std::string zone;
};

// What packets carry in their headers.
struct Marking {
  static constexpr uint16_t kDefaultPartitionKey = 0xffff;
  // RoCE v2 uses it as the IP time to live, and this is Linux's default for that.
  static constexpr uint8_t kDefaultHopLimit = 64;
  // Of the traffic class.
  static constexpr uint8_t kEcnBits = 3;
  static constexpr uint8_t kHighestServiceLevel = 15;

  // The top bit of a P_Key tells a full member of a partition from a limited one. Two limited ones
  // should not talk, but FPGA cores use such keys at both ends.
  static constexpr uint32_t PartitionOf(uint32_t key) { return key & 0x7fff; }

  // What is left at its default becomes the route's.
  Marking Along(const std::optional<RouteTerms>& route) const {
    if (!route) return *this;
    return {traffic_class != 0 ? traffic_class : route->traffic_class, hop_limit,
            partition_key != kDefaultPartitionKey ? partition_key : route->partition_key,
            service_level != 0 ? service_level : route->service_level};
  }

  uint8_t traffic_class = 0;
  uint8_t hop_limit = kDefaultHopLimit;
  uint16_t partition_key = kDefaultPartitionKey;
  uint8_t service_level = 0;
};

enum class IcrcPolicy { kCheck, kCount, kIgnore };

// The chance of each fault for a request packet on its way out, to try a receiver with.
struct Impairments {
  bool any() const { return loss > 0 || duplication > 0 || reordering > 0 || corruption > 0; }
  bool operator==(const Impairments&) const = default;

  double loss = 0;
  double duplication = 0;
  double reordering = 0;
  double corruption = 0;
  uint64_t seed = 0;
};

}  // namespace rdmad
