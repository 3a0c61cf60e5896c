// From the API's requests to the data plane's terms.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "dataplane/endpoint_status.h"
#include "dataplane/message.h"
#include "dataplane/reader.h"
#include "rdmad/v1/control.pb.h"
#include "rdmad/v1/data.pb.h"

namespace rdmad {

inline constexpr std::chrono::milliseconds kDefaultGatherTime{1};
// Of one response: with its descriptors, below gRPC's default limit of 4 MiB.
inline constexpr size_t kLargestPayloadBytes = 3 << 20;

// What a Send, Write or Read asks for. It points into the request.
struct Transfer {
  struct Range {
    uint64_t offset = 0;
    uint64_t length = 0;
  };

  Operation operation = Operation::kSend;
  // Of the region. Without any, the bytes go through gRPC.
  std::vector<Range> ranges;
  std::string_view payload;
  uint64_t length = 0;
  uint64_t remote_offset = 0;
  std::optional<uint32_t> immediate;
};

// Those that go through gRPC.
size_t StagedBytes(std::span<const Transfer> transfers);

absl::StatusOr<Transfer> ParseTransfer(const v1::SendRequest& request);
absl::StatusOr<Transfer> ParseTransfer(const v1::WriteRequest& request);
absl::StatusOr<Transfer> ParseTransfer(const v1::ReadRequest& request);
absl::StatusOr<std::vector<Transfer>> ParseTransfers(const v1::SendStreamRequest& request);

// Saturates, so that an absurd value is refused rather than wrapped into a valid one.
std::chrono::nanoseconds DurationOf(const google::protobuf::Duration& duration);

absl::StatusOr<Reader::Options> ParseReaderOptions(const v1::WatchFramesRequest& request);
absl::StatusOr<Reader::Options> ParseReaderOptions(const v1::SubscribeRequest& request);

absl::StatusOr<std::chrono::nanoseconds> ParseGatherTime(const v1::SubscribeRequest& request);

template <typename Request>
std::optional<Generation> GenerationOf(const Request& request) {
  if (request.generation() == 0) return std::nullopt;
  return request.generation();
}

}  // namespace rdmad
