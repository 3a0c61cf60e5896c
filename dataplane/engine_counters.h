#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include <vector>
#include "base/address.h"
#include "base/counter.h"
#include "base/drops.h"

namespace rdmad {

// What an engine has seen of a queue pair's traffic. What it cannot observe is absent.
struct EngineCounters {
  DropCounts drops;
  std::optional<uint64_t> retransmitted_packets;
  // Those that shared a pass through the kernel with the one before.
  std::optional<uint64_t> offloaded_packets;
  std::optional<uint64_t> rnr_naks_sent;
  std::optional<uint64_t> rnr_naks_received;
  // By the peer, in the region.
  std::optional<uint64_t> bytes_written;
  std::optional<uint64_t> bytes_read;
  // While an RC peer's packets are all out of sequence: the PSN that is due, and the last seen.
  std::optional<std::pair<Psn, Psn>> psn_mismatch;
  // Packets that Impairments have hit, by kind of fault.
  std::map<std::string, uint64_t> impaired;
  // By reason. The value is the QPN of `unknown_qpn`, the key of `wrong_rkey` and
  // `wrong_partition_key`, and the size so far of `too_large`. Of an RC request that is
  // `out_of_sequence` or a `duplicate`, its high half is the PSN that was due, and its low the one
  // seen.
  std::map<Drop, Sighting> last_drops;
  // The last packet whose size does not suit the path MTU, and that size.
  Sighting wrong_size;
  // Where the last packet came from that was dropped as `wrong_source`.
  std::optional<Gid> wrong_source;
  // Of the last packet for this queue pair, taken or not. Since the Unix epoch, and 0 for never.
  std::optional<int64_t> last_packet_ns;
  // For each UDP destination: the interface that its group is joined on now, or empty.
  std::vector<std::string> joined_on;
  // For UDP on sockets: the kernel's own counts when the endpoint was made.
  uint64_t failed_reassemblies_before = 0;
  uint64_t reverse_path_drops_before = 0;
  std::map<std::string, uint64_t> nic_losses_before;
  // How often a device has got back a link or an address in a way that no carrier shows.
  uint64_t port_breaks = 0;
};

}  // namespace rdmad
