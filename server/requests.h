// From the API's requests to the data plane's terms.
#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "dataplane/endpoint_status.h"
#include "dataplane/reader.h"
#include "rdmad/v1/control.pb.h"
#include "rdmad/v1/data.pb.h"

namespace rdmad {

inline constexpr std::chrono::milliseconds kDefaultGatherTime{1};
// Of one response: with its descriptors, below gRPC's default limit of 4 MiB.
inline constexpr size_t kLargestPayloadBytes = 3 << 20;

// What a Send, Write or Read asks for. It points into the request.
struct Transfer {
  Operation operation = Operation::kSend;
  // Without an offset into the region, the bytes go through gRPC.
  std::optional<uint64_t> local_offset;
  std::string_view payload;
  uint64_t length = 0;
  uint64_t remote_offset = 0;
  std::optional<uint32_t> immediate;
  std::optional<Generation> generation;
};

absl::StatusOr<Transfer> ParseTransfer(const v1::SendRequest& request);
absl::StatusOr<Transfer> ParseTransfer(const v1::WriteRequest& request);
absl::StatusOr<Transfer> ParseTransfer(const v1::ReadRequest& request);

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
