#pragma once

#include <chrono>
#include <memory>

#include "server/runtime/stream_pump.h"
#include "server/streams/reader_terms.h"
#include "server/streams/ring_listener.h"

namespace rdmad {

// A reader that reads the ring itself, for as long as its Subscribe stream lasts. For the pump.
class RingLease {
 public:
  static absl::StatusOr<std::unique_ptr<RingLease>> Attach(NamedEndpoint& endpoint,
                                                           const ReaderRequest& request,
                                                           std::chrono::nanoseconds gather_time,
                                                           RingListener& listener);
  RingLease(const RingLease&) = delete;
  ~RingLease();

  const v1::Attachment& attachment() const { return attachment_; }
  void Hear(Reader::Word word) { reader_->Hear(word); }
  // The stream waits, or ends as its reader or the log has. After a stop it waits until the client
  // asks for the end, since that may not yet have redeemed its ticket.
  absl::StatusOr<StreamStep> Idle(StreamPump& pump, bool asks_for_end) const;

  // For a client that is leaving, and is to know then that its releases are counted.
  absl::StatusOr<StreamStep> Finish() const;

 private:
  RingLease(const NamedEndpoint& endpoint, RingListener& listener)
      : endpoint_name_(endpoint.name()), news_(endpoint.reader_news()), listener_(listener) {}

  const std::string endpoint_name_;
  const std::shared_ptr<StreamPump::Signal> news_;
  RingListener& listener_;
  std::unique_ptr<SharedReader> reader_;
  v1::Attachment attachment_;
};

}  // namespace rdmad
