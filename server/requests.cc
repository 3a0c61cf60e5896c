#include "server/requests.h"

#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "dataplane/base/status.h"
#include "dataplane/base/text.h"
#include "proto/conversions.h"

namespace rdmad {
namespace {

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

template <typename Request>
absl::StatusOr<Transfer> ParseOutgoing(const Request& request, Operation operation) {
  Transfer transfer{.operation = operation,
                    .payload = request.payload(),
                    .length = request.payload().size(),
                    .generation = GenerationOf(request)};
  if (request.has_immediate()) transfer.immediate = request.immediate();
  const bool other_length =
      request.length_bytes() != 0 && request.length_bytes() != transfer.length;
  if (!request.has_local_offset_bytes() && !other_length) return transfer;
  if (!request.payload().empty()) {
    return absl::InvalidArgumentError(
        "there is a payload, and a range of the region too; give payload, or local_offset_bytes "
        "and "
        "length_bytes");
  }
  if (request.length_bytes() == 0) {
    return absl::InvalidArgumentError("local_offset_bytes needs length_bytes; give that too");
  }
  transfer.local_offset = request.local_offset_bytes();
  transfer.length = request.length_bytes();
  return transfer;
}

}  // namespace

std::chrono::nanoseconds DurationOf(const google::protobuf::Duration& duration) {
  return absl::ToChronoNanoseconds(absl::Seconds(duration.seconds()) +
                                   absl::Nanoseconds(duration.nanos()));
}

absl::StatusOr<Transfer> ParseTransfer(const v1::SendRequest& request) {
  return ParseOutgoing(request, Operation::kSend);
}

absl::StatusOr<Transfer> ParseTransfer(const v1::WriteRequest& request) {
  RDMAD_ASSIGN_OR_RETURN(Transfer transfer, ParseOutgoing(request, Operation::kWrite));
  transfer.remote_offset = request.remote_offset_bytes();
  return transfer;
}

absl::StatusOr<Transfer> ParseTransfer(const v1::ReadRequest& request) {
  Transfer transfer{.operation = Operation::kRead,
                    .length = request.length_bytes(),
                    .remote_offset = request.remote_offset_bytes(),
                    .generation = GenerationOf(request)};
  if (request.has_local_offset_bytes()) {
    transfer.local_offset = request.local_offset_bytes();
  } else if (transfer.length > kLargestPayloadBytes) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "length_bytes is %d, but a response holds at most %d; read less at a time, or into this "
        "endpoint's region with local_offset_bytes",
        transfer.length, kLargestPayloadBytes));
  }
  return transfer;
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
