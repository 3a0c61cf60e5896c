#include "server/connections/acceptor.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <spdlog/spdlog.h>

#include "base/thread.h"
#include "server/connections/socket_owner.h"

namespace rdmad {
namespace {

// A connection that cannot be taken waits in the backlog, which keeps the socket ready.
constexpr std::chrono::milliseconds kPauseAfterFailure{100};

bool WasReset(int connection) {
  sockaddr_storage peer{};
  socklen_t size = sizeof(peer);
  return getpeername(connection, reinterpret_cast<sockaddr*>(&peer), &size) != 0;
}

bool HasNoRole(const UserRoles& users, const Owner& owner) {
  const LocalUser* const user = owner.ok() ? owner->get() : nullptr;
  return !users.full.Contains(user) && !users.read_only.Contains(user) &&
         !users.peer.Contains(user);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Acceptor>> Acceptor::Start(Config config, ConnectionTable& table) {
  RDMAD_ASSIGN_OR_RETURN(Doorbell stop, Doorbell::Create());
  std::unique_ptr<Acceptor> self(new Acceptor(std::move(config), table, std::move(stop)));
  RDMAD_ASSIGN_OR_RETURN(self->thread_, StartThread([self = self.get()] { self->Loop(); }));
  pthread_setname_np(self->thread_.native_handle(), "rdmad-accept");
  return self;
}

Acceptor::~Acceptor() {
  stop_.Ring();
  if (thread_.joinable()) thread_.join();
}

void Acceptor::Loop() {
  std::vector<pollfd> watched = {{.fd = stop_.fd(), .events = POLLIN}};
  for (const UniqueFd& socket : config_.sockets) watched.push_back({socket.get(), POLLIN, 0});
  Clock::time_point sweep_at = Clock::now();
  bool has_warned = false;
  while (watched.front().revents == 0) {
    if (Clock::now() >= sweep_at) {
      table_.Sweep();
      sweep_at = Clock::now() + Liveness::kInterval;
      has_warned = false;
    }
    PollUntil(watched, sweep_at);
    for (const pollfd& socket : std::span(watched).subspan(1)) {
      const absl::Status taken = socket.revents != 0 ? AcceptOne(socket.fd) : absl::OkStatus();
      if (taken.ok()) continue;
      if (!std::exchange(has_warned, true)) spdlog::warn("{}", std::string(taken.message()));
      PollUntil(std::span(watched).first(1), Clock::now() + kPauseAfterFailure);
    }
  }
}

absl::Status Acceptor::AcceptOne(int socket) {
  // Finding the owner takes a descriptor too, so the connection waits until there are two.
  UniqueFd spare(fcntl(socket, F_DUPFD_CLOEXEC, 0));
  const int connection =
      spare.valid() ? accept4(socket, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK) : -1;
  if (connection < 0) {
    if (errno == EAGAIN || errno == ECONNABORTED || errno == EINTR) return absl::OkStatus();
    return SystemError(errno, "cannot take a connection for now");
  }
  spare = {};
  Owner owner = FindOwner(connection);
  if (absl::IsResourceExhausted(owner.status())) {
    close(connection);
    return owner.status();
  }
  // gRPC would log each one that a port scan has reset, and not every version closes it.
  if (WasReset(connection)) {
    close(connection);
    return absl::OkStatus();
  }
  const int on = 1;
  if (config_.is_tcp) setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
  const bool is_stranger =
      config_.is_open_to_all || (config_.users != nullptr && HasNoRole(*config_.users, owner));
  table_.Add(connection, config_.is_tcp, std::move(owner), is_stranger);
  config_.serve(connection, socket);
  return absl::OkStatus();
}

Owner Acceptor::FindOwner(int connection) const {
  if (config_.is_tcp && config_.users == nullptr) return nullptr;
  RDMAD_ASSIGN_OR_RETURN(const uid_t id,
                         config_.is_tcp ? TcpPeerOwner(connection) : UnixPeerOwner(connection));
  RDMAD_ASSIGN_OR_RETURN(LocalUser user, LocalUser::Find(id));
  return std::make_shared<const LocalUser>(std::move(user));
}

}  // namespace rdmad
