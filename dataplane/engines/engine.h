// The seam between the engines and everything above them. It is shaped like verbs, and the data
// path crosses it once per batch.
//
// Methods are of two kinds. *Data* methods belong to one worker thread and never block. *Control*
// methods, which are all the others and the destructors, may block; they are called from any other
// thread, one at a time for each object. Objects are destroyed before the one that made them.
#pragma once

#include <poll.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/address.h"
#include "base/clock.h"
#include "dataplane/engine_counters.h"
#include "dataplane/engines/settings.h"
#include "dataplane/engines/work.h"
#include "dataplane/packet_tap.h"

namespace rdmad {

// Memory that a device may read and write for as long as this lives.
class Registration {
 public:
  virtual ~Registration() = default;
  virtual uint32_t lkey() const = 0;
  virtual uint32_t rkey() const = 0;
  // How a device names this byte of it.
  virtual uint64_t AddressOf(const std::byte* byte) const = 0;

  // `bytes` lie within it.
  LocalRange RangeOf(std::span<std::byte> bytes) const {
    return {bytes.data(), AddressOf(bytes.data()), bytes.size(), lkey()};
  }
};

class ProtectionDomain {
 public:
  virtual ~ProtectionDomain() = default;
  // Thread-safe.
  virtual absl::StatusOr<std::unique_ptr<Registration>> Register(std::span<std::byte> memory,
                                                                 const MemoryAccess& access) = 0;
};

// An RC, UC or UDP queue pair. It starts in RESET. Each queue completes in order. One for UDP only
// receives, from RTR on, and takes no notice of the remote address.
class QueuePair {
 public:
  virtual ~QueuePair() = default;

  // ToReset changes it on a device that cannot use a queue pair again.
  virtual Qpn qpn() const = 0;
  // The GID index and hop limit in it may change when the queue pair connects.
  virtual LocalPort port() const = 0;
  // A SEND or WRITE up to this long is copied into its request, which saves the device a read.
  virtual uint32_t inline_bytes() const = 0;
  // Thread-safe, and never waits for the worker.
  virtual EngineCounters counters() const = 0;
  // Copies its packets, and those on its socket that are nobody's, to `tap`. It closes the tap that
  // it had, and this one when it is destroyed. These two are thread-safe.
  virtual absl::Status AddTap(const std::shared_ptr<PacketTap>& /*tap*/) {
    return absl::FailedPreconditionError(
        "only the soft engine's RC and UC packets pass through rdmad; capture these with tcpdump, "
        "on the interface or, where the NIC has a sniffer, on the RDMA device");
  }
  virtual void RemoveTap(const PacketTap& /*tap*/) {}

  // Whether `remote` could be connected to, as far as can be told without changing anything.
  virtual absl::Status CheckPath(const Address& remote, uint32_t mtu_bytes) const = 0;

  // Whether it has sent or taken a packet since it was connected with these two PSNs, or may have.
  virtual bool HasAdvanced(Psn /*own*/, Psn /*peers*/) { return true; }

  // After a change to the host's interfaces, addresses or routes. Returns false if it needs a reset
  // to follow that.
  virtual bool FollowNetwork() { return true; }

  virtual absl::Status ToInit() = 0;
  virtual absl::Status ToReadyToReceive(const Address& remote, uint32_t mtu_bytes) = 0;
  virtual absl::Status ToReadyToSend(Psn first_psn) = 0;
  // Every request still posted, or posted later, completes as kFlushed.
  virtual absl::Status ToError() = 0;
  // Forgets posted requests without completing them.
  virtual absl::Status ToReset() = 0;

  // Data methods. Callers keep within the depths, so a failure means that the device is broken.
  virtual absl::Status PostReceives(std::span<const ReceiveRequest> requests) = 0;
  virtual absl::Status PostSends(std::span<const SendRequest> requests) = 0;
  // After a send's completion, which only the source sees.
  virtual void NoteSendCompleted(bool /*more_outstanding*/) {}
  // Tells of the losses that no completion has come to carry. `is_final` is for after a drain.
  virtual void ReportLosses(bool /*is_final*/, absl::FunctionRef<void(const Loss&)> /*tell*/) {}
};

// One worker's share of one device: completion queues for any number of queue pairs, and a
// descriptor to sleep on.
class CompletionSource {
 public:
  struct Polled {
    size_t count = 0;
    // Whether anything happened, if only a packet in the middle of a message.
    bool active = false;
    // Whether more of the same is not worth spinning for.
    bool is_unhurried = false;
  };

  struct Sleep {
    pollfd descriptor{};
    Clock::time_point until = Clock::time_point::max();
  };

  virtual ~CompletionSource() = default;

  // Reserves room for both depths, so that no completion queue can overrun. Thread-safe.
  virtual absl::StatusOr<std::unique_ptr<QueuePair>> CreateQueuePair(ProtectionDomain& domain,
                                                                     QueuePairConfig config) = 0;

  // The rest are data methods. A worker's turn is Poll, the posts that follow from it, and Flush.
  virtual Polled Poll(std::span<Completion> out) = 0;
  virtual void Flush() = 0;

  // To sleep: Arm, take one more turn, and if that was idle wait as NextSleep says. Then Wake.
  virtual void Arm() = 0;
  virtual Sleep NextSleep() const = 0;
  virtual void Wake() = 0;
};

// Runs the steps of a control method that touch a worker's state.
class WorkerContext {
 public:
  virtual ~WorkerContext() = default;
  // Runs `step` on the worker between two turns, and returns when it is done.
  virtual void Run(const std::function<void()>& step) = 0;
};

// What a device's port has counted, for all of its queue pairs together.
struct PortTally {
  uint64_t dropped = 0;
  uint64_t duplicates = 0;
  uint64_t out_of_sequence = 0;
  uint64_t rnr_naks_sent = 0;
  uint64_t rnr_naks_received = 0;
};

// Where a device departs from what its verbs promise, in ways that no call shows.
struct Quirks {
  // A WRITE with an immediate may complete as a SEND does.
  bool hides_writes = false;
  // It has an ACK timeout and an RNR timer of its own.
  bool ignores_timers = false;
  // It takes the VLAN priority from the traffic class.
  bool ignores_service_level = false;
  // A query gives the PSNs that it was connected with.
  bool freezes_psns = false;
  // A queue pair has its own copy of the address, where others refer to the GID table.
  bool copies_address = false;
};

// An open RDMA device, or the soft engine's sockets. Thread-safe.
class Device {
 public:
  virtual ~Device() = default;
  // Whether it has been taken out of the system, which may be waiting for it to be closed.
  virtual bool is_removed() const { return false; }
  virtual Quirks quirks() const { return {}; }
  // It reads files, unless it has done so within `age`.
  virtual PortTally Tally(uint8_t /*port_number*/, Clock::duration /*age*/) { return {}; }
  // Whether its completions can carry the time.
  virtual bool has_clock() const = 0;
  // Whether such a queue pair can use memory that is registered on demand.
  virtual absl::Status CheckOnDemandPaging(TransportType transport, bool one_sided) const = 0;
  // A soft domain suits every soft device, and outlives the one that made it.
  virtual absl::StatusOr<std::unique_ptr<ProtectionDomain>> CreateDomain() = 0;
  virtual absl::StatusOr<std::unique_ptr<CompletionSource>> CreateSource(WorkerContext& worker) = 0;
};

}  // namespace rdmad
