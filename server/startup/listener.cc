#include "server/startup/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <filesystem>
#include <memory>
#include <set>

#include "absl/strings/str_format.h"
#include "base/socket_address.h"
#include "base/sockets.h"
#include "base/status.h"

namespace rdmad {
namespace {

constexpr int kStreamSocket = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;

// Returns an errno value.
int TryBind(const SocketAddress& address, std::vector<UniqueFd>& bound) {
  UniqueFd fd(socket(address.generic.sa_family, kStreamSocket, 0));
  const int on = 1;
  const int off = 0;
  if (!fd.valid() || setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) != 0 ||
      (!address.is_ipv4() &&
       setsockopt(fd.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off)) != 0) ||
      bind(fd.get(), &address.generic, address.size()) != 0) {
    return errno;
  }
  bound.push_back(std::move(fd));
  return 0;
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

absl::StatusOr<std::vector<UniqueFd>> BindTcp(Target& target) {
  const std::string what = CannotListen(target);
  RDMAD_ASSIGN_OR_RETURN(const Addresses addresses, Resolve(target));
  std::vector<UniqueFd> bound;
  std::set<std::string> tried;
  // A name may also stand for an address of a family that this host has turned off.
  int error = 0;
  for (const addrinfo* entry = addresses.get(); entry != nullptr; entry = entry->ai_next) {
    SocketAddress address(*entry->ai_addr);
    if (!tried.insert(address.ToString()).second) continue;
    address.ipv4.sin_port = htons(target.port);
    error = TryBind(address, bound);
    if (error == EADDRINUSE) {
      return SystemError(error, what, "stop the program that has it, or choose another port");
    }
    if (error != 0) continue;
    RDMAD_ASSIGN_OR_RETURN(address, BoundAddress(bound.back()));
    target.port = address.port();
  }
  if (!bound.empty()) return bound;
  return SystemError(error, what, "give an address of this host, and a port above 1023");
}

sockaddr_un UnixAddressOf(const Target& target) {
  sockaddr_un address{.sun_family = AF_UNIX};
  target.path.copy(address.sun_path, sizeof(address.sun_path) - 1);
  return address;
}

absl::Status CheckUnix(const Target& target, const std::string& what) {
  const std::filesystem::path folder = std::filesystem::path(target.path).remove_filename() / ".";
  if (access(folder.c_str(), W_OK | X_OK) != 0) {
    return SystemError(errno, what,
                       errno == ENOENT ? "its folder does not exist, so make that first"
                                       : "put the socket in a folder that this user may write to");
  }
  struct stat info {};
  if (stat(target.path.c_str(), &info) != 0) return absl::OkStatus();
  if (!S_ISSOCK(info.st_mode)) {
    return SystemError(EEXIST, what, "it is not a socket, so move it or choose another path");
  }
  sockaddr_un address = UnixAddressOf(target);
  const UniqueFd fd(socket(AF_UNIX, kStreamSocket, 0));
  // A socket that refuses was left by a daemon that died.
  if (connect(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) != 0 &&
      errno == ECONNREFUSED) {
    return absl::OkStatus();
  }
  return SystemError(EADDRINUSE, what, "stop the program that has it, or choose another path");
}

absl::StatusOr<std::vector<UniqueFd>> BindUnix(const Target& target, std::optional<gid_t> group) {
  const std::string what = CannotListen(target);
  RDMAD_RETURN_IF_ERROR(CheckUnix(target, what));
  const char* const path = target.path.c_str();
  unlink(path);
  sockaddr_un address = UnixAddressOf(target);
  std::vector<UniqueFd> bound;
  const int fd = bound.emplace_back(socket(AF_UNIX, kStreamSocket, 0)).get();
  if (fd < 0 || bind(fd, reinterpret_cast<sockaddr*>(&address), sizeof(address)) != 0) {
    return SystemError(errno, what);
  }
  // Nobody can connect before it listens.
  if ((!group || lchown(path, -1, *group) == 0) && chmod(path, 0660) == 0) return bound;
  const int error = errno;
  unlink(path);
  return SystemError(error, "cannot open " + target.ToString() + " to its group",
                     "make this user a member of that");
}

}  // namespace

absl::StatusOr<bool> IsLocal(const Target& target) {
  if (target.is_unix()) return true;
  RDMAD_ASSIGN_OR_RETURN(const Addresses addresses, Resolve(target));
  for (const addrinfo* entry = addresses.get(); entry != nullptr; entry = entry->ai_next) {
    if (!SocketAddress(*entry->ai_addr).is_loopback()) return false;
  }
  return true;
}

absl::Status CheckIsLocal(const Target& target, std::string_view cure) {
  RDMAD_ASSIGN_OR_RETURN(const bool is_local, IsLocal(target));
  if (is_local) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrFormat(
      "%s: it is not loopback, and callers there need no certificate; %s, or add --insecure to "
      "open it to everyone who can reach it",
      CannotListen(target), cure));
}

absl::Status CheckCanListen(const Target& target) {
  if (target.is_unix()) return CheckUnix(target, CannotListen(target));
  Target trial = target;
  return BindTcp(trial).status();
}

absl::StatusOr<std::vector<UniqueFd>> Listen(Target& target, std::optional<gid_t> group) {
  RDMAD_ASSIGN_OR_RETURN(std::vector<UniqueFd> sockets,
                         target.is_unix() ? BindUnix(target, group) : BindTcp(target));
  for (const UniqueFd& socket : sockets) {
    if (listen(socket.get(), SOMAXCONN) != 0) return SystemError(errno, CannotListen(target));
  }
  return sockets;
}

}  // namespace rdmad
