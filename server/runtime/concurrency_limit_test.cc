#include "server/runtime/concurrency_limit.h"

#include <atomic>
#include <future>

#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

TEST(ConcurrencyLimit, TasksThatBlockLeaveThePoolItsOtherThreads) {
  std::promise<void> release;
  std::promise<int> started_when_passed;
  std::atomic<int> started = 0;
  {
    TaskPool pool("test", 3);
    ConcurrencyLimit limit(2);
    const std::shared_future<void> released = release.get_future();
    for (int i = 0; i < 10; ++i) {
      limit.Post(pool, [&started, released] {
        ++started;
        released.wait();
      });
    }
    pool.Post([&] { started_when_passed.set_value(started); });
    EXPECT_LE(started_when_passed.get_future().get(), 2);
    release.set_value();
  }
  EXPECT_EQ(started, 10);
}

}  // namespace
}  // namespace rdmad
