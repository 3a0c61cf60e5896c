#include "server/streams/subscription_stream.h"

#include <cstring>

#include "base/status.h"
#include "base/text.h"
#include "rpc/conversions.h"
#include "server/messages/requests.h"
#include "server/messages/responses.h"
#include "server/streams/reader_feed.h"
#include "server/streams/ring_lease.h"

namespace rdmad {
namespace {

void FillSources(std::span<const UdpAddress> sources, v1::SubscribeResponse& response) {
  std::string& addresses = *response.mutable_source_addresses();
  addresses.resize(sources.size() * sizeof(Gid));
  response.mutable_source_ports()->Reserve(sources.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    std::memcpy(&addresses[i * sizeof(Gid)], &sources[i].host, sizeof(Gid));
    response.mutable_source_ports()->AddAlreadyReserved(sources[i].port);
  }
}

void FillColumns(const Reader::Batch& batch, v1::SubscribeResponse& response) {
  const auto fill = [&](auto* column, auto value_of) {
    column->Reserve(batch.frames.size());
    for (const Reader::Delivery& delivery : batch.frames) {
      column->AddAlreadyReserved(value_of(delivery));
    }
  };
  fill(response.mutable_sequences(), [](auto& it) { return it.sequence; });
  fill(response.mutable_offsets_bytes(), [](auto& it) { return it.frame.offset; });
  fill(response.mutable_lengths_bytes(), [](auto& it) { return it.frame.length; });
  fill(response.mutable_immediates(), [](auto& it) { return it.frame.immediate; });
  fill(response.mutable_has_immediates(), [](auto& it) { return it.frame.has_immediate; });
  fill(response.mutable_channels(), [](auto& it) { return it.frame.channel; });
  fill(response.mutable_receive_times_ns(), [](auto& it) { return it.frame.receive_time_ns; });
  fill(response.mutable_integrities(),
       [](auto& it) { return static_cast<int>(it.frame.integrity); });
  if (!batch.frames.empty()) {
    response.set_kind(static_cast<v1::Frame::Kind>(batch.frames.front().frame.kind));
  }
  if (response.kind() == v1::Frame::PAGE) {
    fill(response.mutable_overwritten(), [](auto& it) { return it.frame.overwritten; });
  }
  for (const FrameMetadata& metadata : batch.metadata) *response.add_metadata() = ToProto(metadata);
  if (!batch.sources.empty()) FillSources(batch.sources, response);
  response.set_image_records(batch.image_records.data(), batch.image_records.size());
  for (const Event& event : batch.events) *response.add_events() = ToProto(event);
  response.set_missed_count(batch.missed);
  response.set_end_sequence(batch.end_sequence);
  response.set_repeated(batch.is_repeat);
}

class SubscriptionStream final
    : public DialogueSource<v1::SubscribeRequest, v1::SubscribeResponse> {
 public:
  SubscriptionStream(EndpointRegistry& registry, Identity client, absl::Status may_hold,
                     StreamPump& pump, RingListener& rings)
      : registry_(registry),
        client_(std::move(client)),
        may_hold_(std::move(may_hold)),
        pump_(pump),
        rings_(rings) {}

  void OnRequest(const v1::SubscribeRequest& request) override {
    if (!failure_.ok()) return;
    wants_frames_ |= request.deal();
    if (request.leave()) Hear(Reader::Word::kLeaving);
    if (request.alive()) Hear(Reader::Word::kAlive);
    if (!is_attached()) {
      failure_ = Attach(request);
    } else if ((is_member_ ? request.release_before() : request.release_count()) != 0) {
      failure_ = absl::InvalidArgumentError(
          "a member of a group releases with release_count, and any other reader with "
          "release_before");
    } else if (feed_ != nullptr) {
      feed_->Release(is_member_ ? request.release_count() : request.release_before(),
                     request.overwritten_count());
    } else if (!request.alive()) {
      asks_for_end_ = true;
    }
  }

  void OnRequestsDone() override {
    if (!is_attached()) {
      failure_.Update(absl::InvalidArgumentError(
          "the client closed its side without a request; send one with the endpoint's name"));
    }
    client_done_ = true;
  }

  absl::StatusOr<StreamStep> Next(v1::SubscribeResponse& response) override {
    RDMAD_RETURN_IF_ERROR(failure_);
    if (!is_attached()) return StreamStep::kWait;
    if (!std::exchange(told_attachment_, true)) {
      if (feed_ != nullptr) feed_->Begin();
      *response.mutable_attachment() =
          feed_ != nullptr ? feed_->attachment() : lease_->attachment();
      return StreamStep::kWrite;
    }
    if (lease_ != nullptr) {
      if (client_done_) return lease_->Finish();
      return lease_->Idle(pump_, asks_for_end_);
    }
    // A lossy reader has nothing more to say, so grpcurl, which closes at once, can be one.
    if (client_done_ && feed_->lossless()) return feed_->Finish();
    if (!long_payload_.empty()) return NextPiece(response);
    if (is_member_ && (!wants_frames_ || told_last_)) {
      RDMAD_RETURN_IF_ERROR(feed_->Pause());
      return told_last_ ? feed_->Idle() : StreamStep::kWait;
    }

    RDMAD_ASSIGN_OR_RETURN(std::optional<Reader::Batch> batch, feed_->Next());
    if (batch) return Send(*std::move(batch), response);
    const std::optional<uint64_t> end = told_last_ ? std::nullopt : feed_->last_end();
    if (!end) return feed_->Idle();
    told_last_ = true;
    response.set_last(true);
    response.set_end_sequence(*end);
    return StreamStep::kWrite;
  }

 private:
  bool is_attached() const { return feed_ != nullptr || lease_ != nullptr; }

  void Hear(Reader::Word word) {
    if (lease_ != nullptr) lease_->Hear(word);
    if (feed_ != nullptr) feed_->Hear(word);
  }

  absl::Status Attach(const v1::SubscribeRequest& request) {
    is_member_ = !request.group().empty();
    if ((request.lossless() || !request.reader().empty() || is_member_) && !may_hold_.ok()) {
      return WithContext("ask for a lossy reader, since a lossless one can slow the sender",
                         may_hold_);
    }
    RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry_.Find(request.name()));
    RDMAD_ASSIGN_OR_RETURN(Reader::Options options, ParseReaderOptions(request));
    RDMAD_ASSIGN_OR_RETURN(const auto gather_time, ParseGatherTime(request));
    options.client = client_.AsClient();
    ReaderRequest wanted{options, GenerationOf(request), request.create_reader()};
    if (request.has_resume()) wanted.resumes_id = request.resume().endpoint_id();
    if (request.ring()) {
      RDMAD_ASSIGN_OR_RETURN(lease_, RingLease::Attach(*endpoint, wanted, gather_time, rings_));
    } else {
      RDMAD_ASSIGN_OR_RETURN(feed_, ReaderFeed::Attach(*endpoint, wanted, gather_time, pump_));
    }
    if (!options.name.empty()) {
      LogChange(client_, (is_member_ ? "joined group " : "attached as reader ") +
                             Quote(options.name) + " of " + Quote(request.name()));
    }
    return absl::OkStatus();
  }

  StreamStep Send(Reader::Batch batch, v1::SubscribeResponse& response) {
    wants_frames_ = false;
    FillColumns(batch, response);
    if (batch.payloads.size() <= kLargestPayloadBytes) {
      if (!batch.payloads.empty()) response.set_payloads(std::move(batch.payloads));
      return StreamStep::kWrite;
    }
    long_payload_ = std::move(batch.payloads);
    sent_bytes_ = 0;
    return NextPiece(response);
  }

  StreamStep NextPiece(v1::SubscribeResponse& response) {
    response.set_payloads(long_payload_.substr(sent_bytes_, kLargestPayloadBytes));
    sent_bytes_ += response.payloads().size();
    if (sent_bytes_ == long_payload_.size()) std::string().swap(long_payload_);
    return StreamStep::kWrite;
  }

  EndpointRegistry& registry_;
  const Identity client_;
  const absl::Status may_hold_;
  StreamPump& pump_;
  RingListener& rings_;

  absl::Status failure_;
  // One of these two, once it is attached.
  std::unique_ptr<ReaderFeed> feed_;
  std::unique_ptr<RingLease> lease_;
  bool told_attachment_ = false;
  bool told_last_ = false;
  bool client_done_ = false;
  bool asks_for_end_ = false;
  bool is_member_ = false;
  bool wants_frames_ = false;
  // A frame that takes several responses, and how much of it has been sent.
  std::string long_payload_;
  size_t sent_bytes_ = 0;
};

}  // namespace

std::unique_ptr<DialogueSource<v1::SubscribeRequest, v1::SubscribeResponse>> OpenSubscription(
    EndpointRegistry& registry, Identity client, absl::Status may_hold, StreamPump& pump,
    RingListener& rings) {
  return std::make_unique<SubscriptionStream>(registry, std::move(client), std::move(may_hold),
                                              pump, rings);
}

}  // namespace rdmad
