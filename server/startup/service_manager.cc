#include "server/startup/service_manager.h"

#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <cstdlib>
#include <cstring>

#include "base/text.h"
#include "base/unique_fd.h"

namespace rdmad {

void NotifyServiceManager(std::string_view state) {
  const char* const variable = std::getenv("NOTIFY_SOCKET");
  const std::string_view path = variable != nullptr ? variable : "";
  if (path.empty()) return;
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t length = path.copy(address.sun_path, sizeof(address.sun_path));
  // An abstract name.
  if (path.front() == '@') address.sun_path[0] = '\0';
  const UniqueFd sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!sender.valid() ||
      sendto(sender.get(), state.data(), state.size(), 0, reinterpret_cast<sockaddr*>(&address),
             offsetof(sockaddr_un, sun_path) + length) < 0) {
    const char* const cause = std::strerror(errno);
    spdlog::warn("cannot tell the service manager {} at NOTIFY_SOCKET={}: {}", state, Quote(path),
                 cause);
  }
}

}  // namespace rdmad
