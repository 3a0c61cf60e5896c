#include "server/metrics/metrics_server.h"

#include <microhttpd.h>

#include <string_view>

#include "base/status.h"

namespace rdmad {
namespace {

constexpr unsigned kIdleSeconds = 5;
constexpr unsigned kMostScrapers = 64;

MHD_Result Answer(void* make_page, MHD_Connection* connection, const char* path, const char* method,
                  const char* /*version*/, const char* /*body*/, size_t* /*body_bytes*/,
                  void** /*state*/) {
  const bool found = std::string_view(path) == "/metrics" && std::string_view(method) == "GET";
  std::string text = found ? (*static_cast<MetricsServer::MakePage*>(make_page))()
                           : "there is only GET /metrics\n";
  MHD_Response* const response =
      MHD_create_response_from_buffer(text.size(), text.data(), MHD_RESPMEM_MUST_COPY);
  if (response == nullptr) return MHD_NO;
  MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; charset=utf-8");
  const MHD_Result queued =
      MHD_queue_response(connection, found ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND, response);
  MHD_destroy_response(response);
  return queued;
}

}  // namespace

absl::StatusOr<std::unique_ptr<MetricsServer>> MetricsServer::Start(UniqueFd listening,
                                                                    MakePage make_page) {
  std::unique_ptr<MetricsServer> self(new MetricsServer(std::move(make_page)));
  self->daemon_ = MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, nullptr, nullptr,
                                   Answer, &self->make_page_, MHD_OPTION_LISTEN_SOCKET,
                                   listening.release(), MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds,
                                   MHD_OPTION_CONNECTION_LIMIT, kMostScrapers, MHD_OPTION_END);
  if (self->daemon_ == nullptr) return SystemError(errno, "cannot serve metrics");
  return self;
}

MetricsServer::~MetricsServer() {
  if (daemon_ != nullptr) MHD_stop_daemon(daemon_);
}

}  // namespace rdmad
