#include "server/streams/frame_stream.h"

#include <google/protobuf/util/time_util.h>

#include "base/status.h"
#include "rpc/conversions.h"
#include "server/messages/requests.h"
#include "server/messages/responses.h"
#include "server/streams/reader_feed.h"

namespace rdmad {
namespace {

void Describe(const Reader::Delivery& delivery, v1::Frame& proto) {
  const Frame& frame = delivery.frame;
  proto.set_sequence(delivery.sequence);
  if (frame.has_immediate) proto.set_immediate(frame.immediate);
  proto.set_channel(frame.channel);
  proto.set_length_bytes(frame.length);
  proto.set_offset_bytes(frame.offset);
  *proto.mutable_receive_time() =
      google::protobuf::util::TimeUtil::NanosecondsToTimestamp(frame.receive_time_ns);
  proto.set_integrity(static_cast<v1::Frame::Integrity>(frame.integrity));
  proto.set_kind(static_cast<v1::Frame::Kind>(frame.kind));
  proto.set_overwritten(frame.overwritten);
}

class FrameStream final : public StreamSource<v1::FrameBatch> {
 public:
  explicit FrameStream(std::unique_ptr<ReaderFeed> feed) : feed_(std::move(feed)) {}

  absl::StatusOr<StreamStep> Next(v1::FrameBatch& response) override {
    // The empty first batch says that the reader is attached.
    if (!std::exchange(attached_, true)) {
      feed_->Begin();
      return StreamStep::kWrite;
    }
    if (!batch_) {
      RDMAD_ASSIGN_OR_RETURN(batch_, feed_->Next());
      if (!batch_) return feed_->Idle();
      response.set_missed_count(batch_->missed);
      for (const Event& event : batch_->events) *response.add_events() = ToProto(event);
      lost_.Add(batch_->events, batch_->missed);
      sent_bytes_ = 0;
    }
    Fill(*batch_, response);
    if (sent_bytes_ == batch_->payloads.size()) batch_.reset();
    return StreamStep::kWrite;
  }

 private:
  // A frame that takes several pieces is alone in its batch.
  void Fill(const Reader::Batch& batch, v1::FrameBatch& response) {
    const size_t offset = sent_bytes_;
    response.mutable_frames()->Reserve(batch.frames.size());
    for (const Reader::Delivery& delivery : batch.frames) {
      v1::Frame& frame = *response.add_frames();
      Describe(delivery, frame);
      frame.set_lost_before(lost_.Take(delivery.sequence));
      if (!batch.metadata.empty()) {
        *frame.mutable_metadata() = ToProto(batch.metadata[response.frames_size() - 1]);
      }
      if (!batch.sources.empty()) {
        frame.set_source(batch.sources[response.frames_size() - 1].ToString());
      }
      if (!batch.image_records.empty()) {
        const size_t record_bytes = batch.image_records.size() / batch.frames.size();
        *frame.mutable_image() =
            ImageInfoOf(feed_->attachment().layout(),
                        &batch.image_records[(response.frames_size() - 1) * record_bytes]);
      }
      if (batch.payloads.empty()) continue;
      frame.set_payload_offset_bytes(offset);
      frame.set_payload(batch.payloads.substr(
          sent_bytes_, std::min<size_t>(delivery.frame.length, kLargestPayloadBytes)));
      sent_bytes_ += frame.payload().size();
    }
  }

  const std::unique_ptr<ReaderFeed> feed_;
  bool attached_ = false;
  LostBefore lost_;
  // The batch that is being sent, and how much of its payloads has been.
  std::optional<Reader::Batch> batch_;
  size_t sent_bytes_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<StreamSource<v1::FrameBatch>>> OpenFrameStream(
    NamedEndpoint& endpoint, const v1::WatchFramesRequest& request, std::string client,
    StreamPump& pump) {
  RDMAD_ASSIGN_OR_RETURN(Reader::Options options, ParseReaderOptions(request));
  options.client = std::move(client);
  RDMAD_ASSIGN_OR_RETURN(auto feed, ReaderFeed::Attach(endpoint, {options, GenerationOf(request)},
                                                       kDefaultGatherTime, pump));
  return std::make_unique<FrameStream>(std::move(feed));
}

}  // namespace rdmad
