#include "server/frame_stream.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "dataplane/base/status.h"
#include "dataplane/base/text.h"
#include "server/requests.h"
#include "server/responses.h"

namespace rdmad {
namespace {

// A message costs as much as a hundred descriptors. So once frames flow, one batch follows another
// only after this long, or when enough have gathered. A frame after a pause goes out at once.
constexpr std::chrono::microseconds kGatherTime{1000};
constexpr uint64_t kMostFramesToGather = 256;

// Waiting uses up little of the slack that keeps a reader from missing frames.
uint64_t FramesToGather(const EndpointConfig& config) {
  return std::clamp<uint64_t>((*config.slot_count - *config.receive_depth) / 4, 1,
                              kMostFramesToGather);
}

class FrameStream final : public StreamSource<v1::FrameBatch> {
 public:
  FrameStream(std::string name, const Endpoint& endpoint, const LossyReader::Options& options,
              StreamPump& pump)
      : name_(std::move(name)),
        reader_(endpoint.log(), options),
        frames_to_gather_(options.copy_payloads ? 1 : FramesToGather(endpoint.status().config)),
        pump_(pump) {}

  absl::StatusOr<bool> Next(v1::FrameBatch& response) override {
    // The empty first batch says that the reader is attached.
    if (!std::exchange(attached_, true)) return true;
    const Clock::time_point now = Clock::now();
    if (now < gather_until_ && reader_.PrepareToWait(frames_to_gather_)) {
      pump_.WakeBy(gather_until_);
      return false;
    }
    if (LossyReader::Batch batch = reader_.Read(); !batch.empty()) {
      response = ToProto(std::move(batch));
      gather_until_ = now + kGatherTime;
      return true;
    }
    if (reader_.finished()) {
      return absl::NotFoundError(absl::StrFormat(
          "endpoint %s was deleted; this stream has told of all its frames", Quote(name_)));
    }
    // With more to read, this stream still goes to the back, so that others get their turn.
    if (!reader_.PrepareToWait()) pump_.Wake();
    return false;
  }

 private:
  const std::string name_;
  LossyReader reader_;
  const uint64_t frames_to_gather_;
  StreamPump& pump_;
  Clock::time_point gather_until_;
  bool attached_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<StreamSource<v1::FrameBatch>>> OpenFrameStream(
    NamedEndpoint& endpoint, const v1::WatchFramesRequest& request, StreamPump& pump) {
  RDMAD_ASSIGN_OR_RETURN(const LossyReader::Options options, ParseReaderOptions(request));
  std::unique_ptr<StreamSource<v1::FrameBatch>> stream;
  RDMAD_RETURN_IF_ERROR(endpoint.With(GenerationOf(request), [&](Endpoint& self) {
    stream = std::make_unique<FrameStream>(endpoint.name(), self, options, pump);
    return absl::OkStatus();
  }));
  return stream;
}

}  // namespace rdmad
