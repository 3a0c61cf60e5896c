#include "dataplane/worker/completion_errors.h"

#include "dataplane/endpoint_status.h"
#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

TEST(CompletionErrors, AnOversizedMessageIsKnownAsOneOnEveryTransport) {
  for (const TransportType transport : {TransportType::kReliable, TransportType::kUdp}) {
    const absl::Status error = ExplainCompletion({.status = CompletionStatus::kMessageTooLarge},
                                                 {.transport = transport}, 4096);
    EXPECT_TRUE(IsOversizedError(error)) << error;
    EXPECT_FALSE(IsSilentPeerError(error));
  }
}

}  // namespace
}  // namespace rdmad
