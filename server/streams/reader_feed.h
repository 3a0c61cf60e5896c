#pragma once

#include <memory>
#include <optional>
#include <string>

#include "dataplane/reader.h"
#include "rdmad/v1/data.pb.h"
#include "server/endpoints/named_endpoint.h"
#include "server/messages/requests.h"
#include "server/runtime/stream_pump.h"

namespace rdmad {

// A reader as a stream draws on it: it decides when a batch is worth a message, and sees to it that
// the pump is woken for the next. For the pump alone, once it is made.
class ReaderFeed {
 public:
  static absl::StatusOr<std::unique_ptr<ReaderFeed>> Attach(NamedEndpoint& endpoint,
                                                            std::optional<Generation> generation,
                                                            const Reader::Options& options,
                                                            StreamPump& pump);

  void set_gather_time(std::chrono::nanoseconds time) { gather_time_ = time; }

  Reader& reader() { return reader_; }
  const v1::Attachment& attachment() const { return attachment_; }

  // Nothing, if there is nothing to tell yet.
  absl::StatusOr<std::optional<Reader::Batch>> Next();
  // Whether Next has given all that there will ever be.
  bool exhausted() const { return reader_.ending().has_value(); }
  // For when Next gave nothing: the stream waits, or ends as the log has.
  absl::StatusOr<StreamStep> Idle() const;

 private:
  ReaderFeed(const NamedEndpoint& named, const Endpoint& endpoint, const Reader::Options& options,
             StreamPump& pump);

  const std::string context_;
  Quota::Share charge_;
  Reader reader_;
  StreamPump& pump_;
  const std::shared_ptr<StreamPump::Signal> news_;
  v1::Attachment attachment_;
  uint64_t frames_to_gather_ = 1;
  std::chrono::nanoseconds gather_time_ = kDefaultGatherTime;
  Clock::time_point last_batch_;
  Clock::time_point gather_until_;
  uint64_t told_before_;
};

}  // namespace rdmad
