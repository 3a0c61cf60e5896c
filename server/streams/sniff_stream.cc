#include "server/streams/sniff_stream.h"

#include <google/protobuf/util/time_util.h>

#include "base/status.h"
#include "base/text.h"

namespace rdmad {
namespace {

// The tap is looked at in turns, so that the worker has nobody to wake.
constexpr std::chrono::milliseconds kTapInterval{5};
// About 2 MiB.
constexpr int kMostPacketsPerResponse = 512;

class SniffStream final : public StreamSource<v1::SniffResponse> {
 public:
  SniffStream(std::shared_ptr<NamedEndpoint> endpoint, std::shared_ptr<PacketTap> tap,
              StreamPump& pump)
      : endpoint_(std::move(endpoint)), tap_(std::move(tap)), pump_(pump) {}

  ~SniffStream() override {
    const auto remove = [&](Endpoint& endpoint) {
      endpoint.RemoveTap(*tap_);
      return absl::OkStatus();
    };
    endpoint_->With({}, remove).IgnoreError();
  }

  absl::StatusOr<StreamStep> Next(v1::SniffResponse& response) override {
    if (!std::exchange(attached_, true)) return StreamStep::kWrite;
    const bool closed = tap_->closed();
    for (const PacketTap::Record* record = nullptr;
         response.packets_size() < kMostPacketsPerResponse && (record = tap_->Peek()) != nullptr;
         tap_->Pop()) {
      v1::SniffResponse::Packet& packet = *response.add_packets();
      *packet.mutable_time() =
          google::protobuf::util::TimeUtil::NanosecondsToTimestamp(record->time_ns);
      packet.set_source(record->from.ToString());
      packet.set_destination(record->to.ToString());
      packet.set_outgoing(record->outgoing);
      packet.set_payload(record->bytes().data(), record->bytes().size());
    }
    response.set_missed_count(tap_->missed() - told_missed_);
    told_missed_ += response.missed_count();
    if (response.packets_size() > 0 || response.missed_count() > 0) return StreamStep::kWrite;
    if (closed) {
      return absl::AbortedError(Quote(endpoint_->name()) +
                                " has moved or is deleted, or another client sniffs it now");
    }
    pump_.WakeOn(endpoint_->reader_news(), Clock::now() + kTapInterval);
    return StreamStep::kWait;
  }

 private:
  const std::shared_ptr<NamedEndpoint> endpoint_;
  const std::shared_ptr<PacketTap> tap_;
  StreamPump& pump_;
  bool attached_ = false;
  uint64_t told_missed_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<StreamSource<v1::SniffResponse>>> OpenSniffStream(
    std::shared_ptr<NamedEndpoint> endpoint, StreamPump& pump) {
  std::shared_ptr<PacketTap> tap;
  RDMAD_RETURN_IF_ERROR(endpoint->With({}, [&](Endpoint& self) -> absl::Status {
    RDMAD_ASSIGN_OR_RETURN(tap, self.AddTap());
    return absl::OkStatus();
  }));
  return std::make_unique<SniffStream>(std::move(endpoint), std::move(tap), pump);
}

}  // namespace rdmad
