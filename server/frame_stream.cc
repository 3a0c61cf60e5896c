#include "server/frame_stream.h"

#include "absl/strings/str_format.h"
#include "dataplane/base/status.h"
#include "dataplane/base/text.h"
#include "server/requests.h"
#include "server/responses.h"

namespace rdmad {
namespace {

class FrameStream final : public StreamSource<v1::FrameBatch> {
 public:
  FrameStream(std::string name, const Endpoint& endpoint, const LossyReader::Options& options,
              StreamPump& pump)
      : name_(std::move(name)), reader_(endpoint.log(), options), pump_(pump) {}

  absl::StatusOr<bool> Next(v1::FrameBatch& response) override {
    // The empty first batch says that the reader is attached.
    if (!std::exchange(attached_, true)) return true;
    if (LossyReader::Batch batch = reader_.Read(); !batch.empty()) {
      response = ToProto(std::move(batch));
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
  StreamPump& pump_;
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
