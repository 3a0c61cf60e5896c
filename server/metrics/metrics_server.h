#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/connections/acceptor.h"

struct MHD_Daemon;

namespace rdmad {

// Serves /metrics over HTTP. One thread waits for all clients at once, so a silent one holds up
// neither the others nor a stop.
class MetricsServer {
 public:
  using MakePage = std::function<std::string()>;

  static absl::StatusOr<std::unique_ptr<MetricsServer>> Start(std::vector<UniqueFd> listening,
                                                              MakePage make_page);
  MetricsServer(const MetricsServer&) = delete;
  // Waits for a page that is being made.
  ~MetricsServer();

 private:
  explicit MetricsServer(MakePage make_page) : make_page_(std::move(make_page)) {}

  MakePage make_page_;
  MHD_Daemon* daemon_ = nullptr;
  ConnectionTable connections_;
  // libmicrohttpd's own loop spins when descriptors run out, and lets slow clients keep others out.
  std::unique_ptr<Acceptor> acceptor_;
};

}  // namespace rdmad
