#include "server/messages/requests.h"

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/text.h"
#include "dataplane/transport.h"
#include "rpc/conversions.h"
#include "server/messages/request_sizes.h"

namespace rdmad {
namespace {

constexpr size_t kMostMessagesPerRequest = 4096;

template <typename Request>
absl::StatusOr<Reader::Options> ParseLossyOptions(const Request& request) {
  RDMAD_RETURN_IF_ERROR(CheckSizes(request));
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
  Transfer transfer{
      .operation = operation, .payload = request.payload(), .length = request.payload().size()};
  if (request.has_immediate()) transfer.immediate = request.immediate();
  const bool other_length =
      request.length_bytes() != 0 && request.length_bytes() != transfer.length;
  if (!request.has_local_offset_bytes() && !other_length) return transfer;
  if (!request.payload().empty()) {
    return absl::InvalidArgumentError(
        "there is a payload, and a range of the region too; give payload, or local_offset_bytes "
        "and length_bytes");
  }
  if (!request.has_local_offset_bytes()) {
    return absl::InvalidArgumentError(
        "length_bytes needs local_offset_bytes; give that too, or a payload");
  }
  if (request.length_bytes() == 0) {
    return absl::InvalidArgumentError("local_offset_bytes needs length_bytes; give that too");
  }
  transfer.ranges = {{request.local_offset_bytes(), request.length_bytes()}};
  transfer.length = request.length_bytes();
  return transfer;
}

template <typename Request>
absl::StatusOr<Transfer> WithRanges(Transfer transfer, const Request& request) {
  if (request.ranges().empty()) return transfer;
  if (transfer.length > 0) {
    return absl::InvalidArgumentError(
        "there are ranges, and other bytes too; give a message only one kind");
  }
  RDMAD_RETURN_IF_ERROR(
      CheckRange("the number of ranges", request.ranges_size(), 0, kMaxGatherRanges));
  for (const v1::Range& range : request.ranges()) {
    // So that their sum cannot wrap.
    RDMAD_RETURN_IF_ERROR(
        CheckRange("a range's length_bytes", range.length_bytes(), 0, UINT32_MAX));
    transfer.ranges.push_back({range.offset_bytes(), range.length_bytes()});
    transfer.length += range.length_bytes();
  }
  return transfer;
}

absl::StatusOr<Reader::Start> ParseStart(const v1::SubscribeRequest::Start& start) {
  using By = Reader::Start::By;
  // The client's clock may be a little ahead.
  constexpr absl::Duration kSkew = absl::Seconds(1);
  if (start.oldest()) return Reader::Start{By::kOldest};
  if (start.has_sequence()) return Reader::Start{By::kSequence, start.sequence()};
  if (start.has_last_bytes()) return Reader::Start{By::kLastBytes, start.last_bytes()};
  if (start.has_last_count()) return Reader::Start{By::kLastCount, start.last_count()};
  if (!start.has_time() && !start.has_last_time()) {
    return absl::InvalidArgumentError("start is empty; give one of its fields, or leave it out");
  }
  const absl::Time now = absl::Now();
  const absl::Time time = start.has_time() ? absl::FromUnixSeconds(start.time().seconds()) +
                                                 absl::Nanoseconds(start.time().nanos())
                                           : now - absl::FromChrono(DurationOf(start.last_time()));
  if (time > now + (start.has_time() ? kSkew : absl::ZeroDuration())) {
    return absl::InvalidArgumentError(
        "start is " + absl::FormatDuration(time - now) +
        " in the future by the daemon's clock; give a time that has passed, and check its zone");
  }
  return Reader::Start{By::kTimeNs,
                       static_cast<uint64_t>(absl::ToUnixNanos(std::max(time, absl::UnixEpoch())))};
}

absl::StatusOr<Reader::Membership> ParseMembership(const v1::SubscribeRequest& request) {
  RDMAD_RETURN_IF_ERROR(CheckEndpointName("group", request.group()));
  if (!request.reader().empty()) {
    return absl::InvalidArgumentError(
        "a group is a named reader itself; leave out reader, or group");
  }
  if (!request.channels().empty() || request.has_start()) {
    return absl::InvalidArgumentError(
        "a member takes whatever frames its group has left; leave out channels and start");
  }
  Reader::Membership membership;
  if (request.most_held_count() > ring::Seat::kMostHeld) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "most_held is %d; give 1 to %d", request.most_held_count(), ring::Seat::kMostHeld));
  }
  if (request.most_held_count() != 0) membership.most_held = request.most_held_count();
  if (request.has_hold_timeout()) membership.hold_timeout = DurationOf(request.hold_timeout());
  if (membership.hold_timeout.count() > 0) return membership;
  return absl::InvalidArgumentError(absl::StrFormat("hold_timeout is %s; give a duration above 0",
                                                    FormatDuration(membership.hold_timeout)));
}

}  // namespace

std::chrono::nanoseconds DurationOf(const google::protobuf::Duration& duration) {
  return absl::ToChronoNanoseconds(absl::Seconds(duration.seconds()) +
                                   absl::Nanoseconds(duration.nanos()));
}

absl::StatusOr<Transfer> ParseTransfer(const v1::SendRequest& request) {
  RDMAD_ASSIGN_OR_RETURN(Transfer transfer, ParseOutgoing(request, Operation::kSend));
  return WithRanges(std::move(transfer), request);
}

absl::StatusOr<std::vector<Transfer>> ParseTransfers(const v1::SendStreamRequest& request) {
  RDMAD_RETURN_IF_ERROR(CheckRange("the number of messages in a request", request.messages_size(),
                                   0, kMostMessagesPerRequest));
  std::vector<Transfer> transfers;
  for (const v1::SendStreamRequest::Message& message : request.messages()) {
    Transfer transfer{.payload = message.payload(), .length = message.payload().size()};
    if (message.has_immediate()) transfer.immediate = message.immediate();
    RDMAD_ASSIGN_OR_RETURN(transfers.emplace_back(), WithRanges(std::move(transfer), message));
  }
  return transfers;
}

size_t StagedBytes(std::span<const Transfer> transfers) {
  size_t bytes = 0;
  for (const Transfer& transfer : transfers) bytes += transfer.ranges.empty() ? transfer.length : 0;
  return bytes;
}

absl::StatusOr<Transfer> ParseTransfer(const v1::WriteRequest& request) {
  RDMAD_ASSIGN_OR_RETURN(Transfer transfer, ParseOutgoing(request, Operation::kWrite));
  transfer.remote_offset = request.remote_offset_bytes();
  return transfer;
}

absl::StatusOr<Transfer> ParseTransfer(const v1::ReadRequest& request) {
  Transfer transfer{.operation = Operation::kRead,
                    .length = request.length_bytes(),
                    .remote_offset = request.remote_offset_bytes()};
  if (request.has_local_offset_bytes()) {
    transfer.ranges = {{request.local_offset_bytes(), transfer.length}};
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
  if (!request.group().empty()) {
    RDMAD_ASSIGN_OR_RETURN(options.membership, ParseMembership(request));
    options.name = request.group();
  }
  options.lossless = request.lossless();
  options.gives_way = request.gives_way();
  const v1::SubscribeRequest::Resume& resume = request.resume();
  options.released_before = resume.release_before();
  options.progress = {resume.next_sequence(), resume.told_time_ns(), resume.told_lost_count()};
  if (request.has_start() && !request.has_resume()) {
    RDMAD_ASSIGN_OR_RETURN(options.start, ParseStart(request.start()));
  }
  if (request.ring() && request.include_payload()) {
    return absl::InvalidArgumentError(
        "a ring has its payloads beside it; leave out include_payload");
  }
  return options;
}

absl::StatusOr<std::chrono::nanoseconds> ParseGatherTime(const v1::SubscribeRequest& request) {
  // A member that waited would leave its frames to the others.
  if (!request.group().empty()) return std::chrono::milliseconds(0);
  if (!request.has_gather_time())
    return request.ring() ? std::chrono::milliseconds(0) : kDefaultGatherTime;
  const std::chrono::nanoseconds time = DurationOf(request.gather_time());
  if (time.count() >= 0 && time <= std::chrono::seconds(1)) return time;
  return absl::InvalidArgumentError(
      absl::StrFormat("gather_time is %s; give a duration from 0 to 1s", FormatDuration(time)));
}

}  // namespace rdmad
