#pragma once

#include <atomic>

#include "dataplane/base/counter.h"

namespace rdmad::soft {

// Packets that one queue pair dropped, by reason, and what else it has seen and done.
struct QueuePairCounters {
  Counter access_denied;
  Counter bad_icrc;
  Counter duplicate;
  Counter invalid_request;
  Counter missing_packet;
  Counter no_receive_posted;
  Counter not_connected;
  Counter out_of_range;
  Counter out_of_sequence;
  Counter too_large;
  Counter unexpected_response;
  Counter unsupported_opcode;
  Counter wrong_partition_key;
  Counter wrong_rkey;
  Counter wrong_source;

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
