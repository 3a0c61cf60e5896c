#include "server/logging/log_sink.h"

#include <algorithm>

#include <nlohmann/json.hpp>
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "base/text.h"

namespace rdmad {

void LogSink::sink_it_(const spdlog::details::log_msg& message) {
  Allowance& allowance = allowances_[{
      message.level, std::string(message.logger_name.data(), message.logger_name.size())}];
  const std::chrono::duration<double> pause =
      message.time - std::exchange(allowance.as_of, message.time);
  allowance.lines =
      std::min<double>(allowance.lines + std::max(pause.count(), 0.0) * kPerSecond, kBurst);
  if (allowance.lines < 1) {
    ++allowance.left_out;
    return;
  }
  --allowance.lines;
  Write(message.time, message.level, {message.payload.data(), message.payload.size()});
}

void LogSink::flush_() {
  for (auto& [kind, allowance] : allowances_) {
    if (const uint64_t count = std::exchange(allowance.left_out, 0)) {
      Write(spdlog::log_clock::now(), kind.first,
            absl::StrFormat("%d messages of this level were left out", count));
    }
  }
}

void LogSink::Write(spdlog::log_clock::time_point time, spdlog::level::level_enum level,
                    std::string_view text) const {
  const std::string when =
      absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromChrono(time), absl::UTCTimeZone());
  const char* const name = spdlog::level::to_string_view(level).data();
  const std::string message = Printable(text);
  write_((as_json_
              ? nlohmann::ordered_json{{"time", when}, {"level", name}, {"message", message}}.dump()
              : absl::StrFormat("%s %s %s", when, name, message)) +
         "\n");
}

}  // namespace rdmad
