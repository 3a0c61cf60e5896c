#include "ring/reader.h"

#include <algorithm>

#include "ring/racy.h"

namespace rdmad::ring {
namespace {

// So that a batch fits in one gRPC message, also with the names of its headers' fields.
constexpr size_t kMostRecordBytes = 512 << 10;
constexpr size_t kRecordOverheadBytes = 4096;

template <typename T>
void Keep(std::vector<T>& column, size_t begin, size_t end) {
  if (column.empty()) return;
  column.resize(end);
  column.erase(column.begin(), column.begin() + begin);
}

}  // namespace

Reader::Reader(const View& view, Cursor& cursor, const Terms& terms, std::string name)
    : view_(view),
      cursor_(cursor),
      terms_(terms),
      takes_all_(terms.channels.all()),
      name_(std::move(name)),
      member_(terms.place ? std::make_unique<Member>(view, *terms.place) : nullptr),
      news_seen_(view.header->news.load()),
      events_(view, terms.start(), terms.is_new, terms.lost_earlier),
      next_(terms.start().next_sequence),
      released_(terms.first_sequence) {
  if (events_.has_unread()) news_seen_ = kNever;
  if (member_ != nullptr && terms.is_new) member_->SkipLosses(events_.lost_told());
}

void Reader::Peek(Batch& batch, size_t most_frames) {
  const Header& header = *view_.header;
  news_seen_ = header.news.load();
  has_ended_ = header.ended.load() != 0;
  // Half for a lossless one, so that one batch can arrive while another is held.
  const uint64_t room =
      terms_.is_lossless ? header.window.load(std::memory_order_relaxed) / 2 : view_.mask + 1;
  if (view_.image_record_bytes != 0)
    most_frames = std::min<size_t>(
        most_frames, kMostRecordBytes / (view_.image_record_bytes + kRecordOverheadBytes));
  most_frames = std::max<uint64_t>(1, std::min<uint64_t>(most_frames, room));
  if (member_ != nullptr) return PeekAtDeal(batch, most_frames);
  uint64_t begin = next();
  if (!terms_.is_waited_for) begin = std::max(begin, view_.trailer->oldest.load());
  while (true) {
    end_seen_ = header.end.load();
    // A dismissed reader races too, and learns that afterwards.
    ReadRacily(!terms_.is_waited_for, [&] {
      batch.end_sequence = Fill(batch, begin, std::min(end_seen_, begin + most_frames));
    });
    if (terms_.is_waited_for || view_.trailer->StillHolds(begin)) break;
    // Starting again from the very oldest frame would lose the same race again.
    const uint64_t oldest = view_.trailer->oldest.load();
    begin = oldest + (header.end.load() - oldest) / 2;
  }
  batch.missed = begin - next();
}

void Reader::PeekAtDeal(Batch& batch, size_t most_frames) {
  has_ended_ = member_->IsOver();
  Member::Deal deal = member_->Next(has_ended_ ? 0 : most_frames);
  end_seen_ = view_.header->end.load();
  // Events come only before a batch's first frame, which no program can stop short of.
  const uint64_t end =
      std::min({deal.end, deal.first + most_frames, events_.NextAfter(deal.first)});
  batch.end_sequence = Fill(batch, deal.first, end);
  batch.missed = 0;
  batch.is_repeat = deal.is_repeat;
  dealt_loss_ = std::move(deal.loss);
}

uint64_t Reader::Fill(Batch& batch, uint64_t begin, uint64_t end) const {
  batch.rows.resize(end - begin);
  Row* const first = batch.rows.data();
  Row* row = first;
  const Frame* const frames = view_.frames;
  const uint64_t mask = view_.mask;
  uint64_t sequence = begin;
  for (; sequence < end; ++sequence) {
    *row = {sequence, frames[sequence & mask]};
    if (!takes_all_ && !terms_.channels[row->frame.channel % Frame::kChannelCount]) continue;
    if (row->frame.kind != first->frame.kind) break;
    ++row;
  }
  batch.rows.resize(row - first);
  batch.metadata.clear();
  batch.sources.clear();
  if (view_.metadata != nullptr && row != first && first->frame.kind == FrameKind::kPage) {
    for (const Row& page : batch.rows)
      batch.metadata.push_back(view_.metadata[page.sequence & mask]);
  }
  if (view_.sources != nullptr) {
    for (const Row& each : batch.rows) batch.sources.push_back(view_.sources[each.sequence & mask]);
  }
  if (view_.image_records != nullptr) {
    batch.image_records.clear();
    for (const Row& each : batch.rows) {
      const std::byte* const record = view_.image_record(each.sequence);
      batch.image_records.insert(batch.image_records.end(), record,
                                 record + view_.image_record_bytes);
    }
  }
  return sequence;
}

void Reader::Take(Batch& batch, size_t begin, size_t end, bool flush) {
  const uint64_t first = next() + batch.missed;
  if (end < batch.rows.size()) batch.end_sequence = batch.rows[end].sequence;
  if (begin > 0 || end < batch.rows.size()) {
    Keep(batch.rows, begin, end);
    Keep(batch.metadata, begin, end);
    Keep(batch.sources, begin, end);
    Keep(batch.image_records, begin * view_.image_record_bytes, end * view_.image_record_bytes);
  }
  batch.missed += begin;
  if (member_ == nullptr && batch.end_sequence > next()) {
    Advance(first, batch.end_sequence, batch.missed, end);
  }
  const bool has_all = has_ended_ && batch.end_sequence == end_seen_;
  AddEvents(batch, flush || has_all);
  if (member_ != nullptr) member_->Give(end);
  if (dealt_loss_) batch.events.push_back(*std::exchange(dealt_loss_, std::nullopt));
  has_told_last_ = batch.is_last = has_all && batch.rows.empty();
}

// It has skipped to `first`, and looked at the frames from there to `end`, of which it wanted some.
void Reader::Advance(uint64_t first, uint64_t end, uint64_t missed, uint64_t wanted) {
  const std::lock_guard lock(mutex_);
  if (!terms_.is_lossless) {
    cursor_.filtered.store(filtered_ += end - first - wanted, std::memory_order_relaxed);
  } else if (first > next()) {
    // The frames that it had are gone with those that it has skipped.
    Settle(next());
    released_.store(first);
  }
  if (missed > 0) cursor_.missed.store(missed_ += missed, std::memory_order_relaxed);
  next_.store(end, std::memory_order_release);
  if (!terms_.is_lossless) {
    released_.store(end, std::memory_order_relaxed);
    cursor_.released.store(end, std::memory_order_release);
  } else if (!takes_all_ || missed > 0) {
    Settle(released_.load());
  }
}

void Reader::AddEvents(Batch& batch, bool flush) {
  batch.events.clear();
  const size_t known = untold_.size();
  const uint64_t before = batch.rows.empty() ? batch.end_sequence + 1 : batch.end_sequence;
  events_.Read(before, end_seen_, untold_);
  if (member_ != nullptr) member_->Sift(untold_, known, events_.lost_told());
  // Those before the next frame are left for the next batch, so there is still news.
  if (!batch.rows.empty() && events_.has_unread()) news_seen_ = kNever;
  if (untold_.empty() || (untold_.size() == known && batch.rows.empty() && !flush)) return;

  std::vector<Event> events;
  bool is_alarm = false;
  for (Event& event : untold_) {
    if (event.kind == EventKind::kBlocked && event.reason == name_) continue;
    const auto following = std::ranges::lower_bound(batch.rows, event.sequence, {}, &Row::sequence);
    event.sequence = following != batch.rows.end() ? following->sequence : batch.end_sequence;
    // That a failure is over matters as much as the failure did.
    is_alarm |= event.kind == EventKind::kReset ? has_told_failure_ : !IsRoutine(event);
    MergeEvent(std::move(event), events);
  }
  untold_.clear();
  if (batch.rows.empty() && !is_alarm && !flush) {
    untold_ = std::move(events);
    return;
  }
  for (const Event& event : events) {
    if (event.kind == EventKind::kFailed) has_told_failure_ = true;
    if (event.kind == EventKind::kReset || event.kind == EventKind::kDaemonRestarted) {
      has_told_failure_ = false;
    }
  }
  batch.events = std::move(events);
}

bool Reader::PrepareToWait(uint64_t frames, Cursor::Waiting how) {
  const uint64_t wake_at = member_ == nullptr ? next() + frames : member_->has_room() ? 0 : kNever;
  cursor_.wake_at.store(wake_at, std::memory_order_relaxed);
  cursor_.waiting.store(how);
  const bool has_got_room = wake_at == kNever && member_ != nullptr && member_->has_room();
  if (!has_got_room && !HasNews(frames)) return true;
  cursor_.waiting.store(Cursor::kAwake, std::memory_order_relaxed);
  return false;
}

bool Reader::ReleaseBefore(uint64_t sequence) {
  if (member_ != nullptr) return member_->ReleaseFirst(sequence);
  const std::lock_guard lock(mutex_);
  if (sequence > next()) return false;
  if (sequence > released_.load()) Settle(sequence);
  return true;
}

// Goes on past `sequence` over frames that the filter kept from the caller, who cannot release
// them.
void Reader::Settle(uint64_t sequence) {
  if (!takes_all_) {
    uint64_t settled = released_.load();
    ReadRacily(!terms_.is_waited_for, [&] {
      for (const uint64_t end = next(); settled < end; ++settled) {
        const bool wanted = terms_.channels[view_.frame(settled).channel % Frame::kChannelCount];
        if (wanted && settled >= sequence) break;
        filtered_ += wanted ? 0 : 1;
      }
    });
    cursor_.filtered.store(filtered_, std::memory_order_relaxed);
    sequence = settled;
  }
  released_.store(sequence, std::memory_order_relaxed);
  cursor_.released.store(sequence);
}

void Reader::NoteMissed(uint64_t count) {
  if (member_ != nullptr) return member_->NoteMissed(count);
  const std::lock_guard lock(mutex_);
  const uint64_t given = next() - terms_.first_sequence - filtered_;
  missed_ = std::min(missed_ + std::min(count, given), given);
  cursor_.missed.store(missed_, std::memory_order_relaxed);
}

}  // namespace rdmad::ring
