// What a queue pair and a registration are made with.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "dataplane/base/address.h"
#include "dataplane/base/bit_field.h"
#include "dataplane/base/destination.h"
#include "dataplane/base/interfaces.h"

namespace rdmad {

// As an RNR retry count, 7 means that the requester never gives up.
inline constexpr uint8_t kRetryForever = 7;
// The READs that a peer may have in flight at once.
inline constexpr uint8_t kMostPeerReads = 16;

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
  bool names_device() const { return !device.empty() || port_number || gid_index; }
  bool operator==(const Place&) const = default;

  std::optional<Gid> address;
  std::string device;
  std::optional<uint32_t> port_number;
  std::optional<uint32_t> gid_index;
};

// Where a queue pair is on the network.
struct LocalPort {
  // What the link must carry of a packet's payload on a path with this MTU.
  uint32_t LargestPayload(uint32_t path_mtu_bytes) const {
    return std::min(path_mtu_bytes, max_message_bytes);
  }

  Gid gid;
  uint16_t lid = 0;
  uint16_t udp_port = kRoceUdpPort;
  uint32_t mtu_bytes = 0;
  uint32_t max_message_bytes = 0;
  // Empty on InfiniBand, and for UDP if the routing table is to choose.
  std::string interface;
  // For UDP. A queue pair has filled in the ports that were 0.
  std::vector<Destination> destinations;
  // The rest is for the verbs engine alone.
  MacAddress mac{};
  std::string device;
  uint8_t port_number = 0;
  uint32_t gid_index = 0;
  // Once it is connected. On RoCE Linux puts the route's in place of the one that was asked for.
  std::optional<uint8_t> hop_limit;
};

// How an RC connection recovers. See timer_codes.h.
struct RetryPolicy {
  uint8_t rnr_timer_code = 0;
  uint8_t ack_timeout_code = 0;
  uint8_t retry_count = 0;
  uint8_t rnr_retry_count = 0;
};

// What packets carry in their headers.
struct Marking {
  static constexpr uint16_t kDefaultPartitionKey = 0xffff;
  // RoCE v2 uses it as the IP time to live, and this is Linux's default for that.
  static constexpr uint8_t kDefaultHopLimit = 64;

  // The top bit of a P_Key tells a full member of a partition from a limited one. Two limited ones
  // should not talk, but FPGA cores use such keys at both ends.
  static constexpr uint32_t PartitionOf(uint32_t key) { return key & 0x7fff; }

  uint8_t traffic_class = 0;
  uint8_t hop_limit = kDefaultHopLimit;
  uint16_t partition_key = kDefaultPartitionKey;
};

// How memory is registered. By default it is for local access only, and pinned.
struct MemoryAccess {
  // The address by which requests name its first byte. By default its address in this process.
  std::optional<uint64_t> iova;
  bool remote_write = false;
  bool remote_read = false;
  bool on_demand = false;
  // Only the soft engine can adopt one.
  std::optional<uint32_t> rkey;
};

// Hears from an engine that can see it, on the worker, that a page is about to change.
class PageObserver {
 public:
  // If not, the peer is told to wait.
  virtual bool MayWrite(uint64_t page) = 0;
  virtual void BeforeWrite(uint64_t page) = 0;

 protected:
  ~PageObserver() = default;
};

// The only memory that a queue pair's peer may reach, as it is registered in that one's domain.
struct RemoteWindow {
  std::span<std::byte> bytes;
  uint64_t iova = 0;
  uint32_t rkey = 0;
  bool writable = false;
  bool readable = false;
  // These are set if it has pages.
  uint64_t page_bytes = 0;
  BitField page_bits;
  PageObserver* observer = nullptr;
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

struct QueuePairConfig {
  LocalPort port;
  TransportType transport = TransportType::kReliable;
  uint32_t receive_depth = 0;
  uint32_t send_depth = 0;
  // The most ranges that one send gathers, and the longest send that is to go inline.
  uint32_t gather_ranges = 1;
  uint32_t inline_bytes = 0;
  RetryPolicy retries;
  Marking marking;
  // Whether its completions are to carry the time. Only for a device that has a clock.
  bool timed = false;
  std::optional<RemoteWindow> window;
  // These four are for the soft engine alone.
  std::optional<Qpn> qpn;
  IcrcPolicy icrc = IcrcPolicy::kCheck;
  bool segmentation_offload = true;
  Impairments impairments;
  // Tells why the queue pair entered the error state, where no completion does. Called on
  // any thread, never after ToError or ToReset has returned, and must not call the queue pair.
  std::function<void(absl::Status)> on_failure;
};

}  // namespace rdmad
