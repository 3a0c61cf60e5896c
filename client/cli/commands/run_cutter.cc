#include "client/cli/commands/run_cutter.h"

#include <algorithm>
#include <numeric>

namespace rdmad::cli {
namespace {

uint64_t LostIn(std::span<const Event> events) {
  return std::accumulate(events.begin(), events.end(), uint64_t{0},
                         [](uint64_t sum, const Event& event) { return sum + event.lost_count; });
}

Event ShortOfSpan(uint64_t sequence, int64_t time_ns, uint64_t count, const char* text) {
  return {EventKind::kCounterGap, sequence, time_ns, count, Certainty::kExact, 1, "span", text};
}

}  // namespace

std::vector<RunCutter::Piece> RunCutter::Cut(std::span<const recording::Entry> entries,
                                             std::span<const Event> events) {
  if (!rules_.any()) return {{0, entries.size(), {events.begin(), events.end()}}};
  taken_ = 0;
  for (const recording::Entry& entry : entries) {
    for (; !events.empty() && events.front().sequence <= entry.record.sequence;
         events = events.subspan(1)) {
      MergeEvent(events.front(), waiting_);
    }
    Take(entry);
  }
  for (const Event& event : events) MergeEvent(event, waiting_);
  if (is_in_run_ && FindRestart() != waiting_.end() && (rules_.until_restart || rules_.span)) End();
  // What was foretold is taken off them at the next frame.
  if (is_open_ && foretold_ == 0) GiveEvents(waiting_.end());
  return std::exchange(pieces_, {});
}

std::vector<RunCutter::Piece> RunCutter::EndRun() {
  taken_ = 0;
  if (is_in_run_) End();
  return std::exchange(pieces_, {});
}

void RunCutter::NoteGiven(std::span<const Event> events) { given_ += LostIn(events); }

RunCutter::Piece& RunCutter::piece() {
  if (pieces_.empty() || pieces_.back().ends_run) pieces_.push_back({taken_, taken_});
  return pieces_.back();
}

void RunCutter::Take(const recording::Entry& entry) {
  const std::optional<uint64_t>& number = entry.frame_number;
  const bool has_restarted = FindRestart() != waiting_.end();
  // A frame that was overtaken stays with its neighbours.
  const int64_t step = number && number_ && !has_restarted
                           ? std::max<int64_t>(numbering_.Distance(*number_, *number), 0)
                           : 0;
  if (is_in_run_ && ((has_restarted && (rules_.until_restart || rules_.span)) ||
                     (rules_.idle && entry.record.time_ns - time_ns_ >= rules_.idle->count()) ||
                     (rules_.span && position_ + step >= *rules_.span))) {
    End();
  }
  const bool is_first = !std::exchange(is_in_run_, true);
  if (is_first && rules_.span) Begin(entry, step, has_restarted);
  if (!is_first) position_ += step;
  if (number && (is_first || step > 0 || !number_)) number_ = number;
  is_open_ = true;
  GiveEvents(waiting_.end());
  piece();
  pieces_.back().end = ++taken_;
  given_ = 0;
  sequence_ = entry.record.sequence;
  time_ns_ = entry.record.time_ns;
  count_ = is_first ? 1 : count_ + 1;
  if (position_ + 1 == rules_.span || count_ == rules_.count) End();
}

void RunCutter::Begin(const recording::Entry& entry, int64_t step, bool has_restarted) {
  const uint64_t span = *rules_.span;
  if (!entry.frame_number) {
    position_ = 0;
    number_.reset();
  } else if (!number_ || has_restarted) {
    const uint64_t number = *entry.frame_number;
    if (!origin_) origin_ = numbering_.Before(number, (given_ + LostIn(waiting_)) % span);
    const int64_t distance = numbering_.Distance(*origin_, number);
    const bool fits =
        distance >= 0 && (rules_.first_frame || static_cast<uint64_t>(distance) < span);
    position_ = fits ? distance % span : 0;
    if (!fits && !rules_.first_frame) origin_ = number;
  } else if (position_ + step >= span) {
    position_ = (position_ + step) % span;
    TakeLosses(foretold_);
  } else {
    // A silence has cut the last run short, and the sender counts on.
    position_ = std::max<int64_t>(step - 1, 0);
  }
  foretold_ = 0;
  if (const uint64_t told = given_ + LostIn(waiting_); position_ > told && !numbering_.may_skip()) {
    waiting_.push_back(ShortOfSpan(entry.record.sequence, entry.record.time_ns, position_ - told,
                                   "the first frames of the run's span have not come"));
  }
}

void RunCutter::End() {
  const auto restart = FindRestart();
  const bool has_restarted = restart != waiting_.end();
  if (has_restarted) GiveEvents(restart);
  std::vector<Event>& events = piece().events;
  if (rules_.span && !numbering_.may_skip()) {
    const uint64_t tail = *rules_.span - 1 - position_;
    uint64_t untold = tail - std::min(tail, given_);
    for (Event& loss : TakeLosses(has_restarted ? 0 : untold)) {
      untold -= loss.lost_count;
      loss.sequence = sequence_ + 1;
      events.push_back(std::move(loss));
    }
    if ((foretold_ = untold) > 0) {
      events.push_back(ShortOfSpan(sequence_ + 1, time_ns_, untold,
                                   "the last frames of the run's span have not come"));
    }
  }
  piece().ends_run = true;
  is_open_ = is_in_run_ = false;
  given_ = 0;
}

std::vector<Event>::iterator RunCutter::FindRestart() {
  return std::ranges::find_if(waiting_, [](const Event& event) {
    return event.kind == EventKind::kSenderRestarted && event.reason.empty();
  });
}

void RunCutter::GiveEvents(std::vector<Event>::iterator end) {
  if (end == waiting_.begin()) return;
  given_ += LostIn({waiting_.begin(), end});
  std::vector<Event>& events = piece().events;
  events.insert(events.end(), waiting_.begin(), end);
  waiting_.erase(waiting_.begin(), end);
}

std::vector<Event> RunCutter::TakeLosses(uint64_t count) {
  std::vector<Event> taken;
  for (auto event = waiting_.begin(); event != waiting_.end() && count > 0;) {
    const uint64_t part = std::min(count, event->lost_count);
    if (part > 0) taken.emplace_back(*event).lost_count = part;
    count -= part;
    event->lost_count -= part;
    event = part > 0 && event->lost_count == 0 ? waiting_.erase(event) : std::next(event);
  }
  return taken;
}

}  // namespace rdmad::cli
