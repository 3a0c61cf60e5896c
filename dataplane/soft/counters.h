#pragma once

#include "dataplane/base/counter.h"

namespace rdmad::soft {

// Packets that one queue pair dropped, by reason, and what it did to recover.
struct QueuePairCounters {
  Counter bad_icrc;
  Counter duplicate;
  Counter invalid_request;
  Counter no_receive_posted;
  Counter not_connected;
  Counter out_of_sequence;
  Counter unexpected_response;
  Counter unsupported_opcode;
  Counter wrong_partition_key;
  Counter wrong_source;

  Counter retransmitted_packets;
  Counter rnr_naks_sent;
  Counter rnr_naks_received;
};

}  // namespace rdmad::soft
