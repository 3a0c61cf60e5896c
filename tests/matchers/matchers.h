// What every C++ test uses.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <cstdlib>
#include <thread>

#include "base/status.h"

namespace rdmad {

inline const absl::Status& StatusOf(const absl::Status& status) { return status; }
template <typename T>
const absl::Status& StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

MATCHER(IsOk, "is OK") {
  *result_listener << StatusOf(arg).ToString();
  return StatusOf(arg).ok();
}

MATCHER_P2(Fails, code, words,
           "fails with " + absl::StatusCodeToString(code) + " and says '" + words + "'") {
  const absl::Status& status = StatusOf(arg);
  *result_listener << status.ToString();
  return status.code() == code && std::string(status.message()).find(words) != std::string::npos;
}

inline auto IsInvalid(const std::string& words) {
  return Fails(absl::StatusCode::kInvalidArgument, words);
}

#define ASSERT_OK(result) ASSERT_THAT(result, ::rdmad::IsOk())
#define EXPECT_OK(result) EXPECT_THAT(result, ::rdmad::IsOk())

// For set-up that a test cannot go on without, in functions that cannot use ASSERT.
template <typename T>
T Need(absl::StatusOr<T> result) {
  if (!result.ok()) {
    ADD_FAILURE() << result.status();
    std::abort();
  }
  return *std::move(result);
}

// Waits for `condition`. The limit only turns a hang into a failure: it is far beyond what an
// emulated, instrumented machine needs.
template <typename Condition>
bool Eventually(Condition condition) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(120);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > limit) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

// `full` under `tools/test --long`.
inline size_t Count(size_t small, size_t full) {
  return std::getenv("RDMAD_TEST_LONG") != nullptr ? full : small;
}

}  // namespace rdmad
