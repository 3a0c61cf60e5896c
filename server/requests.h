// From the API's requests to the data plane's terms.
#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "dataplane/endpoint_config.h"
#include "dataplane/endpoint_status.h"
#include "dataplane/reader.h"
#include "rdmad/v1/control.pb.h"
#include "rdmad/v1/data.pb.h"

namespace rdmad {

inline constexpr std::chrono::milliseconds kDefaultGatherTime{1};

// The result is normalized, so two requests that mean the same compare equal.
absl::StatusOr<EndpointConfig> ParseConfig(const v1::CreateEndpointRequest& request);

absl::StatusOr<Reader::Options> ParseReaderOptions(const v1::WatchFramesRequest& request);
absl::StatusOr<Reader::Options> ParseReaderOptions(const v1::SubscribeRequest& request);

absl::StatusOr<std::chrono::nanoseconds> ParseGatherTime(const v1::SubscribeRequest& request);

template <typename Request>
std::optional<Generation> GenerationOf(const Request& request) {
  if (request.generation() == 0) return std::nullopt;
  return request.generation();
}

}  // namespace rdmad
