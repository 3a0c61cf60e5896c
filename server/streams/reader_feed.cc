#include "server/streams/reader_feed.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"

namespace rdmad {
namespace {

constexpr std::chrono::seconds kPatienceAfterDelete{5};

// A frame that is larger than a batch is copied whole, and kept until the client has read it.
uint64_t LargeCopyBytes(const EndpointSettings& settings, const Reader::Options& options) {
  const uint64_t largest =
      std::max<uint64_t>(settings.slots.bytes, settings.region ? settings.region->page_bytes : 0);
  return options.copy_payloads && largest > options.max_batch_bytes ? largest : 0;
}

}  // namespace

absl::StatusOr<std::unique_ptr<ReaderFeed>> ReaderFeed::Attach(NamedEndpoint& endpoint,
                                                               const ReaderRequest& request,
                                                               std::chrono::nanoseconds gather_time,
                                                               StreamPump& pump) {
  std::unique_ptr<ReaderFeed> feed;
  RDMAD_RETURN_IF_ERROR(AdmitReader(
      endpoint, request, [&](Endpoint& self, const Reader::Options& options) -> absl::Status {
        RDMAD_ASSIGN_OR_RETURN(Quota::Share charge,
                               self.Charge(LargeCopyBytes(self.status().settings, options)));
        feed.reset(new ReaderFeed(endpoint, self, options, gather_time, pump));
        feed->charge_ = std::move(charge);
        feed->attachment_.set_member(feed->reader_->member_name());
        return feed->reader_->name().empty() ? feed->reader_->status() : absl::OkStatus();
      }));
  return feed;
}

ReaderFeed::ReaderFeed(const NamedEndpoint& named, const Endpoint& endpoint,
                       const Reader::Options& options, std::chrono::nanoseconds gather_time,
                       StreamPump& pump)
    : endpoint_name_(named.name()),
      reader_(std::in_place, endpoint.readers(), options),
      lossless_(reader_->lossless()),
      pump_(pump),
      news_(named.reader_news()),
      deletion_(named.deletion()),
      attachment_(DescribeAttachment(endpoint, reader_->name(), reader_->terms())),
      frames_to_gather_(
          options.copy_payloads ? 1 : FramesToGather(endpoint, reader_->terms().is_waited_for)),
      gathering_(gather_time),
      told_before_(reader_->first_sequence()) {}

ReaderFeed::~ReaderFeed() {
  if (has_begun_) pump_.Forget(*this);
}

void ReaderFeed::Begin() {
  has_begun_ = true;
  Advance();
}

void ReaderFeed::Advance() {
  const bool is_deleted = deletion_->has_been_raised();
  if (is_deleted && !std::exchange(has_moved_, false)) {
    reader_.reset();
    news_->Raise();
    return;
  }
  // At shutdown every wait ends, and must not begin again.
  if (!pump_.end_status().ok()) return;
  pump_.WakeOn(is_deleted ? deletion_->MakeAnother() : deletion_,
               is_deleted ? Clock::now() + kPatienceAfterDelete : Clock::time_point::max());
  pump_.Await(*this);
}

void ReaderFeed::Release(uint64_t before, uint64_t overwritten_count) {
  if (!reader_) return;
  if (overwritten_count > 0) reader_->ReportOverwritten(overwritten_count);
  reader_->ReleaseBefore(before);
}

void ReaderFeed::Hear(Reader::Word word) {
  if (reader_) reader_->Hear(word);
}

absl::Status ReaderFeed::CheckNotGivenUp() const {
  if (reader_) return absl::OkStatus();
  return absl::NotFoundError(
      Quote(endpoint_name_) +
      ": the endpoint was deleted, and this stream did not take its last frames for " +
      FormatDuration(kPatienceAfterDelete));
}

absl::Status ReaderFeed::Pause() {
  RDMAD_RETURN_IF_ERROR(CheckNotGivenUp());
  if (const absl::Status status = reader_->status(); !status.ok()) {
    return WithContext(Quote(endpoint_name_), status);
  }
  AwaitNews();
  return absl::OkStatus();
}

void ReaderFeed::AwaitNews() { pump_.WakeOn(news_, NextLook(reader_->terms())); }

absl::StatusOr<std::optional<Reader::Batch>> ReaderFeed::Next() {
  RDMAD_RETURN_IF_ERROR(CheckNotGivenUp());
  const Clock::time_point now = Clock::now();
  // The window shrinks if the sender turns out to use fewer pages than there are.
  const uint64_t enough = std::min(frames_to_gather_, (reader_->window() + 1) / 2);
  if (now < gathering_.until() && reader_->PrepareToWait(enough)) {
    pump_.WakeOn(news_, gathering_.until());
    return std::nullopt;
  }
  absl::StatusOr<Reader::Batch> batch = reader_->Read();
  if (!batch.ok()) return WithContext(Quote(endpoint_name_), batch.status());
  // Filtered frames keep their slots behind a held one, and its holder cannot see them otherwise.
  const bool piling_up = !reader_->terms().place &&
                         batch->end_sequence - told_before_ > attachment_.slot_count() / 4 &&
                         reader_->holds_frames();
  if (!batch->empty() || piling_up) {
    gathering_.NoteBatch(now);
    has_moved_ = true;
    told_before_ = batch->end_sequence;
    return *std::move(batch);
  }
  // With more to read, this stream still goes to the back, so that others are served.
  if (!reader_->PrepareToWait()) news_->Raise();
  AwaitNews();
  return std::nullopt;
}

std::optional<uint64_t> ReaderFeed::last_end() const {
  return reader_->ending() ? std::optional(reader_->end_sequence()) : std::nullopt;
}

absl::StatusOr<StreamStep> ReaderFeed::Idle() const {
  const std::optional<absl::Status> ending = reader_->ending();
  if (!ending || reader_->holds_frames()) return StreamStep::kWait;
  if (ending->ok()) return StreamStep::kFinish;
  return EndOfStream(endpoint_name_, *ending);
}

absl::StatusOr<StreamStep> ReaderFeed::Finish() const {
  return EndOfLeaving(endpoint_name_, reader_ ? reader_->status() : absl::OkStatus());
}

}  // namespace rdmad
