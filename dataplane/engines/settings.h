// What a queue pair and a registration are made with.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/address.h"
#include "base/bit_field.h"
#include "base/destination.h"
#include "base/mac_address.h"
#include "dataplane/endpoint_config.h"
#include "dataplane/images/assembler.h"

namespace rdmad {

// The READs that a peer may have in flight at once.
inline constexpr uint8_t kMostPeerReads = 16;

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
  // Set if that was asked for by name, or the address needs it.
  std::string zone;
  // For UDP. A queue pair has filled in the ports that were 0.
  std::vector<Destination> destinations;
  // The rest is for the verbs engine alone.
  MacAddress mac{};
  std::string device;
  uint8_t port_number = 0;
  uint32_t gid_index = 0;
  // 0 if it is unknown.
  uint64_t bits_per_second = 0;
  uint32_t most_receives = 0;
  // That of an IPoIB interface.
  std::optional<uint16_t> partition_key;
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

// How memory is registered. By default it is for local access only, and pinned.
struct MemoryAccess {
  // The address by which requests name its first byte. By default its address in this process.
  std::optional<uint64_t> iova;
  bool remote_write = false;
  bool remote_read = false;
  bool on_demand = false;
  // Lets the device's writes pass each other. Only where nobody looks before a completion.
  bool relaxed_ordering = false;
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

class CompletionSource;

// Holds the longest run of datagrams. The odd size keeps cells off each other's cache sets.
inline constexpr size_t kCellBytes = (64 << 10) + 192;
inline constexpr size_t kRelayBytes = 64 * kCellBytes;

// Where sockets put the packets of images.
struct ImageIntake {
  images::Assembler* assembler = nullptr;
  uint32_t payload_offset = 0;
  // From one destination, so that it does not get far ahead of the others.
  uint32_t packets_in_a_turn = 0;
  // On the worker.
  std::function<void()> after_packets;
  // The same device's sources on other workers, which read some of the destinations. Each of those
  // takes kRelayBytes of the memory.
  std::vector<CompletionSource*> helpers;
  std::span<std::byte> relay_memory;
};

struct QueuePairConfig {
  LocalPort port;
  TransportType transport = TransportType::kReliable;
  uint32_t receive_depth = 0;
  uint32_t send_depth = 0;
  // The longest send that is to go inline.
  uint32_t inline_bytes = 0;
  RetryPolicy retries;
  Marking marking;
  // Whether its completions are to carry the time. Only for a device that has a clock.
  bool timed = false;
  std::optional<RemoteWindow> window;
  std::optional<ImageIntake> intake;
  // An engine reads from here the options that need no working out.
  EndpointConfig asked;
  // Tells why the queue pair entered the error state, where no completion does. Called on
  // any thread, never after ToError or ToReset has returned, and must not call the queue pair.
  std::function<void(absl::Status)> on_failure;
  // Asks, on the worker, for a ReportLosses in a little while.
  std::function<void()> on_loss = [] {};
};

}  // namespace rdmad
