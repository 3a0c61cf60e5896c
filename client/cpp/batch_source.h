#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "client/cpp/subscribe_call.h"
#include "ring/attachment.h"

namespace rdmad {

class Rejoiner;

// Where a subscription's batches come from: the ring, or its Subscribe stream. Thread-safe, but for
// one Read at a time.
class BatchSource {
 public:
  struct Arrival {
    ring::Batch batch;
    // The payloads, one after the other, if they are copies.
    std::shared_ptr<const std::string> copies;
  };

  static std::unique_ptr<BatchSource> OfStream(std::unique_ptr<SubscribeCall> call,
                                               bool has_payloads, bool is_member);
  static std::unique_ptr<BatchSource> OfRing(std::unique_ptr<SubscribeCall> call,
                                             std::unique_ptr<ring::Attachment> ring,
                                             bool has_payloads);
  // Goes on from `first` to the next daemon, and the next.
  static std::unique_ptr<BatchSource> Resuming(std::unique_ptr<BatchSource> first,
                                               const Progress& start,
                                               std::unique_ptr<Rejoiner> rejoiner,
                                               bool has_payloads);
  virtual ~BatchSource() = default;

  // These two are for the reading thread. Null unless the last arrival's payloads lie in shared
  // memory, where they stay until they are released.
  virtual const ring::Payloads* payloads() const { return nullptr; }
  // Whether it is waiting for the daemon to come back.
  virtual bool is_away() const { return false; }

  // Returns false if nothing came in time. A stream that has ended with OK gives OUT_OF_RANGE.
  virtual absl::StatusOr<bool> Read(Arrival& arrival, std::chrono::nanoseconds timeout) = 0;
  // As SubscribeCall's.
  virtual void Release(uint64_t before, uint64_t overwritten_count) = 0;
  virtual void NoteFailure() = 0;
  // For a member of the ring.
  virtual bool has_hung() const { return false; }
  virtual absl::Status Close() = 0;
};

// Redeems the attachment's ticket, or says why that cannot be done here.
absl::StatusOr<std::unique_ptr<ring::Attachment>> OpenRing(const v1::Attachment& attachment);

// Closes a call whose ring cannot be had. It fails if the daemon has ended the reader meanwhile,
// since that is then the cause, and the reader is not this client's to attach to or to delete.
absl::Status GiveUpRing(SubscribeCall& call);

// Why the daemon has ended a reader of the ring.
absl::Status WhyRingIsOver(SubscribeCall& call);

}  // namespace rdmad
