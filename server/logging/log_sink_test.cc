#include "server/logging/log_sink.h"

#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

class Logging : public ::testing::Test {
 protected:
  LogSink MakeSink(bool as_json) {
    return {as_json, [this](const std::string& line) { lines_.push_back(line); }};
  }

  static void Say(LogSink& sink, int second, spdlog::level::level_enum level, const char* text) {
    sink.log({spdlog::log_clock::time_point(std::chrono::seconds(second)), {}, "", level, text});
  }

  std::vector<std::string> lines_;
};

TEST_F(Logging, AMessageIsOneLineWhateverItHolds) {
  for (const bool as_json : {false, true}) {
    LogSink sink = MakeSink(as_json);
    Say(sink, 1, spdlog::level::warn, "a\"\n\x1b");
  }
  EXPECT_THAT(
      lines_,
      ::testing::ElementsAre(
          "1970-01-01T00:00:01.000Z warning a\"\\x0a\\x1b\n",
          R"({"time":"1970-01-01T00:00:01.000Z","level":"warning","message":"a\"\\x0a\\x1b"})"
          "\n"));
}

TEST_F(Logging, AFloodIsCutAndCountedAndHidesNoOtherLevel) {
  LogSink sink = MakeSink(false);
  for (const int second : {1, 2}) {
    for (int i = 0; i < 1000; ++i) Say(sink, second, spdlog::level::info, "flood");
  }
  EXPECT_EQ(lines_.size(), LogSink::kBurst + LogSink::kPerSecond);
  Say(sink, 2, spdlog::level::err, "rare");
  EXPECT_THAT(lines_.back(), ::testing::EndsWith("error rare\n"));
  sink.flush();
  EXPECT_THAT(lines_.back(),
              ::testing::EndsWith("info 1780 messages of this level were left out\n"));
}

TEST_F(Logging, ALibraryCannotUseUpOurAllowance) {
  LogSink sink = MakeSink(false);
  for (int i = 0; i < 1000; ++i)
    sink.log({{}, {}, LogSink::kProvoked, spdlog::level::warn, "flood"});
  Say(sink, 0, spdlog::level::warn, "ours");
  EXPECT_THAT(lines_.back(), ::testing::EndsWith("warning ours\n"));
}

}  // namespace
}  // namespace rdmad
