#include "server/logging/logging.h"

#include <poll.h>
#include <spdlog/async.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <cstdio>
#include <future>

#include "base/thread.h"
#include "server/logging/library_log.h"
#include "server/logging/log_sink.h"

namespace rdmad {
namespace {

constexpr std::chrono::seconds kLeftOutInterval{5};
constexpr std::chrono::milliseconds kLastLinesTime{500};

// Never freed: gRPC's threads may log until the process ends.
LogSink* the_sink = nullptr;
std::atomic<spdlog::level::level_enum> library_level = spdlog::level::off;

// Not through the queue, since the next thing that a library does may be to abort. So that
// a stalled terminal holds up no call, the message is dropped then.
void LogForLibrary(spdlog::level::level_enum level, const std::string& text) {
  pollfd terminal{.fd = STDERR_FILENO, .events = POLLOUT};
  if (level >= library_level && poll(&terminal, 1, 0) == 1)
    the_sink->log({LogSink::kProvoked, level, text});
}

spdlog::level::level_enum LevelOf(v1::Config::Log::Level level) {
  switch (level) {
    case v1::Config::Log::DEBUG:
      return spdlog::level::debug;
    case v1::Config::Log::WARNING:
      return spdlog::level::warn;
    case v1::Config::Log::ERROR:
      return spdlog::level::err;
    default:
      return spdlog::level::info;
  }
}

}  // namespace

void StartLogging(const v1::Config::Log& settings) {
  the_sink = new LogSink(settings.format() == v1::Config::Log::JSON, [](const std::string& line) {
    std::fwrite(line.data(), 1, line.size(), stderr);
  });
  library_level = LevelOf(settings.level());
  RedirectLibraryLogs(LogForLibrary, /*verbose=*/settings.level() == v1::Config::Log::DEBUG);

  // A slow terminal must not hold up the streams.
  spdlog::init_thread_pool(spdlog::details::default_async_q_size, 1);
  spdlog::set_default_logger(std::make_shared<spdlog::async_logger>(
      "rdmad", spdlog::sink_ptr(the_sink, [](LogSink*) {}), spdlog::thread_pool(),
      spdlog::async_overflow_policy::overrun_oldest));
  spdlog::set_level(LevelOf(settings.level()));
  spdlog::flush_every(kLeftOutInterval);
}

bool StopLogging() {
  library_level = spdlog::level::off;
  const auto written = std::make_shared<std::promise<void>>();
  const std::future<void> done = written->get_future();
  absl::StatusOr<std::thread> closer = StartThread([written] {
    spdlog::default_logger()->flush();
    spdlog::shutdown();
    written->set_value();
  });
  if (!closer.ok()) return false;
  const bool in_time = done.wait_for(kLastLinesTime) == std::future_status::ready;
  in_time ? closer->join() : closer->detach();
  return in_time;
}

}  // namespace rdmad
