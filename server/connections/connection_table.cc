#include "server/connections/connection_table.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include "absl/strings/str_replace.h"
#include "base/socket_address.h"
#include "base/text.h"
#include "base/unique_fd.h"

namespace rdmad {
namespace {

// No two sockets ever have the same. 0 for what is none.
uint64_t CookieOf(int fd) {
  uint64_t cookie = 0;
  socklen_t size = sizeof(cookie);
  return getsockopt(fd, SOL_SOCKET, SO_COOKIE, &cookie, &size) == 0 ? cookie : 0;
}

// gRPC then reads the end, and closes it.
void ShutDown(int connection, uint64_t cookie) {
  const UniqueFd own(fcntl(connection, F_DUPFD_CLOEXEC, 0));
  if (CookieOf(own.get()) == cookie) shutdown(own.get(), SHUT_RDWR);
}

std::string PeerOf(int connection, bool is_tcp) {
  SocketAddress peer;
  socklen_t size = sizeof(peer);
  if (is_tcp && getpeername(connection, &peer.generic, &size) == 0) return peer.ToString();
  return "fd:" + std::to_string(connection);
}

// From "ipv4:127.0.0.1:5000", "ipv6:%5B::1%5D:5000" or "fd:9".
std::string PeerOf(std::string_view uri) {
  const absl::StatusOr<SocketAddress> peer = SocketAddress::Parse(
      absl::StrReplaceAll(ToAbsl(uri.substr(uri.find(':') + 1)), {{"%5B", "["}, {"%5D", "]"}}));
  return peer.ok() ? peer->ToString() : std::string(uri);
}

}  // namespace

bool ConnectionTable::Caller::IsOpen() const { return CookieOf(connection) == cookie; }

void ConnectionTable::Add(int connection, bool is_tcp, Owner owner, bool is_stranger) {
  Forget(connection);
  std::string peer = PeerOf(connection, is_tcp);
  // On a listener with several addresses two callers can have the same, and gRPC tells no more.
  if (const auto same = owners_.find(peer); same != owners_.end() && same->second.IsOpen()) {
    shutdown(connection, SHUT_RDWR);
    owner = absl::UnavailableError("another connection comes from the same address and port");
  }
  Entry& entry = entries_[connection] = {CookieOf(connection), std::move(peer)};
  if (is_tcp) entry.liveness.emplace(connection);
  if (is_stranger) {
    std::erase_if(strangers_, [](const auto& it) { return CookieOf(it.first) != it.second; });
    strangers_.emplace_back(connection, entry.cookie);
  }
  if (strangers_.size() > kMostStrangers) {
    ShutDown(strangers_.front().first, strangers_.front().second);
    strangers_.pop_front();
  }
  const std::lock_guard lock(mutex_);
  owners_.insert_or_assign(entry.peer, Caller{connection, entry.cookie, std::move(owner)});
}

Owner ConnectionTable::Find(std::string_view peer) const {
  const std::string key = PeerOf(peer);
  const std::lock_guard lock(mutex_);
  const auto found = owners_.find(key);
  if (found != owners_.end()) return found->second.owner;
  return absl::UnavailableError("its connection has closed");
}

void ConnectionTable::Forget(int connection) {
  const auto entry = entries_.extract(connection);
  if (entry.empty()) return;
  const std::lock_guard lock(mutex_);
  const auto owner = owners_.find(entry.mapped().peer);
  if (owner != owners_.end() && owner->second.cookie == entry.mapped().cookie) owners_.erase(owner);
}

void ConnectionTable::Sweep() {
  const Clock::time_point now = Clock::now();
  for (auto next = entries_.begin(); next != entries_.end();) {
    auto& [connection, entry] = *next++;
    if (CookieOf(connection) != entry.cookie) {
      Forget(connection);
    } else if (entry.liveness && entry.liveness->IsLost(connection, now)) {
      spdlog::warn("{} has stopped answering, so its calls are ended", entry.peer);
      ShutDown(connection, entry.cookie);
    }
  }
}

void ConnectionTable::EndAll() {
  for (const auto& [connection, entry] : entries_) ShutDown(connection, entry.cookie);
}

}  // namespace rdmad
