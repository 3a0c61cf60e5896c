#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "dataplane/base/address.h"
#include "dataplane/endpoint_config.h"
#include "dataplane/framer.h"
#include "dataplane/reader_stats.h"

namespace rdmad {

// The queue pair's state; kStopped once it takes no more frames, and kClosed once it is gone.
enum class EndpointState {
  kReset,
  kInit,
  kReadyToReceive,
  kReadyToSend,
  kError,
  kStopped,
  kClosed
};

// Names the stretch between two resets of one endpoint. It never repeats.
using Generation = uint64_t;

// An endpoint at one moment.
struct EndpointStatus {
  EndpointState state = EndpointState::kReset;
  Generation generation = 0;
  // Of this generation's first frame.
  uint64_t first_sequence = 0;
  // Names the endpoint and its sequence numbers for life. It never repeats.
  uint64_t id = 0;
  // With every value in force filled in.
  EndpointConfig config;
  // Why it has the engine that it has.
  std::string engine_reason;
  // Where it has not got what would have been best.
  std::vector<std::string> notes;
  // Whether frames are timed by the device or the kernel, and not by the worker once a batch.
  bool has_device_clock = false;
  // Empty unless it has a region that is shared with other processes.
  std::string region_path;
  // Of one message.
  uint32_t max_send_bytes = 0;
  Address local;
  // As it was given.
  std::optional<Address> remote;
  // 0 while there is no remote.
  uint32_t path_mtu_bytes = 0;
  // The first thing that went wrong in this generation.
  absl::Status error;
};

// Counts since the endpoint was created; a reset does not clear them.
struct EndpointStats {
  uint64_t frame_count = 0;
  uint64_t byte_count = 0;
  // Since the Unix epoch, and 0 for never.
  int64_t last_frame_ns = 0;
  // Frames that no Reader was told of before their slot was reused.
  uint64_t unread_count = 0;
  // SENDs and WRITEs that the peer has acknowledged, or on UC that have left.
  uint64_t sent_count = 0;
  uint64_t sent_byte_count = 0;
  uint64_t read_byte_count = 0;
  Framer::Counts framing;
  EngineCounters engine;
  // For UDP: the frames of each destination, and the longest datagram that did not fit a slot.
  std::vector<uint64_t> destination_frames;
  uint64_t longest_too_large = 0;
  std::vector<ReaderStats> readers;
};

// Refuses a closed endpoint, and a generation that is given but not current.
absl::Status CheckCurrent(const EndpointStatus& status, std::optional<Generation> generation);

// The same, and refuses a stopped endpoint too.
absl::Status CheckRunning(const EndpointStatus& status, std::optional<Generation> generation);

// Refuses a UDP endpoint.
absl::Status CheckTakesPeer(const EndpointConfig& config);

// Whether the endpoint is in RTS with this very peer. Limits that one side leaves out do not count.
bool IsConnectedTo(const EndpointStatus& status, const Address& remote);

// Whether the endpoint can take a peer without a reset.
absl::Status CheckUnconnected(const EndpointStatus& status);

// Whether the endpoint can start such an operation now.
absl::Status CheckCanPost(const EndpointStatus& status, Operation operation);

// Whether the endpoint can SEND a message of `length` bytes now.
absl::Status CheckCanSend(const EndpointStatus& status, uint64_t length);

// The longest SEND that both sides allow.
uint32_t LongestSend(const EndpointStatus& status);

// The smaller of the two sides' MTUs.
uint32_t PathMtu(const Address& local, const Address& remote);

}  // namespace rdmad
