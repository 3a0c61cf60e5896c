#include "server/requests.h"

#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "dataplane/base/status.h"
#include "dataplane/base/text.h"
#include "proto/conversions.h"

namespace rdmad {
namespace {

// Saturates, so that an absurd value is refused rather than wrapped into a valid one.
std::chrono::nanoseconds DurationOf(const google::protobuf::Duration& duration) {
  return absl::ToChronoNanoseconds(absl::Seconds(duration.seconds()) +
                                   absl::Nanoseconds(duration.nanos()));
}

absl::StatusOr<std::optional<Engine>> ParseEngine(v1::Endpoint::Engine engine) {
  switch (engine) {
    case v1::Endpoint::ENGINE_UNSPECIFIED:
      return std::nullopt;
    case v1::Endpoint::VERBS:
      return Engine::kVerbs;
    case v1::Endpoint::SOFT:
      return Engine::kSoft;
    default:
      return absl::InvalidArgumentError(absl::StrFormat(
          "engine is %d; give VERBS or SOFT, or leave it out", static_cast<int>(engine)));
  }
}

void ApplyOptions(const v1::Options& options, EndpointConfig& config) {
  config.place.device = options.device();
  if (options.port() != 0) config.place.port_number = options.port();
  if (options.has_gid_index()) config.place.gid_index = options.gid_index();
  if (options.has_udp_port()) config.udp_port = options.udp_port();
  if (options.mtu_bytes() != 0) config.mtu_bytes = options.mtu_bytes();
  if (options.receive_depth() != 0) config.receive_depth = options.receive_depth();
  if (options.send_depth() != 0) config.send_depth = options.send_depth();
  if (options.has_worker()) config.worker = options.worker();
  if (options.has_rnr_timer()) config.rnr_timer = DurationOf(options.rnr_timer());
  if (options.has_ack_timeout()) config.ack_timeout = DurationOf(options.ack_timeout());
  if (options.has_retry_count()) config.retry_count = options.retry_count();
  if (options.has_rnr_retry_count()) config.rnr_retry_count = options.rnr_retry_count();
}

template <typename Request>
absl::StatusOr<Reader::Options> ParseLossyOptions(const Request& request) {
  Reader::Options options{.copy_payloads = request.include_payload()};
  if (!request.channels().empty()) options.channels.reset();
  for (const uint32_t channel : request.channels()) {
    RDMAD_RETURN_IF_ERROR(CheckRange("a channel", channel, 0, Frame::kChannelCount - 1));
    options.channels.set(channel);
  }
  return options;
}

}  // namespace

absl::StatusOr<EndpointConfig> ParseConfig(const v1::CreateEndpointRequest& request) {
  EndpointConfig config;
  RDMAD_ASSIGN_OR_RETURN(config.engine, ParseEngine(request.engine()));
  if (request.transport() != v1::Endpoint::TRANSPORT_UNSPECIFIED &&
      request.transport() != v1::Endpoint::RC) {
    return absl::InvalidArgumentError(absl::StrFormat("transport is %d; give RC, or leave it out",
                                                      static_cast<int>(request.transport())));
  }
  if (!request.address().empty()) {
    const absl::StatusOr<Gid> address = Gid::Parse(request.address());
    if (!address.ok()) return WithContext("address", address.status());
    config.place.address = *address;
  }
  if (request.slot_bytes() != 0) config.slot_bytes = request.slot_bytes();
  if (request.slot_count() != 0) config.slot_count = request.slot_count();
  for (const std::string& reader : request.readers()) {
    RDMAD_RETURN_IF_ERROR(CheckEndpointName("a reader", reader));
    config.readers.insert(reader);
  }
  ApplyOptions(request.options(), config);
  return Normalize(std::move(config));
}

absl::StatusOr<Reader::Options> ParseReaderOptions(const v1::WatchFramesRequest& request) {
  return ParseLossyOptions(request);
}

absl::StatusOr<Reader::Options> ParseReaderOptions(const v1::SubscribeRequest& request) {
  RDMAD_ASSIGN_OR_RETURN(Reader::Options options, ParseLossyOptions(request));
  if (!request.reader().empty())
    RDMAD_RETURN_IF_ERROR(CheckEndpointName("reader", request.reader()));
  options.name = request.reader();
  options.lossless = request.lossless();
  return options;
}

absl::StatusOr<std::chrono::nanoseconds> ParseGatherTime(const v1::SubscribeRequest& request) {
  if (!request.has_gather_time()) return kDefaultGatherTime;
  const std::chrono::nanoseconds time = DurationOf(request.gather_time());
  if (time.count() >= 0 && time <= std::chrono::seconds(1)) return time;
  return absl::InvalidArgumentError(
      absl::StrFormat("gather_time is %s; give a duration from 0 to 1s", FormatDuration(time)));
}

}  // namespace rdmad
