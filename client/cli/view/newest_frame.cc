#include "client/cli/view/newest_frame.h"

#include <cstring>

#include "absl/strings/str_format.h"
#include "base/clock.h"
#include "base/status.h"
#include "client/cli/emulators/image_plan.h"
#include "client/cli/output/json.h"

namespace rdmad::cli {
namespace {

constexpr std::chrono::seconds kPatienceForFrame{5};
constexpr size_t kLongestShownBytes = 256 << 20;

std::string KeyOf(uint64_t endpoint_id, uint64_t sequence) {
  return absl::StrFormat("%d-%d", endpoint_id, sequence);
}

// Pairs of an offset and a length, in bytes.
absl::Status AddHoles(const v1::Endpoint& endpoint, const FrameImage& image, Json& json) {
  RDMAD_ASSIGN_OR_RETURN(const images::Plan plan, ImagePlanOf(endpoint));
  uint64_t missing = 0;
  for (uint32_t index = 0; index < plan.packet_count(); ++index) {
    if (image.has_packet(index)) continue;
    json["holes"].push_back({plan.places[index].offset, plan.places[index].bytes});
    missing += plan.IsExpected(index);
  }
  json["missingCount"] = missing;
  json["packetCount"] = plan.expected_count;
  return absl::OkStatus();
}

absl::StatusOr<std::string> Pack(const v1::Endpoint& endpoint, const FrameHandle& frame) {
  const v1::Layout& layout = endpoint.layout();
  Json json = {{"key", KeyOf(endpoint.id(), frame->sequence)},
               {"sequence", std::to_string(frame->sequence)},
               {"timeMs", frame->receive_time_ns / 1'000'000},
               {"integrity", v1::Frame::Integrity_Name(frame->integrity)},
               {"length", frame->length},
               {"dtype", layout.dtype()},
               {"shape", std::vector(layout.shape().begin(), layout.shape().end())},
               {"holes", Json::array()}};
  if (frame->metadata != nullptr)
    json["frameNumber"] = std::to_string(frame->metadata->frame_number());
  if (frame->image != nullptr) {
    json["frameNumber"] = std::to_string(frame->image->frame_number());
    RDMAD_RETURN_IF_ERROR(AddHoles(endpoint, *frame->image, json));
  }
  const std::string text = json.dump(-1, ' ', false, Json::error_handler_t::replace);
  const uint32_t text_bytes = text.size();
  std::string packed(sizeof(text_bytes), '\0');
  std::memcpy(packed.data(), &text_bytes, sizeof(text_bytes));
  packed += text;
  packed.resize((packed.size() + 15) / 16 * 16);
  return packed.append(reinterpret_cast<const char*>(frame.payload().data()),
                       std::min(frame.payload().size(), kLongestShownBytes));
}

}  // namespace

// A reader that stayed attached would copy every frame, and this one copies a batch.
absl::StatusOr<std::string> FetchNewestFrame(const Client& client, const std::string& name,
                                             const std::string& known) {
  RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint endpoint, client.GetEndpoint(name));
  const uint64_t count = endpoint.stats().frame_count();
  if (count == 0 || known == KeyOf(endpoint.id(), count - 1)) return "";
  SubscribeOptions options{.lossy = true};
  options.start.emplace().set_last_count(1);
  RDMAD_ASSIGN_OR_RETURN(const auto subscription, client.Subscribe(name, options));
  const v1::Attachment& attachment = subscription->attachment();
  if (attachment.endpoint_id() != endpoint.id() ||
      attachment.first_sequence() == attachment.end_sequence()) {
    return "";
  }
  for (const Clock::time_point until = Clock::now() + kPatienceForFrame; Clock::now() < until;) {
    RDMAD_ASSIGN_OR_RETURN(const Subscription::Batch batch,
                           subscription->NextBatch(SIZE_MAX, until - Clock::now()));
    if (!batch.frames.empty()) return Pack(endpoint, batch.frames.back());
  }
  return "";
}

}  // namespace rdmad::cli
