#include "client/cli/view/view_server.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <openssl/crypto.h>
#include <sys/random.h>

#include <iostream>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "client/cli/view/newest_frame.h"

namespace rdmad::cli {
namespace {

constexpr size_t kTokenBytes = 16;
constexpr unsigned kMostConnections = 64;
constexpr unsigned kIdleSeconds = 10;

struct PageFile {
  std::string_view name;
  std::string_view text;
};

constexpr PageFile kPageFiles[] = {
#include "client/cli/view/page.inc"
};

constexpr std::pair<const char*, const char*> kHeaders[] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
     "frame-ancestors 'none'"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cache-Control", "no-store"}};

const char* TypeOfPageFile(std::string_view name) {
  return name.ends_with(".js")    ? "text/javascript; charset=utf-8"
         : name.ends_with(".css") ? "text/css; charset=utf-8"
                                  : "text/html; charset=utf-8";
}

absl::StatusOr<UniqueFd> ListenOnLoopback(uint16_t& port) {
  UniqueFd fd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  const int on = 1;
  if (!fd.valid() || setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) != 0 ||
      bind(fd.get(), generic, size) != 0 || listen(fd.get(), SOMAXCONN) != 0 ||
      getsockname(fd.get(), generic, &size) != 0) {
    const int error = errno;
    return SystemError(error, absl::StrFormat("cannot listen on 127.0.0.1:%d", port),
                       "give another --port, or none");
  }
  port = ntohs(address.sin_port);
  return fd;
}

}  // namespace

absl::StatusOr<std::unique_ptr<ViewServer>> ViewServer::Start(std::span<const Server> servers,
                                                              uint16_t port) {
  std::unique_ptr<ViewServer> self(new ViewServer());
  std::string token(kTokenBytes, '\0');
  if (getentropy(token.data(), token.size()) != 0) return SystemError(errno, "cannot make a token");
  self->root_ = "/" + absl::BytesToHexString(token) + "/";
  RDMAD_ASSIGN_OR_RETURN(UniqueFd listening, ListenOnLoopback(self->port_ = port));
  for (const Server& server : servers) {
    RDMAD_ASSIGN_OR_RETURN(self->hosts_.emplace_back(), HostWatch::Start(server));
  }
  const MHD_AccessHandlerCallback answer = [](void* own, MHD_Connection* connection,
                                              const char* path, const char* method,
                                              const char* /*version*/, const char* /*body*/,
                                              size_t* body_bytes, void** state) {
    // An answer to the first call, which has only the headers, would close the connection.
    if (std::exchange(*state, own) == nullptr) return MHD_YES;
    return *body_bytes == 0 &&
                   Send(connection, static_cast<ViewServer*>(own)->Route(connection, path, method))
               ? MHD_YES
               : MHD_NO;
  };
  // A thread for each, so that a daemon that hangs holds up no other's frames.
  self->daemon_ =
      MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC,
                       0, nullptr, nullptr, answer, self.get(), MHD_OPTION_LISTEN_SOCKET,
                       listening.release(), MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds,
                       MHD_OPTION_CONNECTION_LIMIT, kMostConnections, MHD_OPTION_END);
  if (self->daemon_ == nullptr) return SystemError(errno, "cannot serve the view");
  return self;
}

ViewServer::~ViewServer() {
  if (daemon_ != nullptr) MHD_stop_daemon(daemon_);
}

std::string ViewServer::url() const {
  return absl::StrFormat("http://127.0.0.1:%d%s", port_, root_);
}

void ViewServer::Announce(bool json) const {
  std::cout << (json ? Json{{"url", url()}}.dump() : "the view is at " + url()) << std::endl;
}

ViewServer::Answer ViewServer::Route(MHD_Connection* connection, std::string_view path,
                                     std::string_view method) {
  const std::string whole = std::string(path) + "/";
  if (method != "GET" || whole.size() < root_.size() ||
      CRYPTO_memcmp(whole.data(), root_.data(), root_.size()) != 0) {
    return {
        .status = MHD_HTTP_FORBIDDEN,
        .body = "open the whole URL that `rdmactl view` has printed; each start has a new one\n"};
  }
  // The page's own links are relative to that slash.
  if (whole == root_) return {.status = MHD_HTTP_FOUND, .body = root_};
  path.remove_prefix(root_.size());
  for (const auto& [name, text] : kPageFiles) {
    if (name == (path.empty() ? "index.html" : path)) {
      return {MHD_HTTP_OK, TypeOfPageFile(name), std::string(text)};
    }
  }
  const auto argument = [&](const char* key) {
    const char* const value = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, key);
    return std::string(value != nullptr ? value : "");
  };
  size_t chosen = 0;
  if (!absl::SimpleAtoi(argument("host"), &chosen)) chosen = SIZE_MAX;
  if (path == "hosts") {
    Json all = Json::array();
    for (size_t i = 0; i < hosts_.size(); ++i) {
      all.push_back(hosts_[i]->Describe(argument("filter"), i == chosen ? argument("name") : ""));
    }
    return {MHD_HTTP_OK, "application/json",
            all.dump(-1, ' ', false, Json::error_handler_t::replace)};
  }
  if (path != "frame" || chosen >= hosts_.size()) return {.status = MHD_HTTP_NOT_FOUND};
  absl::StatusOr<std::string> frame =
      FetchNewestFrame(hosts_[chosen]->client(), argument("name"), argument("known"));
  if (!frame.ok()) {
    return {.status = MHD_HTTP_SERVICE_UNAVAILABLE, .body = std::string(frame.status().message())};
  }
  if (frame->empty()) return {.status = MHD_HTTP_NO_CONTENT};
  return {MHD_HTTP_OK, "application/octet-stream", *std::move(frame)};
}

bool ViewServer::Send(MHD_Connection* connection, Answer answer) {
  MHD_Response* const response = MHD_create_response_from_buffer(
      answer.body.size(), answer.body.data(), MHD_RESPMEM_MUST_COPY);
  if (response == nullptr) return false;
  MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, answer.type);
  if (answer.status == MHD_HTTP_FOUND) {
    MHD_add_response_header(response, MHD_HTTP_HEADER_LOCATION, answer.body.c_str());
  }
  for (const auto& [name, value] : kHeaders) MHD_add_response_header(response, name, value);
  const MHD_Result queued = MHD_queue_response(connection, answer.status, response);
  MHD_destroy_response(response);
  return queued == MHD_YES;
}

}  // namespace rdmad::cli
