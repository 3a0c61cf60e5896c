#include "server/startup/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <filesystem>
#include <memory>

#include "absl/strings/str_format.h"
#include "dataplane/base/socket_address.h"
#include "dataplane/base/status.h"
#include "dataplane/base/unique_fd.h"

namespace rdmad {
namespace {

// Returns an errno value.
int TryBind(const addrinfo& address) {
  const UniqueFd fd(socket(address.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  const bool bound = fd.valid() &&
                     setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
                     bind(fd.get(), address.ai_addr, address.ai_addrlen) == 0;
  return bound ? 0 : errno;
}

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

std::string CannotListen(const Target& target) { return "cannot listen on " + target.ToString(); }

absl::StatusOr<Addresses> Resolve(const Target& target) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error =
          getaddrinfo(target.host.c_str(), std::to_string(target.port).c_str(), &hints, &first)) {
    return absl::InvalidArgumentError(absl::StrFormat("%s: %s; give an IP address of this host",
                                                      CannotListen(target), gai_strerror(error)));
  }
  return Addresses(first, freeaddrinfo);
}

absl::Status CheckTcp(const Target& target, const std::string& what) {
  RDMAD_ASSIGN_OR_RETURN(const Addresses addresses, Resolve(target));
  // A name may also stand for an address of a family that this host has turned off.
  int error = 0;
  bool bound = false;
  for (const addrinfo* entry = addresses.get(); entry != nullptr; entry = entry->ai_next) {
    error = TryBind(*entry);
    if (error == EADDRINUSE) {
      return SystemError(error, what, "stop the program that has it, or choose another port");
    }
    bound |= error == 0;
  }
  return bound ? absl::OkStatus()
               : SystemError(error, what, "give an address of this host, and a port above 1023");
}

absl::Status CheckUnix(const Target& target, const std::string& what) {
  const std::filesystem::path folder = std::filesystem::path(target.path).remove_filename() / ".";
  if (access(folder.c_str(), W_OK | X_OK) != 0) {
    return SystemError(errno, what, "put the socket in a folder that this user may write to");
  }
  struct stat info {};
  if (stat(target.path.c_str(), &info) != 0) return absl::OkStatus();
  if (!S_ISSOCK(info.st_mode)) {
    return SystemError(EEXIST, what, "it is not a socket, so move it or choose another path");
  }
  sockaddr_un address{.sun_family = AF_UNIX};
  target.path.copy(address.sun_path, sizeof(address.sun_path) - 1);
  const UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  // A socket that refuses was left by a daemon that died, and gRPC replaces it.
  if (connect(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) != 0 &&
      errno == ECONNREFUSED) {
    return absl::OkStatus();
  }
  return SystemError(EADDRINUSE, what, "stop the program that has it, or choose another path");
}

}  // namespace

absl::Status CheckIsLocal(const Target& target, std::string_view cure) {
  if (target.is_unix()) return absl::OkStatus();
  RDMAD_ASSIGN_OR_RETURN(const Addresses addresses, Resolve(target));
  for (const addrinfo* entry = addresses.get(); entry != nullptr; entry = entry->ai_next) {
    if (SocketAddress(*entry->ai_addr).is_loopback()) continue;
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s: it is not loopback, and callers there need no certificate; %s, or add --insecure to "
        "open it to everyone who can reach it",
        CannotListen(target), cure));
  }
  return absl::OkStatus();
}

absl::Status CheckCanListen(const Target& target) {
  const std::string what = CannotListen(target);
  return target.is_unix() ? CheckUnix(target, what) : CheckTcp(target, what);
}

absl::Status OpenSocketToGroup(const Target& target, std::optional<gid_t> group) {
  const char* const path = target.path.c_str();
  if ((!group || lchown(path, -1, *group) == 0) && chmod(path, 0660) == 0) return absl::OkStatus();
  const int error = errno;
  return SystemError(error, "cannot open " + target.ToString() + " to its group",
                     "make this user a member of that");
}

}  // namespace rdmad
