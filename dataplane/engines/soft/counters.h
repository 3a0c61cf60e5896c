#pragma once

#include <array>
#include <atomic>

#include "base/counter.h"

namespace rdmad::soft {

// Packets that one queue pair dropped, by reason, and what else it has seen and done.
struct QueuePairCounters {
  DropCounter access_denied;
  DropCounter bad_icrc;
  DropCounter congestion_notification;
  DropCounter duplicate;
  DropCounter invalid_request;
  DropCounter missing_packet;
  DropCounter no_receive_posted;
  DropCounter not_connected;
  DropCounter out_of_range;
  DropCounter out_of_sequence;
  DropCounter too_large;
  DropCounter unexpected_response;
  DropCounter unsupported_opcode;
  DropCounter wrong_partition_key;
  DropCounter wrong_rkey;
  DropCounter wrong_source;
  // These two explain a drop that is counted above or by a failed receive.
  DropCounter wrong_size;
  DropCounter overflowed_slot;
  // The halves of the last wrong source's GID.
  std::array<std::atomic<uint64_t>, 2> stray{};
  std::atomic<Clock::time_point> last_packet{};

  Counter retransmitted_packets;
  Counter offloaded_packets;
  Counter rnr_naks_sent;
  Counter rnr_naks_received;
  Counter bytes_written;
  Counter bytes_read;

  // The PSN that is due and, in the low half, the last seen, until this connection's first packet
  // is taken. They differ, so 0 means no mismatch.
  std::atomic<uint64_t> psn_mismatch = 0;
};

}  // namespace rdmad::soft
