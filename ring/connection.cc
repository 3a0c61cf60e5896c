#include "ring/connection.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <mutex>
#include <set>

namespace rdmad::ring {
namespace {

constexpr timeval kPatience{.tv_sec = 30};

struct OpenConnections {
  std::mutex mutex;
  std::set<Connection*> all;
};

OpenConnections& TheOpenOnes() {
  // Never destroyed, since a reader may outlive main.
  static auto* const connections = new OpenConnections();
  return *connections;
}

bool Refuse(Refusal& refusal, int error, std::string what) {
  refusal = {error, std::move(what)};
  return false;
}

// All of the file, since huge pages are mapped and unmapped only whole. It closes `fd`.
std::span<std::byte> MapWhole(int fd, int protection) {
  struct stat info {};
  void* start = MAP_FAILED;
  if (fd >= 0 && fstat(fd, &info) == 0) {
    start = mmap(nullptr, info.st_size, protection, MAP_SHARED, fd, 0);
  }
  const int error = errno;
  if (fd >= 0) close(fd);
  errno = error;
  if (start == MAP_FAILED) return {};
  return {static_cast<std::byte*>(start), static_cast<size_t>(info.st_size)};
}

std::span<std::byte> MapToRead(const char* path) {
  return MapWhole(open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC), PROT_READ);
}

}  // namespace

std::unique_ptr<Connection> Connection::Open(std::string_view ticket, Refusal& refusal) {
  [[maybe_unused]] static const int handlers = pthread_atfork(
      [] { TheOpenOnes().mutex.lock(); }, [] { TheOpenOnes().mutex.unlock(); }, LeaveInChild);
  std::unique_ptr<Connection> self(new Connection());
  if (self->Connect(ticket, refusal) && self->ReceiveWelcome(refusal) && self->MapFiles(refusal)) {
    return self;
  }
  return nullptr;
}

void Connection::LeaveInChild() {
  OpenConnections& open = TheOpenOnes();
  for (Connection* const connection : open.all) {
    if (const int fd = connection->socket_.exchange(-1); fd >= 0) close(fd);
  }
  open.mutex.unlock();
}

Connection::~Connection() {
  for (const std::span<std::byte> mapped : {cursor_, slots_, region_}) {
    if (!mapped.empty()) munmap(mapped.data(), mapped.size());
  }
  const std::lock_guard lock(TheOpenOnes().mutex);
  TheOpenOnes().all.erase(this);
  if (socket_ >= 0) close(socket_);
}

bool Connection::Connect(std::string_view ticket, Refusal& refusal) {
  if (ticket.size() <= kTokenBytes) return Refuse(refusal, 0, "the daemon offers no ring");
  const std::string path(ticket.substr(kTokenBytes));
  {
    const std::lock_guard lock(TheOpenOnes().mutex);
    socket_ = ::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (socket_ < 0) return Refuse(refusal, errno, "cannot make a socket");
    TheOpenOnes().all.insert(this);
  }
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    setsockopt(socket_, SOL_SOCKET, option, &kPatience, sizeof(kPatience));
  }
  const int folder = open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return Refuse(refusal, errno, "cannot map the files in " + path);
  const sockaddr_un address = SocketAddressIn(folder);
  const bool is_sent =
      TEMP_FAILURE_RETRY(
          connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof(address))) == 0 &&
      TEMP_FAILURE_RETRY(send(socket_, ticket.data(), kTokenBytes, MSG_NOSIGNAL)) > 0;
  const int error = errno;
  close(folder);
  return is_sent || Refuse(refusal, error, "cannot map the files in " + path);
}

bool Connection::ReceiveWelcome(Refusal& refusal) {
  iovec body{&welcome_, sizeof(welcome_)};
  alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &body,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  const ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket_, &message, MSG_CMSG_CLOEXEC));
  if (got <= 0)
    return Refuse(refusal, got < 0 ? errno : 0, "the daemon has not handed its ring over");
  int fd = -1;
  // Without room for it, the kernel leaves the descriptor out.
  errno = EMFILE;
  if (const cmsghdr* const rights = CMSG_FIRSTHDR(&message)) {
    std::memcpy(&fd, CMSG_DATA(rights), sizeof(fd));
  }
  cursor_ = MapWhole(fd, PROT_READ | PROT_WRITE);
  if (got != sizeof(welcome_) || welcome_.version != kVersion) {
    return Refuse(refusal, 0, "the daemon's ring is of another version than this client's");
  }
  welcome_.reader.back() = welcome_.slots_path.back() = welcome_.region_path.back() = '\0';
  return cursor_.size() >= sizeof(Cursor) || Refuse(refusal, errno, "cannot map the cursor");
}

bool Connection::MapFiles(Refusal& refusal) {
  const std::string path = welcome_.slots_path.data();
  slots_ = MapToRead(path.c_str());
  if (slots_.empty()) return Refuse(refusal, errno, "cannot map " + path);
  const std::optional<View> view =
      View::Find(slots_.subspan(std::min<uint64_t>(welcome_.trailer_offset, slots_.size())));
  if (!view || view->trailer->endpoint_id != welcome_.endpoint_id) {
    return Refuse(refusal, 0, "cannot map " + path + ": it is not this endpoint's file");
  }
  view_ = *view;
  if (place()) {
    if (cursor_.size() < DealTable::BytesFor(view_.shape()) ||
        welcome_.seat >= DealTable::kSeatCount) {
      return Refuse(refusal, 0, "cannot map the group's table: it is cut short");
    }
    cursor_offset_ = DealTable::SeatOffset(view_.shape(), welcome_.seat);
  }
  if (view_.shape().page_count == 0) return true;
  region_ = MapToRead(welcome_.region_path.data());
  return !region_.empty() ||
         Refuse(refusal, errno, std::string("cannot map ") + welcome_.region_path.data());
}

std::optional<Member::Place> Connection::place() const {
  if (welcome_.most_held == 0) return std::nullopt;
  return Member::Place{cursor_.data(), welcome_.seat, welcome_.most_held};
}

bool Connection::Drain() const {
  for (char wake = 0;;) {
    const ssize_t got = recv(socket_, &wake, 1, MSG_DONTWAIT);
    if (got <= 0) return got < 0 && errno == EAGAIN;
  }
}

void Connection::WakeWriter() const { send(socket_, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL); }

void Connection::HangUp() const { shutdown(socket_, SHUT_RDWR); }

}  // namespace rdmad::ring
