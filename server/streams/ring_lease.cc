#include "server/streams/ring_lease.h"

#include "base/status.h"
#include "base/text.h"

namespace rdmad {
namespace {

ring::Welcome WelcomeOf(const v1::Attachment& attachment, const ring::Terms& terms) {
  using ring::Welcome;
  Welcome welcome{.flags = (terms.is_new ? Welcome::kIsNew : 0) |
                           (terms.is_lossless ? Welcome::kIsLossless : 0) |
                           (terms.is_waited_for ? Welcome::kIsWaitedFor : 0),
                  .endpoint_id = attachment.endpoint_id(),
                  .trailer_offset = attachment.trailer_offset_bytes(),
                  .first_sequence = terms.first_sequence,
                  .lost_earlier = terms.lost_earlier,
                  .progress = terms.progress};
  if (terms.place) {
    welcome.most_held = terms.place->most_held;
    welcome.seat = terms.place->seat;
  }
  for (size_t i = 0; i < terms.channels.size(); ++i) {
    welcome.channels[i / 64] |= uint64_t{terms.channels[i]} << i % 64;
  }
  const auto put = [](const std::string& text, auto& into) {
    text.copy(into.data(), into.size() - 1);
  };
  put(attachment.reader(), welcome.reader);
  put(attachment.slots_path(), welcome.slots_path);
  put(attachment.region().path(), welcome.region_path);
  return welcome;
}

}  // namespace

absl::StatusOr<std::unique_ptr<RingLease>> RingLease::Attach(NamedEndpoint& endpoint,
                                                             const ReaderRequest& request,
                                                             std::chrono::nanoseconds gather_time,
                                                             RingListener& listener) {
  std::unique_ptr<RingLease> self(new RingLease(endpoint, listener));
  uint64_t frames_to_gather = 1;
  RDMAD_RETURN_IF_ERROR(AdmitReader(
      endpoint, request, [&](Endpoint& found, const Reader::Options& options) -> absl::Status {
        RDMAD_ASSIGN_OR_RETURN(self->reader_, SharedReader::Attach(found.readers(), options));
        const ring::Terms& terms = self->reader_->terms();
        self->attachment_ = DescribeAttachment(found, self->reader_->name(), terms);
        frames_to_gather = FramesToGather(found, terms.is_waited_for);
        self->attachment_.set_member(self->reader_->member_name());
        return absl::OkStatus();
      }));
  const auto welcome = [=, &lease = *self] {
    ring::Welcome made = WelcomeOf(lease.attachment_, lease.reader_->terms());
    made.frames_to_gather = frames_to_gather;
    made.gather_ns = gather_time.count();
    return made;
  };
  RDMAD_ASSIGN_OR_RETURN(
      const std::string ticket,
      listener.Add({self->reader_.get(), welcome, [news = self->news_] { news->Raise(); }}));
  self->attachment_.set_ring_ticket(ticket);
  return self;
}

RingLease::~RingLease() {
  if (!attachment_.ring_ticket().empty()) listener_.Withdraw(attachment_.ring_ticket());
}

absl::StatusOr<StreamStep> RingLease::Finish() const {
  reader_->NoteRelease();
  return EndOfLeaving(endpoint_name_, reader_->status());
}

absl::StatusOr<StreamStep> RingLease::Idle(StreamPump& pump, bool asks_for_end) const {
  const std::optional<absl::Status> ending = reader_->ending();
  if (const absl::Status status = reader_->status(); !status.ok()) {
    return WithContext(Quote(endpoint_name_), status);
  }
  // The client has a mapping of its own, from which it reads the last frames.
  if (ending && !ending->ok()) return EndOfStream(endpoint_name_, *ending);
  if (ending && asks_for_end && reader_->is_at_end()) return StreamStep::kFinish;
  pump.WakeOn(news_, NextLook(reader_->terms()));
  return StreamStep::kWait;
}

}  // namespace rdmad
