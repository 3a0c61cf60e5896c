#include "ring/links.h"

#include <sys/socket.h>

#include <algorithm>

#include "ring/futex.h"

namespace rdmad::ring {

uint64_t Links::HeldFrom() {
  uint64_t least = kNever;
  if (first_.load() == nullptr) return least;
  const Visits::Visit visit(visits_);
  for (Link* link = first_.load(); link != nullptr; link = link->next.load()) {
    if (link->holds.load()) least = std::min(least, Follow(*link));
  }
  return least;
}

bool Links::WakeEach(uint64_t end) {
  const Visits::Visit visit(visits_);
  bool is_left = false;
  for (const Link* link = first_.load(); link != nullptr; link = link->next.load()) {
    is_left |= Wake(*link, end);
  }
  return is_left;
}

bool Links::Wake(const Link& link, uint64_t end) {
  Cursor* const cursor = link.cursor.load();
  if (cursor == nullptr || cursor->waiting.load() == Cursor::kAwake ||
      cursor->wake_at.load() > end) {
    return false;
  }
  const uint32_t waiting = cursor->waiting.exchange(Cursor::kAwake);
  if (!link.is_shared.load()) return true;
  if (waiting == Cursor::kOnFutex) FutexWake(cursor->waiting);
  // If its buffer is full, the reader has been woken already.
  if (waiting == Cursor::kOnSocket) send(link.socket.load(), "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  return false;
}

uint64_t Links::Follow(Link& link) const {
  uint64_t known = link.released.load();
  const Cursor* const cursor = link.cursor.load();
  if (cursor == nullptr) return known;
  uint64_t claimed = cursor->released.load();
  claimed = std::min(claimed, header_.end.load());
  while (known < claimed && !link.released.compare_exchange_weak(known, claimed)) {
  }
  return std::max(known, claimed);
}

void Links::Add(Link& link) {
  link.next.store(first_.load());
  first_.store(&link);
}

void Links::Remove(Link& link) {
  std::atomic<Link*>* place = &first_;
  while (place->load() != &link) place = &place->load()->next;
  place->store(link.next.load());
  visits_.Await();
}

void Links::Unplug(Link& link) {
  link.cursor.store(nullptr);
  visits_.Await();
  link.socket.store(-1);
}

}  // namespace rdmad::ring
