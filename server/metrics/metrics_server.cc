#include "server/metrics/metrics_server.h"

#include <microhttpd.h>

#include <string_view>

#include "base/socket_address.h"
#include "base/status.h"

namespace rdmad {
namespace {

constexpr unsigned kIdleSeconds = 5;
// With room for those that are being closed.
constexpr unsigned kMostScrapers = 4 * ConnectionTable::kMostStrangers;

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

absl::StatusOr<std::unique_ptr<MetricsServer>> MetricsServer::Start(std::vector<UniqueFd> listening,
                                                                    MakePage make_page) {
  std::unique_ptr<MetricsServer> self(new MetricsServer(std::move(make_page)));
  self->daemon_ =
      MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC | MHD_USE_NO_LISTEN_SOCKET, 0,
                       nullptr, nullptr, Answer, &self->make_page_, MHD_OPTION_CONNECTION_TIMEOUT,
                       kIdleSeconds, MHD_OPTION_CONNECTION_LIMIT, kMostScrapers, MHD_OPTION_END);
  if (self->daemon_ == nullptr) return SystemError(errno, "cannot serve metrics");
  Acceptor::Config accepting{.sockets = std::move(listening), .is_open_to_all = true};
  accepting.serve = [daemon = self->daemon_](int connection, int /*socket*/) {
    // Only limits by address would look at it. A failure closes the connection.
    const SocketAddress nobody;
    MHD_add_connection(daemon, connection, &nobody.generic, sizeof(nobody));
  };
  RDMAD_ASSIGN_OR_RETURN(self->acceptor_,
                         Acceptor::Start(std::move(accepting), self->connections_));
  return self;
}

MetricsServer::~MetricsServer() {
  acceptor_.reset();
  if (daemon_ != nullptr) MHD_stop_daemon(daemon_);
}

}  // namespace rdmad
