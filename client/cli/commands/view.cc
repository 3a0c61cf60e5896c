#include <future>
#include <memory>

#include "base/status.h"
#include "client/cli/commands/commands.h"
#include "client/cli/support/flags.h"
#include "client/cli/support/interrupt.h"
#include "client/cli/view/view_server.h"

namespace rdmad::cli {
namespace {

absl::Status RunView(const Session& session, uint16_t port) {
  std::promise<void> stop;
  const Interrupt interrupt([&] { stop.set_value(); });
  RDMAD_ASSIGN_OR_RETURN(const auto view, ViewServer::Start(session.servers, port));
  view->Announce(session.json);
  stop.get_future().wait();
  return absl::OkStatus();
}

}  // namespace

Command ViewCommand() {
  const auto port = std::make_shared<uint16_t>();
  return {
      "view",
      "Serve a page on loopback that shows the endpoints and their newest frames",
      {NumberFlag("--port", "Default: a free one", {0, UINT16_MAX}, [=](auto n) { *port = n; })},
      [=](const Session& session) { return RunView(session, *port); },
      /*is_monitor=*/true};
}

}  // namespace rdmad::cli
