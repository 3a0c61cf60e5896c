#include "server/streams/reader_feed.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "server/messages/endpoint_settings.h"

namespace rdmad {
namespace {

// A message costs as much as a hundred descriptors. So once frames flow, one batch follows another
// only after the gather time, or when enough have gathered. A frame after a pause goes out at once.
constexpr uint64_t kMostFramesToGather = 1024;

// Waiting uses up part of the slack that keeps a reader from slowing the sender, and less of it
// where running out means a missed frame, or a page that is written again.
uint64_t FramesToGather(const SlotSizes& slots, uint64_t page_count, bool lossless) {
  uint64_t slack = slots.count - slots.receive_depth;
  if (page_count > 0) slack = std::min(slack, page_count);
  return std::clamp<uint64_t>(slack / (lossless && page_count == 0 ? 2 : 4), 1,
                              kMostFramesToGather);
}

// A frame that is larger than a batch is copied whole, and kept until the client has read it.
uint64_t LargeCopyBytes(const EndpointSettings& settings, const Reader::Options& options) {
  const uint64_t largest =
      std::max<uint64_t>(settings.slots.bytes, settings.region ? settings.region->page_bytes : 0);
  return options.copy_payloads && largest > options.max_batch_bytes ? largest : 0;
}

}  // namespace

absl::StatusOr<std::unique_ptr<ReaderFeed>> ReaderFeed::Attach(NamedEndpoint& endpoint,
                                                               std::optional<Generation> generation,
                                                               const Reader::Options& options,
                                                               StreamPump& pump) {
  std::unique_ptr<ReaderFeed> feed;
  RDMAD_RETURN_IF_ERROR(
      endpoint.WithRoomForReader(options.name, generation, [&](Endpoint& self) -> absl::Status {
        RDMAD_ASSIGN_OR_RETURN(Quota::Share charge,
                               self.Charge(LargeCopyBytes(self.status().settings, options)));
        feed.reset(new ReaderFeed(endpoint, self, options, pump));
        feed->charge_ = std::move(charge);
        return absl::OkStatus();
      }));
  return feed;
}

ReaderFeed::ReaderFeed(const NamedEndpoint& named, const Endpoint& endpoint,
                       const Reader::Options& options, StreamPump& pump)
    : context_(Quote(named.name())),
      reader_(endpoint.readers(), options),
      pump_(pump),
      news_(named.reader_news()),
      told_before_(reader_.first_sequence()) {
  const EndpointStatus status = endpoint.status();
  const Reader::Layout layout = reader_.layout();
  if (!options.copy_payloads)
    frames_to_gather_ =
        FramesToGather(status.settings.slots, layout.page_count, reader_.lossless());
  if (layout.page_count > 0) *attachment_.mutable_region() = DescribeRegion(status);
  if (layout.page_crc_mask) attachment_.set_page_crc_mask(*layout.page_crc_mask);
  attachment_.set_pages_are_held(layout.pages_are_held);
  attachment_.set_reader(reader_.name());
  attachment_.set_reader_is_new(reader_.is_new());
  attachment_.set_endpoint_id(status.id);
  attachment_.set_first_sequence(reader_.first_sequence());
  attachment_.set_slot_count(layout.slot_count);
  if (!status.slots_path.empty()) {
    attachment_.set_slots_path(status.slots_path);
    attachment_.set_trailer_offset_bytes(layout.trailer_offset);
  }
}

absl::StatusOr<std::optional<Reader::Batch>> ReaderFeed::Next() {
  const Clock::time_point now = Clock::now();
  // The window shrinks if the sender turns out to use fewer pages than there are.
  const uint64_t enough = std::min(frames_to_gather_, (reader_.window() + 1) / 2);
  if (now < gather_until_ && reader_.PrepareToWait(enough)) {
    pump_.WakeOn(news_, gather_until_);
    return std::nullopt;
  }
  absl::StatusOr<Reader::Batch> batch = reader_.Read();
  if (!batch.ok()) return WithContext(context_, batch.status());
  // Filtered frames keep their slots behind a held one, and its holder cannot see them otherwise.
  const bool piling_up =
      batch->end_sequence - told_before_ > attachment_.slot_count() / 4 && reader_.holds_frames();
  if (!batch->empty() || piling_up) {
    // If batches fill quickly, a wait that is much longer than the last means that the flow has
    // ended.
    gather_until_ = now + std::min<Clock::duration>(gather_time_, 2 * (now - last_batch_));
    last_batch_ = now;
    told_before_ = batch->end_sequence;
    return *std::move(batch);
  }
  // With more to read, this stream still goes to the back, so that others are served.
  if (!reader_.PrepareToWait()) news_->Raise();
  pump_.WakeOn(news_, Clock::time_point::max());
  return std::nullopt;
}

absl::StatusOr<StreamStep> ReaderFeed::Idle() const {
  const std::optional<absl::Status> ending = reader_.ending();
  if (!ending || reader_.holds_frames()) return StreamStep::kWait;
  if (ending->ok()) return StreamStep::kFinish;
  return absl::Status(ending->code(), context_ + ": " + std::string(ending->message()) +
                                          "; this stream has told of all its frames");
}

}  // namespace rdmad
