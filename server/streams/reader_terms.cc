#include "server/streams/reader_terms.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "server/endpoints/reader_names.h"
#include "server/messages/endpoint_settings.h"

namespace rdmad {
namespace {

constexpr uint64_t kMostFramesToGather = 1024;

absl::Status CheckCanResume(const Endpoint& endpoint, uint64_t id, const std::string& reader) {
  if (endpoint.status().id != id) {
    return absl::FailedPreconditionError(
        "the endpoint has been created again, so its reader cannot go on; rdmad's log says why, "
        "and "
        "`rdmactl leftovers` shows any frames of the old one");
  }
  const std::vector<ReaderStats> readers = endpoint.stats().readers;
  if (std::ranges::count(readers, reader, &ReaderStats::name) > 0) return absl::OkStatus();
  return absl::FailedPreconditionError("there is no reader " + Quote(reader) +
                                       " to go on with; attach again, without resume");
}

absl::Status CheckCanStart(const Endpoint& endpoint, const Reader::Options& options) {
  using By = Reader::Start::By;
  const EndpointStats stats = endpoint.stats();
  if (options.start->by == By::kSequence && options.start->value > stats.frame_count) {
    return absl::InvalidArgumentError(
        absl::StrFormat("frame %d has not come, and the next is %d; start at that or before it",
                        options.start->value, stats.frame_count));
  }
  if (options.start->by == By::kOldest ||
      std::ranges::count(stats.readers, options.name, &ReaderStats::name) == 0) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError("reader " + Quote(options.name) +
                                       " exists, and goes on where it is; to start elsewhere, "
                                       "leave the name out, or give a new one");
}

}  // namespace

absl::Status AdmitReader(
    NamedEndpoint& endpoint, ReaderRequest request,
    const std::function<absl::Status(Endpoint&, const Reader::Options&)>& attach) {
  Reader::Options& options = request.options;
  // An RC sender waits, which is what a lossless reader asks for.
  options.gives_way &= endpoint.requested().transport != TransportType::kReliable;
  return endpoint.WithRoomForReader(options.name, request.generation, [&](Endpoint& self) {
    if (request.resumes_id) {
      RDMAD_RETURN_IF_ERROR(CheckCanResume(self, *request.resumes_id, options.name));
    } else if (!options.name.empty() && !request.creates_reader) {
      RDMAD_RETURN_IF_ERROR(CheckNoSlip(options.name, self.stats().readers));
    }
    if (options.start) {
      RDMAD_RETURN_IF_ERROR(CheckCanStart(self, options));
      options.start->most_frames = HistoryCountOf(self.status());
    }
    return attach(self, options);
  });
}

v1::Attachment DescribeAttachment(const Endpoint& endpoint, const std::string& reader,
                                  const ring::Terms& terms) {
  const EndpointStatus status = endpoint.status();
  const Reader::Layout layout = Reader::LayoutOf(*endpoint.readers());
  v1::Attachment attachment;
  if (layout.page_count > 0) *attachment.mutable_region() = DescribeRegion(status);
  if (layout.page_crc_mask) attachment.set_page_crc_mask(*layout.page_crc_mask);
  attachment.set_pages_are_held(layout.pages_are_held);
  if (std::optional<v1::Layout> arrays = DescribeLayout(status))
    *attachment.mutable_layout() = *std::move(arrays);
  attachment.set_reader(reader);
  attachment.set_reader_is_new(terms.is_new && !reader.starts_with('#'));
  attachment.set_gives_way(terms.is_lossless && !terms.is_waited_for);
  attachment.set_endpoint_id(status.id);
  attachment.set_is_kept(status.is_kept && !reader.starts_with('#'));
  attachment.set_first_sequence(terms.first_sequence);
  if (terms.end_at_start) attachment.set_end_sequence(*terms.end_at_start);
  attachment.set_start_is_gone(terms.start_is_gone);
  attachment.set_slot_count(layout.slot_count);
  if (!status.slots_path.empty()) {
    attachment.set_slots_path(status.slots_path);
    attachment.set_trailer_offset_bytes(layout.trailer_offset);
  }
  return attachment;
}

// Waiting uses up part of the slack that keeps a reader from slowing the sender, and less of it
// where running out means a missed frame, or a page that is written again.
uint64_t FramesToGather(const Endpoint& endpoint, bool is_waited_for) {
  const EndpointSettings settings = endpoint.status().settings;
  const SlotSizes& slots = settings.slots;
  const uint64_t page_count = Reader::LayoutOf(*endpoint.readers()).page_count;
  uint64_t slack = settings.image ? (slots.count - settings.image->window) / 2
                                  : slots.count - slots.receive_depth;
  if (page_count > 0) slack = std::min(slack, page_count);
  return std::clamp<uint64_t>(slack / (is_waited_for && page_count == 0 ? 2 : 4), 1,
                              kMostFramesToGather);
}

absl::Status EndOfStream(const std::string& endpoint_name, const absl::Status& why) {
  return {why.code(), Quote(endpoint_name) + ": " + std::string(why.message()) +
                          "; this stream has told of all its frames"};
}

absl::StatusOr<StreamStep> EndOfLeaving(const std::string& endpoint_name,
                                        const absl::Status& of_reader) {
  if (absl::IsAborted(of_reader)) return WithContext(Quote(endpoint_name), of_reader);
  return StreamStep::kFinish;
}

}  // namespace rdmad
