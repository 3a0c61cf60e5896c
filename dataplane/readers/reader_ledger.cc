#include "dataplane/readers/reader_ledger.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"

namespace rdmad {

void ReaderLedger::Declare(const std::string& name, bool is_group) {
  const std::lock_guard lock(mutex_);
  if (Find(name) == nullptr) Open(ReaderKind::kNamed, name, nullptr, is_group);
  UpdateHolds();
}

absl::StatusOr<ReaderStats> ReaderLedger::Delete(const std::string& name, bool force) {
  const std::lock_guard lock(mutex_);
  Account* account = Find(name);
  if (account == nullptr) {
    return absl::NotFoundError(absl::StrFormat(
        "there is no reader %s; `rdmactl get` lists those that there are", Quote(name)));
  }
  if (!force) RDMAD_RETURN_IF_ERROR(CheckNothingPendingFor(*account));
  Evict(*account,
        absl::AbortedError(absl::StrFormat(
            "reader %s was deleted; attach again to read the frames that come from now on",
            Quote(name))));
  const uint64_t oldest = log_->oldest();
  ReaderStats last = StatsOf(*account, oldest, log_->end());
  Remove(*account);
  return last;
}

ReaderLedger::Counts ReaderLedger::Count() {
  const std::lock_guard lock(mutex_);
  for (Account& account : accounts_) Tend(account);
  Counts counts{.unread = CountUnread()};
  const uint64_t oldest = log_->oldest();
  // After that, so that none of them seems to have missed what it has released meanwhile.
  for (Account& account : accounts_) Settle(account);
  counts.frames = log_->end();
  for (const Account& account : accounts_) {
    counts.readers.push_back(StatsOf(account, oldest, counts.frames));
  }
  return counts;
}

uint64_t ReaderLedger::CountUnread() {
  const uint64_t oldest = log_->oldest();
  for (Account& account : accounts_) Settle(account);
  return oldest - seen_.CountBefore(oldest);
}

absl::Status ReaderLedger::CheckNothingPending() {
  const std::lock_guard lock(mutex_);
  for (Account& account : accounts_) RDMAD_RETURN_IF_ERROR(CheckNothingPendingFor(account));
  return absl::OkStatus();
}

void ReaderLedger::End(absl::Status why) {
  const std::lock_guard lock(mutex_);
  if (is_frozen_) return;
  if (!end_) end_ = std::move(why);
  log_->view().header->ended.store(1);
  for (Account& account : accounts_) Tend(account);
  for (const Account& account : accounts_) ring::Links::Wake(account.link, FrameLog::kNever);
  if (hooks_.wake_readers) hooks_.wake_readers();
}

void ReaderLedger::DiscardPending(const absl::Status& why) {
  const std::lock_guard lock(mutex_);
  for (Account& account : accounts_) {
    const uint64_t pending = PendingOf(account);
    if (!account.lossless() || pending == 0) continue;
    Evict(account,
          {why.code(), absl::StrFormat("%s, with %d frames that this reader had not released",
                                       why.message(), pending)});
  }
}

void ReaderLedger::DropHooks() {
  const std::lock_guard lock(mutex_);
  hooks_ = {};
}

bool ReaderLedger::TryNameBlocker(absl::FunctionRef<void(std::string_view)> name) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return false;
  for (Account& account : accounts_) {
    if (account.link.holds && PendingOf(account) >= log_->window()) {
      name(account.stats.name);
      break;
    }
  }
  return true;
}

void ReaderLedger::Attach(ReaderAttachment& attachment, const Reader::Options& options) {
  const std::lock_guard lock(mutex_);
  if (options.membership) {
    attachment.evicted = Join(attachment, options);
    return;
  }
  const bool is_named = !options.name.empty();
  Account* const known = is_named ? Find(options.name) : nullptr;
  if (known != nullptr && known->stats.group) {
    attachment.evicted = absl::FailedPreconditionError(absl::StrFormat(
        "%s is a group, which shares its frames out; join it as a member, or name another reader",
        Quote(options.name)));
    return;
  }
  if (known != nullptr) {
    Evict(*known, absl::AbortedError(absl::StrFormat(
                      "another client has attached as reader %s, and goes on from its first "
                      "unreleased frame; give each client a name of its own",
                      Quote(options.name))));
  }
  const ReaderKind unnamed = options.lossless ? ReaderKind::kLossless : ReaderKind::kLossy;
  const bool looks_back = options.start && known == nullptr;
  FoundStart start = looks_back ? FindStart(*log_, *options.start) : FoundStart();
  Account& account = known != nullptr ? *known
                                      : Open(is_named ? ReaderKind::kNamed : unnamed, options.name,
                                             looks_back ? &start : nullptr);
  if (known != nullptr) Resume(account, options.released_before);
  account.attachment = &attachment;
  account.gives_way = options.gives_way && account.stats.kind == ReaderKind::kLossless;
  account.stats.client = options.client;
  attachment.account = &account;
  attachment.name = account.stats.name;
  attachment.terms = {.first_sequence = account.settled,
                      .lost_earlier = account.lost_earlier,
                      .progress = known != nullptr && options.progress.next_sequence <= log_->end()
                                      ? options.progress
                                      : Progress(),
                      .is_new = known == nullptr,
                      .is_lossless = account.lossless(),
                      .is_waited_for = account.lossless() && !account.gives_way,
                      .channels = options.channels,
                      .end_at_start = options.start ? std::optional(log_->end()) : std::nullopt,
                      .start_is_gone = start.is_gone};
  attachment.cursor->released = account.settled;
  account.link.is_shared = attachment.is_shared;
  account.link.cursor = attachment.cursor;
  UpdateHolds();
}

void ReaderLedger::Detach(ReaderAttachment& attachment) {
  const std::lock_guard lock(mutex_);
  Account* const account = attachment.account;
  if (account == nullptr) return;
  if (account->dealer != nullptr) {
    account->dealer->Dismiss(attachment, absl::CancelledError("the member has gone"),
                             is_suspended_);
    return Tend(*account);
  }
  attachment.evicted = absl::CancelledError("the reader has gone");
  // A log that has ended stays as it is, so its reader may finish it alone.
  if (!end_) attachment.cursor->dismissed.store(1);
  Unplug(*account);
  if (account->stats.kind != ReaderKind::kNamed) Remove(*account);
}

void ReaderLedger::SetSocket(ReaderAttachment& attachment, int socket) {
  const std::lock_guard lock(mutex_);
  if (attachment.account == nullptr) return;
  (attachment.dealer != nullptr ? attachment.dealer->LinkOf(attachment) : attachment.account->link)
      .socket = socket;
}

absl::Status ReaderLedger::Follow(ReaderAttachment& attachment, bool has_released) {
  const std::lock_guard lock(mutex_);
  if (attachment.account != nullptr) Tend(*attachment.account);
  if (attachment.account == nullptr) return attachment.evicted;
  Settle(*attachment.account);
  // It may wait for room, which another of its threads has now made.
  if (attachment.dealer != nullptr && attachment.is_shared && has_released) {
    ring::Links::Wake(attachment.dealer->LinkOf(attachment), FrameLog::kNever);
  }
  if (seen_.is_crowded()) CountUnread();
  if (has_released) ResumeIfStarved();
  return absl::OkStatus();
}

void ReaderLedger::CountIgnoredRelease(ReaderAttachment& attachment) {
  const std::lock_guard lock(mutex_);
  if (attachment.account != nullptr) ++attachment.account->stats.ignored_releases;
}

std::optional<absl::Status> ReaderLedger::EndingFor(const ReaderAttachment& attachment) {
  const std::lock_guard lock(mutex_);
  return attachment.account != nullptr ? end_ : std::nullopt;
}

ReaderLedger::Account* ReaderLedger::Find(const std::string& name) {
  const auto found = std::ranges::find_if(
      accounts_, [&](const Account& account) { return account.stats.name == name; });
  return found == accounts_.end() ? nullptr : &*found;
}

ReaderLedger::Account& ReaderLedger::Open(ReaderKind kind, const std::string& name,
                                          FoundStart* start, bool is_group) {
  Account& account = accounts_.emplace_back();
  // The worker may be running, so the hold comes first and the reader starts at a later end.
  account.link.released = start != nullptr ? start->sequence : log_->end();
  account.link.holds = kind != ReaderKind::kLossy;
  log_->links().Add(account.link);
  if (start != nullptr) {
    if (account.link.holds) log_->NoteEarlierHold();
    start->KeepFrom(log_->oldest());
  }
  account.link.released = account.settled = start != nullptr ? start->sequence : log_->end();
  account.stats = {.name = name.empty() ? absl::StrFormat("#%d", ++unnamed_count_) : name,
                   .kind = kind,
                   .start_sequence = account.settled};
  if (is_group) account.stats.group.emplace();
  // A crash may have left that of an earlier one with this name.
  RemoveTable(account);
  account.lost_earlier = ring::EventReader::LostEarlier(log_->view(), account.settled).value_or(0);
  // A failure is left to the next Checkpoint.
  if (kind == ReaderKind::kNamed) WriteCursors().IgnoreError();
  return account;
}

void ReaderLedger::Remove(Account& account) {
  const bool is_named = account.stats.kind == ReaderKind::kNamed;
  RemoveTable(account);
  log_->links().Remove(account.link);
  accounts_.remove_if([&](const Account& other) { return &other == &account; });
  if (is_named) WriteCursors().IgnoreError();
  UpdateHolds();
}

void ReaderLedger::Evict(Account& account, absl::Status why) {
  if (account.dealer != nullptr) {
    account.dealer->DismissAll(why, /*keeps_frames=*/true);
    if (hooks_.wake_readers) hooks_.wake_readers();
  }
  if (account.attachment == nullptr) return;
  account.attachment->evicted = std::move(why);
  account.attachment->cursor->dismissed.store(1);
  Unplug(account);
  if (hooks_.wake_readers) hooks_.wake_readers();
}

void ReaderLedger::Unplug(Account& account) {
  ReaderAttachment& attachment = *account.attachment;
  log_->links().Follow(account.link);
  ring::Links::Wake(account.link, FrameLog::kNever);
  log_->links().Unplug(account.link);
  Settle(account);
  const ReaderStats last = StatsOf(account, 0, account.settled);
  account.stats.delivered = last.delivered;
  account.stats.filtered = last.filtered;
  account.stats.missed = last.missed;
  account.filtered = account.missed = 0;
  account.lost_earlier =
      ring::EventReader::LostEarlier(log_->view(), account.settled).value_or(account.lost_earlier);
  account.attachment = nullptr;
  attachment.account = nullptr;
  StoreCursor(account);
  ResumeIfStarved();
}

void ReaderLedger::Settle(Account& account) {
  if (account.dealer != nullptr) {
    const uint64_t settled = log_->links().Follow(account.link);
    seen_.Add(account.settled, settled);
    account.stats.missed =
        std::min(account.dealer->missed(), settled - account.stats.start_sequence);
    if (std::exchange(account.settled, settled) != settled) StoreCursor(account);
  }
  if (account.attachment == nullptr) return;
  const uint64_t settled = log_->links().Follow(account.link);
  const ring::Cursor& cursor = *account.attachment->cursor;
  const uint64_t all = settled - account.attachment->terms.first_sequence;
  account.filtered = std::min(cursor.filtered.load(), all);
  const uint64_t missed = std::min(cursor.missed.load(), all - account.filtered);
  // A cursor says how many frames were skipped, and not which. It is the oldest that go.
  const uint64_t skipped =
      account.attachment->terms.is_waited_for ? 0 : missed - std::min(missed, account.missed);
  seen_.Add(account.settled + std::min(skipped, settled - account.settled), settled);
  account.missed = missed;
  if (std::exchange(account.settled, settled) != settled) StoreCursor(account);
}

void ReaderLedger::Resume(Account& account, uint64_t released_before) {
  if (released_before <= account.settled || released_before > log_->end()) return;
  seen_.Add(account.settled, released_before);
  account.link.released = account.settled = released_before;
  account.lost_earlier =
      ring::EventReader::LostEarlier(log_->view(), account.settled).value_or(account.lost_earlier);
  StoreCursor(account);
}

void ReaderLedger::UpdateHolds() {
  const bool is_alone = std::ranges::count_if(accounts_, &Account::lossless) == 1;
  for (Account& account : accounts_) {
    if (account.gives_way) account.link.holds = is_alone;
  }
  has_unnamed_ =
      (has_unnamed_ && is_suspended_) || std::ranges::any_of(accounts_, [](const Account& account) {
        return account.stats.kind == ReaderKind::kLossless && !account.gives_way;
      });
  if (cursors_ != nullptr) cursors_->SetHasUnnamed(has_unnamed_);
  ResumeIfStarved();
}

void ReaderLedger::ResumeIfStarved() {
  if (log_->TakeStarved() && !end_ && hooks_.resume_receiving) hooks_.resume_receiving();
}

ReaderStats ReaderLedger::StatsOf(const Account& account, uint64_t oldest, uint64_t end) const {
  ReaderStats stats = account.stats;
  stats.attached = account.attachment != nullptr;
  if (!stats.attached) stats.client.clear();
  if (account.dealer != nullptr) {
    stats.group = account.dealer->stats();
    stats.attached = !stats.group->members.empty();
  }
  stats.filtered += account.filtered;
  stats.missed += account.missed;
  stats.delivered = account.settled - stats.start_sequence - stats.filtered - stats.missed;
  // A lossy reader has missed what is retired, though it learns that only when it next reads.
  const uint64_t first_pending = std::max(account.settled, oldest);
  stats.missed += first_pending - account.settled;
  stats.pending = end - first_pending;
  stats.blocking =
      account.link.holds && stats.pending + log_->unfinished() >= log_->window() && !end_;
  return stats;
}

uint64_t ReaderLedger::PendingOf(Account& account) {
  const uint64_t first = std::max(log_->links().Follow(account.link), log_->oldest());
  return log_->end() - first;
}

absl::Status ReaderLedger::CheckNothingPendingFor(Account& account) {
  const uint64_t pending = PendingOf(account);
  if (!account.lossless() || pending == 0) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrFormat(
      "reader %s has %d frames that it has not released; let it read them, or discard them with "
      "force (--force)",
      Quote(account.stats.name), pending));
}

}  // namespace rdmad
