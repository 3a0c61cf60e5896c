#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "client/cli/view/host_watch.h"

struct MHD_Connection;
struct MHD_Daemon;

namespace rdmad::cli {

// Serves the live view's page on loopback, to whoever has its URL.
class ViewServer {
 public:
  // The servers must outlive it. Port 0 picks a free one.
  static absl::StatusOr<std::unique_ptr<ViewServer>> Start(std::span<const Server> servers,
                                                           uint16_t port);
  ViewServer(const ViewServer&) = delete;
  ~ViewServer();

  std::string url() const;
  // As text for people, or as JSON.
  void Announce(bool json) const;

 private:
  struct Answer {
    unsigned status = 0;
    const char* type = "text/plain; charset=utf-8";
    std::string body;
  };

  ViewServer() = default;
  Answer Route(MHD_Connection* connection, std::string_view path, std::string_view method);
  static bool Send(MHD_Connection* connection, Answer answer);

  std::vector<std::unique_ptr<HostWatch>> hosts_;
  // The token, between slashes.
  std::string root_;
  uint16_t port_ = 0;
  MHD_Daemon* daemon_ = nullptr;
};

}  // namespace rdmad::cli
