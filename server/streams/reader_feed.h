#pragma once

#include <memory>
#include <optional>
#include <string>

#include "ring/pacing.h"
#include "server/messages/requests.h"
#include "server/runtime/stream_pump.h"
#include "server/streams/reader_terms.h"

namespace rdmad {

// A reader as a stream draws on it: it decides when a batch is worth a message, and sees to it that
// the pump is woken for the next. For the pump alone, once it is made.
class ReaderFeed final : private StreamPump::Stream {
 public:
  static absl::StatusOr<std::unique_ptr<ReaderFeed>> Attach(NamedEndpoint& endpoint,
                                                            const ReaderRequest& request,
                                                            std::chrono::nanoseconds gather_time,
                                                            StreamPump& pump);
  ~ReaderFeed();

  // Once, before the stream first writes. From then on a client that has stopped reading cannot
  // keep a deleted endpoint's memory.
  void Begin();

  const v1::Attachment& attachment() const { return attachment_; }
  bool lossless() const { return lossless_; }
  // See Reader.
  void Release(uint64_t before, uint64_t overwritten_count);

  void Hear(Reader::Word word);

  // Nothing, if there is nothing to tell yet.
  absl::StatusOr<std::optional<Reader::Batch>> Next();
  // In its place, for a member that is to get no frame now.
  absl::Status Pause();
  // These two are for when Next gave nothing. If it has given all that there will ever be, the end.
  std::optional<uint64_t> last_end() const;
  // The stream waits, or ends as the log has.
  absl::StatusOr<StreamStep> Idle() const;
  // For a client that is leaving.
  absl::StatusOr<StreamStep> Finish() const;

 private:
  ReaderFeed(const NamedEndpoint& named, const Endpoint& endpoint, const Reader::Options& options,
             std::chrono::nanoseconds gather_time, StreamPump& pump);

  absl::Status CheckNotGivenUp() const;
  void AwaitNews();
  // Waits for the endpoint's deletion, and then for the client.
  void Advance() override;

  const std::string endpoint_name_;
  Quota::Share charge_;
  // Empty once the client has been given up on.
  std::optional<Reader> reader_;
  const bool lossless_;
  StreamPump& pump_;
  const std::shared_ptr<StreamPump::Signal> news_;
  const std::shared_ptr<StreamPump::Signal> deletion_;
  v1::Attachment attachment_;
  // A message costs as much as a hundred descriptors.
  const uint64_t frames_to_gather_;
  ring::Gathering gathering_;
  uint64_t told_before_;
  bool has_begun_ = false;
  // Whether the client has taken a batch since Advance last looked.
  bool has_moved_ = true;
};

}  // namespace rdmad
