#pragma once

#include <array>
#include <atomic>

#include "ring/deal_table.h"
#include "ring/layout.h"
#include "ring/visits.h"

namespace rdmad::ring {

struct GroupLink;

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
  // For a group that has had a member, in place of a cursor.
  std::atomic<GroupLink*> group = nullptr;
};

// What the writer knows of a group.
struct GroupLink {
  // The first frame that it has not released.
  uint64_t HeldFrom() const;
  // As Links::Wake, but no more members than there are frames to take.
  bool Wake(uint64_t end);

  const DealTable table;
  // Of these only `holds`, and what it takes to wake them.
  std::array<Link, DealTable::kSeatCount> seats{};
  std::atomic<uint32_t> seat_count = 0;
  // The first frame among the table's repeats.
  std::atomic<uint64_t> repeats_from = kNever;
  // They are woken in turn.
  std::atomic<uint32_t> last_woken = 0;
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
  // When it returns, the writer has seen all that was changed before.
  void Await() const { visits_.Await(); }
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
