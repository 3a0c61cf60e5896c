#include "server/endpoints/send_staging.h"

#include "dataplane/dataplane.h"
#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

class SendStagingTest : public ::testing::Test {
 protected:
  auto Stage(size_t bytes) { return staging_.Stage(*endpoint_, bytes); }

  const std::unique_ptr<Dataplane> dataplane_ = Need(Dataplane::Start({}));
  const std::unique_ptr<Endpoint> endpoint_ =
      Need(dataplane_->CreateEndpoint({.engine = Engine::kSoft, .udp_port = 0, .slot_count = 2}));
  SendStaging staging_;
};

TEST_F(SendStagingTest, UsesABufferAgainOnlyAfterItsRelease) {
  const SendStaging::Ticket first = Need(Stage(100));
  const std::byte* memory = first->buffer->bytes().data();
  EXPECT_GE(first->buffer->bytes().size(), 100);
  EXPECT_NE(Need(Stage(100))->buffer->bytes().data(), memory);
  staging_.Release(first);
  EXPECT_EQ(Need(Stage(200))->buffer->bytes().data(), memory);
}

TEST_F(SendStagingTest, BoundsTheSendsThatWait) {
  for (size_t i = 1; i < SendStaging::kMostSends; ++i) ASSERT_OK(Stage(0));
  const SendStaging::Ticket last = Need(Stage(0));
  EXPECT_THAT(Stage(0), Fails(absl::StatusCode::kResourceExhausted, "1024 sends"));
  staging_.Release(last);
  EXPECT_OK(Stage(0));
}

TEST_F(SendStagingTest, BoundsTheBytesThatWait) {
  ASSERT_OK(Stage(SendStaging::kMostBytes));
  EXPECT_THAT(Stage(1), Fails(absl::StatusCode::kResourceExhausted, "64 MiB"));
}

}  // namespace
}  // namespace rdmad
