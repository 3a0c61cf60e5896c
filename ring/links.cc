#include "ring/links.h"

#include <sys/socket.h>

#include <algorithm>

#include "ring/futex.h"

namespace rdmad::ring {
namespace {

bool WaitsFor(const Cursor& cursor, uint64_t end) {
  return cursor.waiting.load() != Cursor::kAwake && cursor.wake_at.load() <= end;
}

bool WakeCursor(const Link& link, Cursor& cursor, uint64_t end) {
  if (!WaitsFor(cursor, end)) return false;
  const uint32_t waiting = cursor.waiting.exchange(Cursor::kAwake);
  if (!link.is_shared.load()) return true;
  if (waiting == Cursor::kOnFutex) FutexWake(cursor.waiting);
  // If its buffer is full, the reader has been woken already.
  if (waiting == Cursor::kOnSocket) send(link.socket.load(), "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  return false;
}

}  // namespace

// In the order in which a frame goes from one to the next.
uint64_t GroupLink::HeldFrom() const {
  uint64_t least = table.top();
  for (uint32_t i = 0, count = seat_count.load(); i < count; ++i) {
    if (seats[i].holds.load()) least = std::min(least, table.seat(i).held_from.load());
  }
  return std::min(least, repeats_from.load());
}

bool GroupLink::Wake(uint64_t end) {
  bool is_left = false;
  uint64_t woken = 0;
  uint32_t seat = last_woken.load(std::memory_order_relaxed);
  for (uint32_t count = seat_count.load(), left = count; left > 0; --left) {
    if (++seat >= count) seat = 0;
    Cursor* const cursor = seats[seat].cursor.load();
    if (cursor == nullptr || !WaitsFor(*cursor, end)) continue;
    if (table.top() + woken++ >= end) break;
    is_left |= WakeCursor(seats[seat], *cursor, end);
    last_woken.store(seat, std::memory_order_relaxed);
  }
  return is_left;
}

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
  if (cursor == nullptr) {
    GroupLink* const group = link.group.load();
    return group != nullptr && group->Wake(end);
  }
  return WakeCursor(link, *cursor, end);
}

uint64_t Links::Follow(Link& link) const {
  uint64_t known = link.released.load();
  const Cursor* const cursor = link.cursor.load();
  const GroupLink* const group = cursor == nullptr ? link.group.load() : nullptr;
  if (cursor == nullptr && group == nullptr) return known;
  uint64_t claimed = cursor != nullptr ? cursor->released.load() : group->HeldFrom();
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
