#include "ring/member.h"

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

namespace rdmad::ring {
namespace {

// Returns what it was.
template <typename T>
T RaiseTo(std::atomic<T>& number, T least) {
  T known = number.load();
  while (known < least && !number.compare_exchange_weak(known, least)) {
  }
  return known;
}

int64_t WallClockNs() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

// Shows the losses that a member may be about to take on, so that no moment leaves them with
// nobody.
class Claim {
 public:
  Claim(Seat& seat, LossSum losses) : seat_(seat), losses_(losses) { seat_.losses += losses_; }
  Claim(const Claim&) = delete;
  ~Claim() { seat_.losses -= losses_; }

 private:
  Seat& seat_;
  const LossSum losses_;
};

Event SetAside(uint64_t sequence) {
  return {.kind = EventKind::kDropped,
          .sequence = sequence,
          .time_ns = WallClockNs(),
          .lost_count = 1,
          .reason = "set_aside",
          .text = "frame " + std::to_string(sequence) + " is set aside, because " +
                  std::to_string(Repeat::kMostDeaths) +
                  " members of the group have died, failed or hung while they held it; their own "
                  "output may say why, and leaving a loop early counts too, so give it a count"};
}

Event LeftByAnother(LossSum losses) {
  return {.kind = EventKind::kDropped,
          .time_ns = WallClockNs(),
          .lost_count = losses % kUncountedLoss,
          .certainty = losses < kUncountedLoss ? Certainty::kEstimated : Certainty::kUncounted,
          .reason = "told_again",
          .text =
              "a member of the group was told of this loss, and has left before it had dealt with "
              "the next frame; `rdmactl get` has the cause"};
}

}  // namespace

Member::Member(const View& view, const Place& place)
    : header_(*view.header),
      table_(place.table, view),
      index_(place.seat),
      seat_(table_.seat(place.seat)),
      most_held_(std::min(place.most_held, Seat::kMostHeld)) {}

Member::Deal Member::Next(size_t most_frames) {
  if (deal_.first < deal_.end) return deal_;
  const uint64_t wanted = std::min(most_frames, lease_.Next());
  const std::lock_guard lock(mutex_);
  deal_ = {};
  if (!TakeLosses() && !TakeRepeat()) TakeFresh(std::min(wanted, Room()));
  return deal_;
}

bool Member::TakeLosses() {
  std::atomic<LossSum>& left = table_.head().losses_left;
  LossSum losses = left.load();
  if (losses == 0 || seat_.cursor.dismissed.load() != 0) return false;
  const Claim claim(seat_, losses);
  if (!left.compare_exchange_strong(losses, 0)) return false;
  AnswerFor(losses);
  const uint64_t next = table_.top();
  deal_ = {next, next, false, LeftByAnother(losses)};
  deal_.loss->sequence = next;
  return true;
}

void Member::AnswerFor(LossSum losses) {
  seat_.losses += losses;
  if (losses_.empty() || losses_.back().first != given_) losses_.emplace_back(given_, 0);
  losses_.back().second += losses;
}

bool Member::MayTake(const Repeat& repeat) const {
  return repeat.state == Repeat::kFree &&
         (repeat.deaths < Repeat::kSuspectDeaths || !holds_suspect_.load());
}

bool Member::TakeRepeat() {
  for (std::atomic<Repeat>& place : table_.repeats()) {
    Repeat found = place.load();
    if (!MayTake(found)) continue;
    if (!has_room() || seat_.cursor.dismissed.load() != 0) break;
    const bool is_given_up = found.deaths >= Repeat::kMostDeaths;
    const Repeat taken{found.sequence, index_, found.deaths,
                       is_given_up ? Repeat::kDone : Repeat::kTaken};
    const Claim claim(seat_, is_given_up);
    if (!place.compare_exchange_strong(found, taken)) continue;
    const uint64_t sequence = Unwrap(taken.sequence, table_.end());
    if (is_given_up) {
      deal_ = {sequence, sequence, false, SetAside(sequence)};
      NoteMissed(1);
      AnswerFor(1);
      has_word_ = true;
    } else {
      deal_ = {sequence, sequence + 1, true};
      Hold({sequence, sequence + 1, nullptr, &place, taken});
      ++table_.head().repeated;
      if (taken.deaths >= Repeat::kSuspectDeaths) holds_suspect_ = true;
    }
    return true;
  }
  return false;
}

// It says what it is about to take before it does, so that no moment leaves frames with nobody.
void Member::TakeFresh(uint64_t most_frames) {
  DealTable::Head& head = table_.head();
  std::atomic<Seat::Run>& place = seat_.runs[fresh_run_count_ % seat_.runs.size()];
  const bool holds_fresh = seat_.held_from.load(std::memory_order_relaxed) != kNever;
  bool has_tried = false;
  for (DealTable::Top top = head.top.load();; has_tried = true) {
    const uint64_t end = table_.end();
    const uint64_t first = deal_.first = deal_.end = Unwrap(top.sequence, end);
    const uint64_t members = std::max(head.member_count.load(std::memory_order_relaxed), 1U);
    const auto count =
        static_cast<uint32_t>(std::min(most_frames, (end - first + members - 1) / members));
    if (count == 0 || seat_.cursor.dismissed.load() != 0) break;
    if (!holds_fresh) seat_.held_from.store(first, std::memory_order_release);
    place.store({top.sequence, count}, std::memory_order_release);
    if (!head.top.compare_exchange_strong(top, {top.sequence + count, top.epoch})) continue;
    deal_.end += count;
    ++fresh_run_count_;
    Hold({first, deal_.end, &place});
    return lease_.Note(count);
  }
  if (!has_tried) return;
  place.store({}, std::memory_order_release);
  PublishHold();
}

void Member::Hold(const Run& run) {
  hand_.push_back(run);
  seat_.taken.store(seat_.taken.load() + run.end - run.first, std::memory_order_release);
}

void Member::Give(uint64_t count) {
  if (count == 0) return;
  deal_.first += count;
  const std::lock_guard lock(mutex_);
  given_ += count;
}

bool Member::ReleaseFirst(uint64_t count) {
  const std::lock_guard lock(mutex_);
  if (count > given_) return false;
  const uint64_t released = seat_.cursor.released.load(std::memory_order_relaxed);
  if (count <= released) return true;
  for (uint64_t left = count - released; left > 0;) {
    Run& run = hand_.front();
    const uint64_t step = std::min(left, run.end - run.first);
    run.first += step;
    left -= step;
    Finish(run);
    if (run.first == run.end) hand_.pop_front();
  }
  for (; !losses_.empty() && losses_.front().first < count; losses_.pop_front()) {
    seat_.losses -= losses_.front().second;
  }
  seat_.cursor.released.store(count, std::memory_order_release);
  PublishHold();
  // Others may wait for the end, or this one for room.
  if (header_.ended.load() != 0 || seat_.cursor.waiting.load() != Cursor::kAwake) has_word_ = true;
  return true;
}

void Member::Finish(const Run& run) {
  if (run.fresh != nullptr) {
    run.fresh->store({static_cast<uint32_t>(run.first), static_cast<uint32_t>(run.end - run.first)},
                     std::memory_order_release);
    return;
  }
  // It fails if the daemon has taken the frame back.
  Repeat taken = run.taken;
  run.repeat->compare_exchange_strong(taken, Repeat());
  if (run.taken.deaths >= Repeat::kSuspectDeaths) holds_suspect_ = false;
  has_word_ = true;
}

void Member::PublishHold() {
  const auto oldest = std::ranges::find(hand_, nullptr, &Run::repeat);
  seat_.held_from.store(oldest != hand_.end() ? oldest->first : kNever);
}

void Member::Sift(std::vector<Event>& events, size_t first, uint64_t lost_in_all) {
  if (first == events.size()) return;
  DealTable::Head& head = table_.head();
  const bool is_dismissed = seat_.cursor.dismissed.load() != 0;
  const Claim claim(seat_, lost_in_all - std::min(lost_in_all, head.lost_told.load()));
  uint64_t untold =
      is_dismissed ? 0 : lost_in_all - std::min(lost_in_all, RaiseTo(head.lost_told, lost_in_all));
  for (size_t i = events.size(); i-- > first;) {
    Event& event = events[i];
    bool is_told = false;
    if (event.lost_count > 0) {
      untold -= event.lost_count = std::min(event.lost_count, untold);
      is_told = event.lost_count == 0 && IsLoss(event);
    } else if (IsLoss(event)) {
      is_told = is_dismissed || RaiseTo(head.uncounted_told_ns, event.time_ns) >= event.time_ns;
    }
    if (is_told) {
      events.erase(events.begin() + static_cast<ptrdiff_t>(i));
    } else if (IsLoss(event)) {
      const std::lock_guard lock(mutex_);
      AnswerFor(event.lost_count > 0 ? event.lost_count : kUncountedLoss);
    }
  }
}

void Member::SkipLosses(uint64_t lost_in_all) {
  RaiseTo(table_.head().lost_told, lost_in_all);
  RaiseTo(table_.head().uncounted_told_ns, WallClockNs());
}

bool Member::HasFrames() const {
  if (deal_.first < deal_.end || table_.head().losses_left.load() != 0) return true;
  return has_room() &&
         (table_.top() < table_.end() ||
          std::ranges::any_of(table_.repeats(), [&](const auto& it) { return MayTake(it); }));
}

bool Member::IsOver() const {
  if (header_.ended.load() == 0 || deal_.first < deal_.end) return false;
  if (table_.head().losses_left.load() != 0) return false;
  if (table_.head().finished.load() != 0) return true;
  return holds_frames() && table_.top() == table_.end() &&
         std::ranges::none_of(table_.repeats(),
                              [](const auto& it) { return it.load().state == Repeat::kFree; });
}

}  // namespace rdmad::ring
