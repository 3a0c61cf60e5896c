#include "dataplane/worker/completion_errors.h"

#include "dataplane/testing/matchers.h"

namespace rdmad {
namespace {

TEST(CompletionErrors, AnOversizedMessageIsKnownAsOneOnEveryTransport) {
  for (const TransportType transport : {TransportType::kReliable, TransportType::kUdp}) {
    const absl::Status error =
        ExplainCompletion({.status = CompletionStatus::kMessageTooLarge}, {.transport = transport});
    EXPECT_TRUE(IsOversizedError(error)) << error;
    EXPECT_FALSE(IsSilentPeerError(error));
  }
}

}  // namespace
}  // namespace rdmad
