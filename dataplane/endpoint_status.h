#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/address.h"
#include "dataplane/endpoint_config.h"
#include "dataplane/endpoint_settings.h"

namespace rdmad {

// The queue pair's state; kStopped once it takes no more frames, and kDeleted once it is gone.
enum class EndpointState {
  kReset,
  kInit,
  kReadyToReceive,
  kReadyToSend,
  kError,
  kStopped,
  kDeleted
};

// Names the stretch between two resets of one endpoint. It never repeats.
using Generation = uint64_t;

// An endpoint at one moment.
struct EndpointStatus {
  // The longest SEND that both sides allow, and 0 while there is no remote.
  uint32_t max_send_bytes() const {
    return remote ? std::min(port_max_message_bytes, remote->max_message_bytes.value_or(UINT32_MAX))
                  : 0;
  }

  EndpointState state = EndpointState::kReset;
  Generation generation = 0;
  // When it began, since the Unix epoch.
  int64_t reset_time_ns = 0;
  // Of this generation's first frame.
  uint64_t first_sequence = 0;
  // Names the endpoint and its sequence numbers for life. It never repeats.
  uint64_t id = 0;
  // What was asked for, and what is in force.
  EndpointConfig config;
  EndpointSettings settings;
  // Why it has the engine that it has.
  std::string engine_reason;
  // Where it has not got what would have been best.
  std::vector<std::string> notes;
  // Whether frames are timed by the device or the kernel, and not by the worker once a batch.
  bool has_device_clock = false;
  // Each is empty unless that memory is shared with other processes.
  std::string slots_path;
  std::string region_path;
  // Whether it outlives the process while it has a named reader.
  bool is_kept = false;
  // What this side's device can send or write in one message.
  uint32_t port_max_message_bytes = 0;
  Address local;
  // Set if the last reset could not keep the QPN.
  std::optional<Qpn> former_qpn;
  // As it was given.
  std::optional<Address> remote;
  // 0 while there is no remote.
  uint32_t path_mtu_bytes = 0;
  // The first thing that went wrong in this generation.
  absl::Status error;
};

// Whether such an error is that a message did not fit its slot, or that the peer has not
// acknowledged a send.
bool IsOversizedError(const absl::Status& error);
bool IsSilentPeerError(const absl::Status& error);

}  // namespace rdmad
