#include "ring/event_reader.h"

#include <algorithm>
#include <bit>

namespace rdmad::ring {
namespace {

// Whether all that was read of this entry before the call is of this entry.
bool StillThere(const View& view, uint64_t number) {
  return view.header->events_begun.load() <= number + view.shape().event_capacity;
}

// The first entry with at least this sequence number, or one that is gone.
uint64_t FirstFrom(const View& view, uint64_t sequence) {
  uint64_t number = view.header->event_end.load();
  for (; number > 0; --number) {
    const uint64_t before = view.event(number - 1).sequence.load();
    if (!StillThere(view, number - 1)) return number - 1;
    if (before < sequence) break;
  }
  return number;
}

void ReadText(const View& view, uint32_t number, Event& event) {
  const Text& text = view.texts[number % Text::kCount];
  std::array<uint64_t, Text::kBytes / 8> words{};
  for (size_t i = 0; i < words.size(); ++i) words[i] = text.words[i].load();
  if (text.number.load() != number) {
    event.text = "its cause is no longer kept, since so much has happened since";
    return;
  }
  const auto bytes = std::bit_cast<std::array<char, Text::kBytes>>(words);
  event.reason = bytes.data();
  event.text = &bytes[event.reason.size() + 1];
}

}  // namespace

std::optional<uint64_t> EventReader::LostEarlier(const View& view, uint64_t sequence) {
  uint64_t number = FirstFrom(view, sequence);
  if (number == 0 && StillThere(view, 0)) return 0;
  if (number == 0 || !StillThere(view, number)) return std::nullopt;
  // Those before the last frame that has any.
  uint64_t lost = view.event(number - 1).lost_earlier.load();
  for (bool is_first = false; !is_first && number > 0;) {
    const EventEntry& entry = view.event(--number);
    lost += entry.lost_count.load();
    is_first = entry.is_first.load();
    if (!StillThere(view, number)) return std::nullopt;
  }
  return lost;
}

std::vector<Event> EventReader::Latest(const View& view, uint64_t count) {
  std::vector<Event> events;
  const uint64_t end = view.header->event_end.load();
  for (uint64_t number = end - std::min(end, count); number < end; ++number) {
    if (std::optional<Event> event = Load(view, number)) events.push_back(*std::move(event));
  }
  return events;
}

EventReader::EventReader(const View& view, const Progress& start, bool is_new,
                         uint64_t lost_earlier)
    : view_(view),
      next_(FirstFrom(view, start.next_sequence)),
      lost_told_(LostEarlier(view, start.next_sequence).value_or(lost_earlier)) {
  const uint64_t sequence = start.next_sequence;
  const uint64_t failure = view.header->failure.load();
  std::vector<Event> past;
  if (is_new) ReadEntries(sequence + 1, sequence, past);
  if (start.told_time_ns != 0) SkipTold(start);
  if (failure == 0) return;
  failure_ = Load(view, failure - 1);
  // Otherwise it is yet to be read.
  const bool is_past = std::ranges::count(past, EventKind::kFailed, &Event::kind) > 0 ||
                       (failure_ && failure_->time_ns <= start.told_time_ns);
  if (!is_past && failure > next_) failure_.reset();
  if (failure_) failure_->sequence = sequence;
}

// An entry that is no later than what was told has been told whole. The rest of the sum is from
// those that have grown since.
void EventReader::SkipTold(const Progress& start) {
  uint64_t left = start.told_lost_count;
  for (const bool has_grown : {false, true}) {
    for (uint64_t number = next_; number < view_.header->event_end.load(); ++number) {
      const std::optional<Event> event = Load(view_, number);
      if (!event || event->sequence != start.next_sequence) break;
      if ((event->time_ns > start.told_time_ns) != has_grown) continue;
      Told& told = told_[number % told_.size()];
      told.lost_count = std::min(left, event->lost_count);
      if (!has_grown && told.lost_count == event->lost_count)
        told.repeat_count = event->repeat_count;
      left -= told.lost_count;
      lost_told_ += told.lost_count;
    }
  }
}

void EventReader::ReadEntries(uint64_t before, uint64_t end, std::vector<Event>& events) {
  if (failure_) events.push_back(*std::exchange(failure_, std::nullopt));
  const size_t first = events.size();
  for (uint64_t number = next_; number < view_.header->event_end.load();) {
    // Most often it is for a later frame, or has nothing new.
    const EventEntry& entry = view_.event(number);
    Told& told = told_[number % told_.size()];
    const uint64_t sequence = entry.sequence.load();
    const bool is_told = entry.repeat_count.load() == told.repeat_count;
    if (sequence >= before && StillThere(view_, number)) break;
    std::optional<Event> event = is_told ? std::nullopt : Load(view_, number);
    if (!StillThere(view_, number)) {
      if (std::optional<Event> gone = CatchUp()) events.push_back(*std::move(gone));
      number = next_;
      continue;
    }
    if (event) {
      event->lost_count -= std::exchange(told.lost_count, event->lost_count);
      event->repeat_count -= std::exchange(told.repeat_count, event->repeat_count);
      lost_told_ += event->lost_count;
      events.push_back(*std::move(event));
    }
    ++number;
    if (sequence < end) {
      told = {};
      next_ = number;
    }
  }
  // An entry that has grown stands where its last event does.
  std::stable_sort(events.begin() + first, events.end(), [](const Event& a, const Event& b) {
    return std::pair(a.sequence, a.time_ns) < std::pair(b.sequence, b.time_ns);
  });
}

uint64_t EventReader::NextAfter(uint64_t sequence) const {
  const uint64_t end = view_.header->event_end.load();
  for (uint64_t number = next_; number < end && StillThere(view_, number); ++number) {
    if (const uint64_t next = view_.event(number).sequence.load(); next > sequence) return next;
  }
  return kNever;
}

std::optional<Event> EventReader::CatchUp() {
  told_ = {};
  const uint64_t capacity = view_.shape().event_capacity;
  for (;; ++next_) {
    // With a lead, so that the writer does not overtake it again at once.
    next_ = std::max(next_, view_.header->events_begun.load() - capacity * 3 / 4);
    const EventEntry& entry = view_.event(next_);
    const bool is_first = entry.is_first.load();
    const uint64_t lost = entry.lost_earlier.load();
    Event gone{.kind = EventKind::kDropped,
               .time_ns = entry.time_ns.load(),
               .lost_count = lost - lost_told_,
               .certainty = Certainty::kEstimated,
               .reason = "forgotten",
               .text =
                   "more has happened than the ring keeps, so the causes and places are gone; "
                   "`rdmactl get` has the counts"};
    if (!is_first || !StillThere(view_, next_)) continue;
    if (std::exchange(lost_told_, lost) >= lost) return std::nullopt;
    return gone;
  }
}

std::optional<Event> EventReader::Load(const View& view, uint64_t number) {
  const EventEntry& entry = view.event(number);
  // The writer stores the repeats last, so more of them always show that there is more to tell.
  const uint64_t repeat_count = entry.repeat_count.load();
  Event event{.kind = entry.kind.load(),
              .sequence = entry.sequence.load(),
              .time_ns = entry.time_ns.load(),
              .lost_count = entry.lost_count.load(),
              .certainty = entry.certainty.load(),
              .repeat_count = repeat_count};
  ReadText(view, entry.text.load(), event);
  return StillThere(view, number) ? std::optional(std::move(event)) : std::nullopt;
}

}  // namespace rdmad::ring
