#pragma once

#include <deque>
#include <functional>
#include <span>

#include "base/counter.h"
#include "dataplane/engines/engine.h"
#include "dataplane/message.h"
#include "dataplane/worker/work_id.h"

namespace rdmad {

// Feeds batches of messages to the send queue in order, asking for one completion per chain rather
// than per message. For the worker alone, but for the counts.
class SendQueue {
 public:
  explicit SendQueue(uint32_t depth) : depth_(depth) {}

  void Add(std::span<const Message> messages, SendDone done);
  absl::Status Post(QueuePair& queue_pair, WorkTag tag);

  // The send with this ID has succeeded, and so have all before it.
  void Complete(uint64_t id);
  // The send with this ID has failed or been flushed.
  void CompleteWithFailure(uint64_t id) { reaped_ = NumberOf(id) + 1; }
  // Ends every batch that is left with `cause`, and with what is known of its fate.
  void FailAll(const absl::Status& cause);
  // Forgets the sends that were posted. No batch may be left.
  void Restart() { reaped_ = acknowledged_ = posted_ = added_; }

  uint64_t outstanding() const { return posted_ - reaped_; }
  // SENDs and WRITEs.
  uint64_t message_count() const { return message_count_.value(); }
  uint64_t byte_count() const { return byte_count_.value(); }
  uint64_t read_byte_count() const { return read_byte_count_.value(); }

 private:
  struct Batch {
    uint64_t end() const { return first + messages.size(); }

    uint64_t first = 0;
    std::span<const Message> messages;
    SendDone done;
  };

  uint64_t NumberOf(uint64_t id) const {
    return reaped_ + ((WorkTag::IndexOf(id) - reaped_) & WorkTag::kIndexMask);
  }

  const uint32_t depth_;
  std::deque<Batch> batches_;
  // The index in batches_ of the first that is not wholly posted.
  size_t posting_ = 0;
  // Messages are numbered in order: acknowledged_ <= reaped_ <= posted_ <= added_.
  uint64_t acknowledged_ = 0;
  uint64_t reaped_ = 0;
  uint64_t posted_ = 0;
  uint64_t added_ = 0;
  Counter message_count_;
  Counter byte_count_;
  Counter read_byte_count_;
};

}  // namespace rdmad
