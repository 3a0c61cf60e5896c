#include "server/logging/library_log.h"

#include <google/protobuf/stubs/common.h>

#if GOOGLE_PROTOBUF_VERSION < 4022000
#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>

namespace rdmad {

void RedirectLibraryLogs(LibraryLog log, bool verbose) {
  static const LibraryLog kLog = log;
  gpr_set_log_function([](gpr_log_func_args* entry) {
    kLog(entry->severity == GPR_LOG_SEVERITY_ERROR ? spdlog::level::warn : spdlog::level::debug,
         std::string("gRPC: ") + entry->message);
  });
  if (verbose) gpr_set_log_verbosity(GPR_LOG_SEVERITY_INFO);
  google::protobuf::SetLogHandler([](auto /*level*/, const char*, int, const std::string& text) {
    kLog(spdlog::level::warn, "Protocol Buffers: " + text);
  });
}

}  // namespace rdmad

#else  // Later releases of both log through Abseil.
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_sink_registry.h"

namespace rdmad {

void RedirectLibraryLogs(LibraryLog log, bool /*verbose*/) {
  struct Sink : absl::LogSink {
    explicit Sink(LibraryLog log) : log(log) {}
    void Send(const absl::LogEntry& entry) override {
      log(entry.log_severity() >= absl::LogSeverity::kError ? spdlog::level::warn
                                                            : spdlog::level::debug,
          "gRPC: " + std::string(entry.text_message()));
    }
    LibraryLog log;
  };
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  // Never freed: gRPC's threads may log until the process ends.
  absl::AddLogSink(new Sink(log));
}

}  // namespace rdmad
#endif
