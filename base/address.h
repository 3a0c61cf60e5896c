#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/gid.h"
#include "base/uint24.h"

namespace rdmad {

inline constexpr uint16_t kRoceUdpPort = 4791;
inline constexpr uint32_t kMinMtu = 256;
inline constexpr uint32_t kMaxMtu = 4096;

enum class TransportType { kReliable, kUnreliable, kUdp };

// How the packets on a route are to be marked.
struct RouteTerms {
  bool operator==(const RouteTerms&) const = default;

  uint8_t service_level = 0;
  uint8_t traffic_class = 0;
  uint16_t partition_key = 0;
};

// What one side of a connection tells the other.
struct Address {
  // Reads the one-line form "LID:QPN:PSN:GID" that the pingpong tools exchange.
  static absl::StatusOr<Address> FromText(std::string_view text);
  std::string ToText() const;

  bool operator==(const Address&) const = default;

  Qpn qpn;
  // The first PSN that the owner of this address sends.
  Psn psn;
  // All zeros for an InfiniBand peer that is known by its LID alone.
  Gid gid;
  uint16_t lid = 0;
  uint16_t udp_port = kRoceUdpPort;
  std::optional<uint32_t> mtu_bytes;
  std::optional<uint32_t> max_message_bytes;
  // Of the owner's region, if it has one: its key, the address of its first byte, and its length.
  std::optional<uint32_t> rkey;
  uint64_t iova = 0;
  std::optional<uint64_t> region_bytes;
  // For the way there, where rdma_cm has found it.
  std::optional<RouteTerms> route;
};

// Whether `bytes` is one of the five MTUs of the transport; `field` names it in the error.
absl::Status CheckMtu(std::string_view field, uint64_t bytes);

// Whether RoCE can go from `own` to `remote`.
absl::Status CheckSameFamily(const Gid& own, const Gid& remote);

}  // namespace rdmad
