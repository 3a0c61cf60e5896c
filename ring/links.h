#pragma once

#include <atomic>

#include "ring/layout.h"
#include "ring/visits.h"

namespace rdmad::ring {

// What the writer knows of one reader.
struct Link {
  // The frames below this are released. It follows the cursor, but never down or past the end.
  std::atomic<uint64_t> released = 0;
  // Whether the sender is to wait for it.
  std::atomic<bool> holds = false;
  // Null while nobody is attached.
  std::atomic<Cursor*> cursor = nullptr;
  // Whether that is in another process, and the socket to it, or -1.
  std::atomic<bool> is_shared = false;
  std::atomic<int> socket = -1;
  std::atomic<Link*> next = nullptr;
};

// The readers of one ring. The writer never waits for whoever changes them.
class Links {
 public:
  explicit Links(const Header& header) : header_(header) {}

  // These two are for the writer.

  // The first frame that a reader holds or will hold, or kNever.
  uint64_t HeldFrom();
  // Wakes those that wait for an end of at most `end`. Returns whether one is in this process, and
  // so is left to the caller.
  bool Wake(uint64_t end) { return first_.load() != nullptr && WakeEach(end); }

  // The rest is for any other thread, one at a time.

  void Add(Link& link);
  // When these two return, the writer has stopped using the link, or its cursor and socket.
  void Remove(Link& link);
  void Unplug(Link& link);
  // Brings `link.released` up to date, and returns it.
  uint64_t Follow(Link& link) const;
  // As Wake, for one.
  static bool Wake(const Link& link, uint64_t end);

 private:
  bool WakeEach(uint64_t end);

  const Header& header_;
  std::atomic<Link*> first_ = nullptr;
  // The writer's, as it goes through the links.
  Visits visits_;
};

}  // namespace rdmad::ring
