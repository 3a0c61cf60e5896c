#include "dataplane/readers/dealer.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"

namespace rdmad {

using ring::DealTable;
using ring::kNever;
using ring::Repeat;

Dealer::Dealer(std::unique_ptr<TableFile> file, const ring::View& view, ring::Links& links,
               ring::Link& account)
    : file_(std::move(file)),
      header_(*view.header),
      links_(links),
      account_(account),
      link_{DealTable(file_->memory(), view)} {
  const uint64_t released = account.released.load();
  const DealTable::Top start{static_cast<uint32_t>(released)};
  if (table_.head().magic != DealTable::Head().magic)
    new (&table_.head()) DealTable::Head{.top = start};
  Adopt();
  if (table_.top() < released || table_.top() > table_.end()) table_.head().top = start;
  account.group = &link_;
}

void Dealer::Adopt() {
  occupants_.resize(std::min(table_.head().seat_count.load(), DealTable::kSeatCount));
  for (uint32_t i = 0; i < occupants_.size(); ++i) {
    ring::Seat& seat = table_.seat(i);
    seat.cursor.dismissed = 1;
    occupants_[i] = {.hold_timeout = std::chrono::nanoseconds(seat.hold_timeout_ns.load()),
                     .since = Clock::now()};
    link_.seats[i].holds = occupants_[i].hold_timeout.count() > 0;
  }
  link_.seat_count = occupants_.size();
  table_.head().finished = 0;
  ChangeEpoch();
  CountMembers();
  ReviewRepeats();
}

absl::Status Dealer::Seat(ReaderAttachment& attachment, const Reader::Options& options) {
  for (uint32_t i = 0; i < DealTable::kSeatCount; ++i) {
    ring::Link& link = link_.seats[i];
    if (link.holds) continue;
    RDMAD_ASSIGN_OR_RETURN(attachment.table, file_->Reserve(i));
    if (!attachment.table.valid()) continue;
    // Its last member may have taken one after it was dismissed.
    ReviewRepeats();
    // The worker may still be looking at what that one held.
    links_.Await();
    const Reader::Membership& membership = *options.membership;
    ring::Seat& seat = *new (&table_.seat(i)) ring::Seat();
    occupants_.resize(std::max<size_t>(occupants_.size(), i + 1));
    occupants_[i] = {&attachment, options.client, membership.hold_timeout, 0, Clock::now()};
    table_.head().seat_count = link_.seat_count = occupants_.size();
    seat.hold_timeout_ns = membership.hold_timeout.count();
    link.is_shared = attachment.is_shared;
    link.cursor = attachment.cursor = &seat.cursor;
    link.holds = true;
    attachment.terms.place = {file_->memory(), i, membership.most_held};
    attachment.member_name = absl::StrFormat("#%d", ++joined_count_);
    CountMembers();
    return absl::OkStatus();
  }
  return absl::ResourceExhaustedError(absl::StrFormat(
      "a group may have %d members; end some, or spread the frames over more endpoints",
      DealTable::kSeatCount));
}

void Dealer::Dismiss(ReaderAttachment& attachment, absl::Status why, bool keeps_frames) {
  const uint32_t seat = attachment.terms.place->seat;
  Unseat(seat, std::move(why));
  if (!keeps_frames) TakeBack(seat, !attachment.leaves_in_order);
}

void Dealer::DismissAll(const absl::Status& why, bool keeps_frames) {
  for (const Occupant& occupant : occupants_) {
    if (occupant.attachment != nullptr) Dismiss(*occupant.attachment, why, keeps_frames);
  }
}

void Dealer::Unseat(uint32_t seat, absl::Status why) {
  ReaderAttachment& attachment = *std::exchange(occupants_[seat].attachment, nullptr);
  attachment.evicted = std::move(why);
  attachment.account = nullptr;
  attachment.cursor->dismissed.store(1);
  ChangeEpoch();
  ring::Links::Wake(link_.seats[seat], kNever);
  links_.Unplug(link_.seats[seat]);
  CountMembers();
  has_news_ = true;
}

void Dealer::TakeBack(uint32_t index, bool is_blamed) {
  ring::Seat& seat = table_.seat(index);
  const uint64_t top = table_.top();
  // It may have been about to take frames that another has since released. So this holds all that
  // may still be there, and then asks what is.
  link_.repeats_from = 0;
  links_.Await();
  const uint64_t released = account_.released.load();
  std::vector<uint64_t> sequences;
  for (const std::atomic<ring::Seat::Run>& place : seat.runs) {
    const ring::Seat::Run run = place.load();
    const uint64_t first = ring::Unwrap(run.first, table_.end());
    const uint64_t end = std::min(top, first + std::min(run.count, ring::Seat::kMostHeld));
    for (uint64_t next = std::max(first, released); next < end; ++next) sequences.push_back(next);
  }
  AddRepeats(std::move(sequences), is_blamed);
  for (std::atomic<Repeat>& place : table_.repeats()) {
    Repeat found = place.load();
    if (found.state != Repeat::kTaken || found.seat != index) continue;
    const auto deaths = static_cast<uint8_t>(found.deaths + is_blamed);
    place.compare_exchange_strong(found, {found.sequence, 0, deaths, Repeat::kFree});
  }
  if (is_blamed || seat.cursor.released.load() < seat.taken.load())
    table_.head().losses_left += seat.losses.exchange(0);
  seat.hold_timeout_ns = 0;
  ReviewRepeats();
  link_.seats[index].holds = false;
  has_news_ = true;
}

void Dealer::AddRepeats(std::vector<uint64_t> sequences, bool is_blamed) {
  if (sequences.empty()) return;
  std::vector<uint32_t> known;
  for (const std::atomic<Repeat>& place : table_.repeats()) {
    if (const Repeat found = place; found.state != Repeat::kDone) known.push_back(found.sequence);
  }
  std::ranges::sort(known);
  std::ranges::sort(sequences);
  const std::span<std::atomic<Repeat>> places = table_.repeat_places();
  size_t next = 0;
  for (const uint64_t sequence : sequences) {
    const auto low = static_cast<uint32_t>(sequence);
    if (std::ranges::binary_search(known, low)) continue;
    while (next < places.size() && places[next].load().state != Repeat::kDone) ++next;
    // There is a place for every frame of the ring, unless a member has spoilt them.
    if (next == places.size()) break;
    table_.head().repeat_count = std::max(table_.repeats().size(), next + 1);
    places[next] = {low, 0, is_blamed, Repeat::kFree};
  }
}

std::vector<bool> Dealer::ReviewRepeats() {
  std::vector<bool> holders(occupants_.size());
  const std::span<std::atomic<Repeat>> repeats = table_.repeats();
  uint64_t first = kNever;
  size_t count = 0;
  for (size_t i = 0; i < repeats.size(); ++i) {
    Repeat found = repeats[i].load();
    if (found.state == Repeat::kDone) continue;
    first = std::min(first, ring::Unwrap(found.sequence, table_.end()));
    count = i + 1;
    if (found.state != Repeat::kTaken) continue;
    if (found.seat < holders.size() && link_.seats[found.seat].holds) {
      holders[found.seat] = true;
    } else {
      has_news_ |= repeats[i].compare_exchange_strong(
          found, {found.sequence, 0, found.deaths, Repeat::kFree});
    }
  }
  if (count != repeats.size()) table_.head().repeat_count = count;
  link_.repeats_from = first;
  return holders;
}

bool Dealer::Tend(Clock::time_point now) {
  const std::vector<bool> holds_repeat = ReviewRepeats();
  for (uint32_t seat = 0; seat < occupants_.size(); ++seat) {
    if (link_.seats[seat].holds) Watch(seat, holds_repeat[seat], now);
  }
  if (header_.ended.load() != 0 && links_.Follow(account_) == table_.end()) {
    has_news_ |= table_.head().finished.exchange(1) == 0;
  }
  // A member that the worker has woken for a frame may not have come for it.
  const bool has_news = std::exchange(has_news_, false);
  return link_.Wake(has_news ? kNever : table_.end()) || has_news;
}

void Dealer::Watch(uint32_t index, bool holds_repeat, Clock::time_point now) {
  Occupant& occupant = occupants_[index];
  ring::Seat& seat = table_.seat(index);
  const bool holds = holds_repeat || seat.held_from.load() != kNever;
  const uint64_t signs = seat.cursor.released.load() + seat.signs_of_life.load();
  if (std::exchange(occupant.signs, signs) != signs || !holds) occupant.since = now;
  const bool hangs = now - occupant.since > occupant.hold_timeout;
  if (hangs) seat.has_hung = 1;
  if (occupant.attachment == nullptr) {
    const bool is_gone = !file_->IsInUse(index);
    if (is_gone) table_.head().losses_left += seat.losses.exchange(0);
    if (hangs || !holds || is_gone) TakeBack(index, /*is_blamed=*/false);
  } else if (hangs) {
    Unseat(index, absl::AbortedError(absl::StrFormat(
                      "this member of group %s has released no frame for %s, so others get those "
                      "that it held; if the work takes that long, raise hold_timeout",
                      Quote(occupant.attachment->name), FormatDuration(occupant.hold_timeout))));
    TakeBack(index, /*is_blamed=*/true);
  }
}

void Dealer::ChangeEpoch() {
  std::atomic<DealTable::Top>& top = table_.head().top;
  for (DealTable::Top known = top;
       !top.compare_exchange_weak(known, {known.sequence, known.epoch + 1});) {
  }
}

void Dealer::CountMembers() {
  table_.head().member_count =
      occupants_.size() - std::ranges::count(occupants_, nullptr, &Occupant::attachment);
}

GroupStats Dealer::stats() const {
  GroupStats stats{.repeated = table_.head().repeated.load()};
  for (uint32_t i = 0; i < occupants_.size(); ++i) {
    if (occupants_[i].attachment == nullptr) continue;
    const uint64_t released = table_.seat(i).cursor.released.load();
    const uint64_t taken = std::max(table_.seat(i).taken.load(), released);
    stats.members.push_back(
        {occupants_[i].attachment->member_name, occupants_[i].client, released, taken - released});
  }
  return stats;
}

}  // namespace rdmad
