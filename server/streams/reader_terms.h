// What a reader is granted and told, whether its frames come by a stream or by the ring.
#pragma once

#include <chrono>
#include <functional>

#include "dataplane/reader.h"
#include "rdmad/v1/data.pb.h"
#include "server/endpoints/named_endpoint.h"
#include "server/runtime/stream_pump.h"

namespace rdmad {

// When a stream wakes without news: a member's has its group look for members that hang.
inline Clock::time_point NextLook(const ring::Terms& terms) {
  return terms.place ? Clock::now() + std::chrono::milliseconds(250) : Clock::time_point::max();
}

struct ReaderRequest {
  Reader::Options options;
  std::optional<Generation> generation;
  bool creates_reader = false;
  // Set if the reader must exist, on the endpoint with this id.
  std::optional<uint64_t> resumes_id;
};

// Calls `attach` with the options in force, unless the endpoint refuses the reader.
absl::Status AdmitReader(
    NamedEndpoint& endpoint, ReaderRequest request,
    const std::function<absl::Status(Endpoint&, const Reader::Options&)>& attach);

v1::Attachment DescribeAttachment(const Endpoint& endpoint, const std::string& reader,
                                  const ring::Terms& terms);

// How many frames are worth waiting for while they flow.
uint64_t FramesToGather(const Endpoint& endpoint, bool is_waited_for);

// The status of a stream that has come to the end of a log that ended for the reason `why`.
absl::Status EndOfStream(const std::string& endpoint_name, const absl::Status& why);
// How a stream ends whose client leaves. One whose reader was taken from it learns of that.
absl::StatusOr<StreamStep> EndOfLeaving(const std::string& endpoint_name,
                                        const absl::Status& of_reader);

}  // namespace rdmad
