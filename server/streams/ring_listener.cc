#include "server/streams/ring_listener.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cstring>

#include "absl/strings/escaping.h"
#include "base/status.h"
#include "base/text.h"
#include "base/thread.h"

namespace rdmad {
namespace {

constexpr uint64_t kStopId = 1;
constexpr uint64_t kListenerId = 2;
constexpr size_t kMostSilent = 256;
// For a connection that cannot be taken, as when descriptors have run out.
constexpr int kRetryMs = 100;

bool Watch(const UniqueFd& epoll, int fd, uint64_t id, uint32_t events = EPOLLIN) {
  epoll_event event{.events = events, .data = {.u64 = id}};
  return epoll_ctl(epoll.get(), EPOLL_CTL_ADD, fd, &event) == 0;
}

bool SendWelcome(int socket, ring::Welcome welcome, int cursor) {
  iovec body{&welcome, sizeof(welcome)};
  alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &body,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  cmsghdr* const rights = CMSG_FIRSTHDR(&message);
  *rights = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(CMSG_DATA(rights), &cursor, sizeof(int));
  return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

}  // namespace

absl::StatusOr<std::unique_ptr<RingListener>> RingListener::Start(
    const std::filesystem::path& folder, std::optional<gid_t> group) {
  RDMAD_ASSIGN_OR_RETURN(Doorbell stop, Doorbell::Create());
  UniqueFd epoll(epoll_create1(EPOLL_CLOEXEC));
  if (!epoll.valid() || !Watch(epoll, stop.fd(), kStopId)) {
    return SystemError(errno, "cannot wait for local readers");
  }
  std::unique_ptr<RingListener> self(
      new RingListener(folder, group, std::move(epoll), std::move(stop)));
  RDMAD_RETURN_IF_ERROR(self->Listen());
  RDMAD_ASSIGN_OR_RETURN(self->thread_, StartThread([self = self.get()] { self->Loop(); }));
  pthread_setname_np(self->thread_.native_handle(), "rdmad-rings");
  return self;
}

RingListener::RingListener(std::string folder, std::optional<gid_t> group, UniqueFd epoll,
                           Doorbell stop)
    : folder_(std::move(folder)),
      group_(group),
      epoll_(std::move(epoll)),
      stop_(std::move(stop)),
      last_id_(kListenerId) {}

RingListener::~RingListener() {
  stop_.Ring();
  if (thread_.joinable()) thread_.join();
}

absl::Status RingListener::Listen() {
  const std::string path = folder_ + "/" + ring::kSocketName;
  const auto failure = [&] { return SystemError(errno, "cannot listen on " + Quote(path)); };
  const UniqueFd opened(open(folder_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!opened.valid()) return failure();
  UniqueFd listening(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const sockaddr_un address = ring::SocketAddressIn(opened.get());
  if (!listening.valid() ||
      bind(listening.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0 ||
      (group_ && lchown(path.c_str(), -1, *group_) != 0) || chmod(path.c_str(), 0660) != 0 ||
      listen(listening.get(), SOMAXCONN) != 0 ||
      !Watch(epoll_, listening.get(), kListenerId, EPOLLIN | EPOLLET)) {
    absl::Status failed = failure();
    unlink(path.c_str());
    return failed;
  }
  socket_ = std::move(listening);
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> RingListener::Mend() {
  const std::lock_guard lock(mutex_);
  if (access((folder_ + "/" + ring::kSocketName).c_str(), F_OK) == 0) return mend_count_;
  RDMAD_RETURN_IF_ERROR(Listen());
  return ++mend_count_;
}

absl::StatusOr<std::string> RingListener::Add(Offer offer) {
  // If it fails, the client finds that out, and reads the stream.
  Mend().IgnoreError();
  std::string secret(ring::kTokenBytes / 2, '\0');
  if (getentropy(secret.data(), secret.size()) != 0)
    return SystemError(errno, "cannot make a ticket");
  const std::string token = absl::BytesToHexString(secret);
  const std::lock_guard lock(mutex_);
  entries_[token] = {std::move(offer)};
  return token + folder_;
}

void RingListener::Withdraw(const std::string& ticket) {
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.extract(ticket.substr(0, ring::kTokenBytes));
  entry.mapped().offer.reader->Detach();
  clients_.erase(entry.mapped().client);
}

void RingListener::Loop() {
  for (bool must_retry = false;;) {
    std::array<epoll_event, 64> events;
    const int count =
        epoll_wait(epoll_.get(), events.data(), events.size(), must_retry ? kRetryMs : -1);
    const std::lock_guard lock(mutex_);
    bool has_callers = must_retry;
    for (int i = 0; i < count; ++i) {
      const uint64_t id = events[i].data.u64;
      if (id == kStopId) return;
      has_callers |= id == kListenerId;
      Serve(id);
    }
    if (has_callers) must_retry = !AcceptAll();
  }
}

bool RingListener::AcceptAll() {
  for (size_t left = kMostSilent / 4; left > 0; --left) {
    UniqueFd socket(accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket.valid()) return errno == EAGAIN;
    if (!Watch(epoll_, socket.get(), ++last_id_)) continue;
    clients_[last_id_].socket = std::move(socket);
    silent_.push_back(last_id_);
    if (silent_.size() > kMostSilent) Drop(silent_.front());
  }
  return false;
}

void RingListener::Serve(uint64_t id) {
  const auto found = clients_.find(id);
  if (found == clients_.end()) return;
  Client& client = found->second;
  std::string said(ring::kTokenBytes, '\0');
  const ssize_t got = recv(client.socket.get(), said.data(), said.size(), 0);
  if (got < 0 && errno == EAGAIN) return;
  if (got <= 0) return Drop(id);
  if (!client.token.empty()) return entries_.at(client.token).offer.reader->NoteRelease();
  if (!Greet(id, client, said)) Drop(id);
}

bool RingListener::Greet(uint64_t id, Client& client, const std::string& token) {
  const auto found = entries_.find(token);
  if (found == entries_.end() || found->second.client != 0) return false;
  std::erase(silent_, id);
  client.token = token;
  found->second.client = id;
  const Offer& offer = found->second.offer;
  const UniqueFd cursor = offer.reader->HandOver(client.socket.get());
  return SendWelcome(client.socket.get(), offer.welcome(), cursor.get());
}

void RingListener::Drop(uint64_t id) {
  std::erase(silent_, id);
  const auto client = clients_.extract(id);
  if (client.mapped().token.empty()) return;
  const Offer& offer = entries_.at(client.mapped().token).offer;
  offer.reader->Detach();
  offer.on_hang_up();
}

}  // namespace rdmad
