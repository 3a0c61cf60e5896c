#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "base/quota.h"
#include "dataplane/endpoint_stats.h"
#include "dataplane/endpoint_status.h"
#include "dataplane/message.h"
#include "dataplane/packet_tap.h"
#include "dataplane/send_buffer.h"
#include "ring/frame.h"

namespace rdmad {

class ReaderLedger;

// Gets every frame, on the worker. The payload is valid during the call, and a slow call slows the
// sender. It must not call the endpoint's control methods.
using FrameCallback =
    std::function<void(uint64_t sequence, const Frame&, std::span<const std::byte> payload)>;

struct FrameCallbacks {
  FrameCallback on_frame;
  // Called, on any thread, when a Reader that has called PrepareToWait may have news. It must not
  // block, or call the endpoint or a reader.
  std::function<void()> wake_readers;
};

// Any may be empty. None is called once the endpoint is destroyed.
struct EndpointCallbacks {
  FrameCallbacks frames;
  // Gets every change of state or error, in order, on whichever thread made it, which may be the
  // worker. It must not block or call the endpoint.
  std::function<void(const EndpointStatus&)> on_change;
};

// A queue pair with its slots and frame log, on either engine. Thread-safe. The methods that change
// its state, and the destructor, block, and must not be called from a callback.
//
// Methods that take a generation refuse to act if it is given and not current.
//
// Only Dataplane implements this, and later releases may add methods.
class Endpoint {
 public:
  virtual ~Endpoint() = default;

  // These never wait for a slow call.
  virtual EndpointStatus status() const = 0;
  virtual EndpointStats stats() const = 0;

  // What a Reader is made from.
  virtual const std::shared_ptr<ReaderLedger>& readers() const = 0;
  // Makes a named reader that holds every frame from now on, unless it exists.
  virtual void DeclareReader(const std::string& name, bool is_group) = 0;
  // Returns its final counts. Without `force`, refuses to discard its pending frames.
  virtual absl::StatusOr<ReaderStats> DeleteReader(const std::string& name, bool force) = 0;

  // Empty unless it has one.
  virtual std::span<std::byte> region() const = 0;
  // Part of the region, for a message.
  virtual absl::StatusOr<LocalRange> RegionRange(uint64_t offset, uint64_t length) = 0;

  // Whether `remote` is an address that this endpoint could reach. Changes nothing.
  virtual absl::Status CheckRemote(const Address& remote) = 0;

  // Whether it may yet move: it was given no address, and has had no peer and nothing to send.
  virtual bool can_move() const = 0;
  // If it can, moves to `address`, with a new QPN and generation. The slots, the region and the
  // readers stay. `reason` is for messages, like "the address to listen on".
  virtual absl::Status Move(const Gid& address, std::string_view reason,
                            std::optional<Generation> generation = {}) = 0;
  // The same, to the best address for a peer that has any of `peers`, if there is a route to one.
  virtual absl::Status MoveTowards(std::span<const Gid> peers,
                                   std::optional<Generation> generation = {}) = 0;

  // INIT to RTR to RTS. With another peer, or in ERROR, it is refused, unless `replace` allows a
  // reset first. Connecting again to the same peer changes nothing, but with `replace` it resets
  // once a packet has been taken or sent. `own_psn` is for a peer that dictates it, as rdma_cm
  // does.
  virtual absl::Status Connect(const Address& remote, bool replace = false,
                               std::optional<Generation> generation = {},
                               std::optional<Psn> own_psn = {}) = 0;
  // Enters ERROR, for a cause that the queue pair cannot see, like the peer having gone.
  virtual absl::Status Fail(const absl::Status& cause,
                            std::optional<Generation> generation = {}) = 0;
  // Back to INIT, with a new PSN and generation. The slots and the frame log stay, and
  // so does the QPN if the device can use a queue pair again.
  virtual absl::Status Reset(std::optional<Generation> generation = {}) = 0;

  // Publishes the frames that have arrived, ends every send, and takes no more frames, for good.
  // Readers go on to the end of the log. Stopping again changes nothing.
  virtual absl::Status Stop(std::optional<Generation> generation = {}) = 0;

  // Stops, and throws out the lossless readers that have frames pending. The destructor does too.
  virtual absl::Status Delete(std::optional<Generation> generation = {}) = 0;
  // Refuses instead. If the frames arrive during the call, that leaves the endpoint stopped.
  virtual absl::Status DeleteUnlessPending(std::optional<Generation> generation = {}) = 0;

  // The next three are for outliving the process: see Dataplane::Config::name.

  // Notes where the named readers are, which would otherwise lag while there are slots to spare.
  // With `anew`, writes their file again.
  virtual absl::Status Checkpoint(bool anew) = 0;
  // As Stop, but the log does not end, since the next process may go on with it.
  virtual void Suspend() = 0;
  // After that: throws out the readers, and leaves its files when it is destroyed. Without pending
  // frames, those do not include the slots. Returns false, and changes nothing, if it has no named
  // reader.
  virtual absl::StatusOr<bool> Keep() = 0;

  virtual absl::StatusOr<std::unique_ptr<SendBuffer>> AllocateSendBuffer(size_t bytes) = 0;
  // The same from the caller's own memory, which must outlive the buffer.
  virtual absl::StatusOr<std::unique_ptr<SendBuffer>> RegisterSendBuffer(
      std::span<std::byte> memory) = 0;

  // Queues `messages` behind those already queued. If the result is OK, `done` will be called once,
  // on the worker, and `messages` and their bytes must stay untouched until then. PlanOneSided
  // makes those of a WRITE or READ.
  virtual absl::Status Send(std::span<const Message> messages, SendDone done,
                            std::optional<Generation> generation = {}) = 0;

  // Counts memory that is used on its behalf towards the data plane's limit.
  virtual absl::StatusOr<Quota::Share> Charge(uint64_t bytes) = 0;

  // Copies the soft engine's packets until the tap is removed, or replaced by another.
  virtual absl::StatusOr<std::shared_ptr<PacketTap>> AddTap() = 0;
  virtual void RemoveTap(const PacketTap& tap) = 0;
};

}  // namespace rdmad
