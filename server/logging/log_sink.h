#pragma once

#include <spdlog/sinks/base_sink.h>

#include <functional>
#include <map>
#include <mutex>
#include <string>

namespace rdmad {

// Makes one safe line of each message, as text or JSON, and lets through only so many. Each level
// has its own allowance, so that chatter cannot hide an error.
class LogSink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  // Each logger has its own too. These are for what strangers can provoke, like the libraries'
  // messages, and for who has changed what.
  static constexpr const char* kProvoked = "provoked";
  static constexpr const char* kChanges = "changes";
  static constexpr int kBurst = 200;
  static constexpr int kPerSecond = 20;

  LogSink(bool as_json, std::function<void(const std::string& line)> write)
      : as_json_(as_json), write_(std::move(write)) {}

 private:
  struct Allowance {
    double lines = kBurst;
    spdlog::log_clock::time_point as_of;
    uint64_t left_out = 0;
  };

  void sink_it_(const spdlog::details::log_msg& message) override;
  // Tells how many were left out.
  void flush_() override;
  void Write(spdlog::log_clock::time_point time, spdlog::level::level_enum level,
             std::string_view text) const;

  const bool as_json_;
  const std::function<void(const std::string&)> write_;
  std::map<std::pair<spdlog::level::level_enum, std::string>, Allowance> allowances_;
};

}  // namespace rdmad
