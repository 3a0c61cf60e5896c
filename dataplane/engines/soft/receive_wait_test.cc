#include "dataplane/engines/soft/receive_wait.h"

#include <gtest/gtest.h>

namespace rdmad::soft {
namespace {

TEST(ReceiveWait, AskingAgainDoesNotLengthenIt) {
  ReceiveWait wait;
  const Clock::time_point now = Clock::now();
  for (int i = 0; i < 10 * ReceiveWait::kPacketsToEarn; ++i) wait.NoteTaken();
  const Clock::time_point until = wait.NoteLack(now, /*socket_is_shared=*/false);
  EXPECT_EQ(until, now + ReceiveWait::kLongestAlone);
  EXPECT_EQ(wait.NoteLack(until, /*socket_is_shared=*/false), until);
}

TEST(ReceiveWait, AReaderThatFreesOneSlotAtATimeIsSeldomWaitedFor) {
  ReceiveWait wait;
  const Clock::time_point now = Clock::now();
  Clock::duration waited{};
  for (int i = 0; i < 10 * ReceiveWait::kPacketsToEarn; ++i) {
    wait.NoteTaken();
    waited += std::max(now, wait.NoteLack(now, /*socket_is_shared=*/true)) - now;
  }
  EXPECT_EQ(waited, 10 * ReceiveWait::kLongestShared);
}

}  // namespace
}  // namespace rdmad::soft
