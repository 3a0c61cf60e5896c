#include "dataplane/readers/reader_ledger.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"

namespace rdmad {

void ReaderLedger::Declare(const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (Find(name) == nullptr) Open(ReaderKind::kNamed, name);
}

absl::StatusOr<ReaderStats> ReaderLedger::Delete(const std::string& name, bool force) {
  const std::lock_guard lock(mutex_);
  Account* account = Find(name);
  if (account == nullptr) {
    return absl::NotFoundError(
        absl::StrFormat("there is no reader %s; `rdmactl get` lists the %d that there are",
                        Quote(name), accounts_.size()));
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
  const uint64_t oldest = log_->oldest();
  Counts counts{.frames = log_->end(), .unread = oldest - seen_.CountBefore(oldest)};
  for (const Account& account : accounts_) {
    counts.readers.push_back(StatsOf(account, oldest, counts.frames));
  }
  return counts;
}

absl::Status ReaderLedger::CheckNothingPending() {
  const std::lock_guard lock(mutex_);
  for (const Account& account : accounts_) RDMAD_RETURN_IF_ERROR(CheckNothingPendingFor(account));
  return absl::OkStatus();
}

void ReaderLedger::End(absl::Status why) {
  const std::lock_guard lock(mutex_);
  if (!end_) end_ = std::move(why);
  if (hooks_.wake_readers) hooks_.wake_readers();
}

void ReaderLedger::DiscardPending(const absl::Status& why) {
  const std::lock_guard lock(mutex_);
  for (Account& account : accounts_) {
    if (!account.lossless() || account.settled == log_->end()) continue;
    Evict(account,
          {why.code(), absl::StrFormat("%s, with %d frames that this reader had not released",
                                       why.message(), log_->end() - account.settled)});
  }
}

void ReaderLedger::DropHooks() {
  const std::lock_guard lock(mutex_);
  hooks_ = {};
}

bool ReaderLedger::Attach(ReaderAttachment& attachment, ReaderKind kind, const std::string& name) {
  Account* const known = kind == ReaderKind::kNamed ? Find(name) : nullptr;
  if (known != nullptr) {
    Evict(*known, absl::AbortedError(absl::StrFormat(
                      "another client has attached as reader %s, and goes on from its first "
                      "unreleased frame; give each client a name of its own",
                      Quote(name))));
  }
  attachment.account = known != nullptr ? known : &Open(kind, name);
  attachment.account->attachment = &attachment;
  return known == nullptr;
}

void ReaderLedger::Detach(ReaderAttachment& attachment) {
  Account* const account = std::exchange(attachment.account, nullptr);
  if (account == nullptr) return;
  account->attachment = nullptr;
  if (account->stats.kind != ReaderKind::kNamed) Remove(*account);
}

void ReaderLedger::NoteSeen(uint64_t begin, uint64_t end) {
  seen_.Add(begin, end);
  seen_.CountBefore(log_->oldest());
}

ReaderLedger::Account* ReaderLedger::Find(const std::string& name) {
  const auto found = std::ranges::find_if(
      accounts_, [&](const Account& account) { return account.stats.name == name; });
  return found == accounts_.end() ? nullptr : &*found;
}

ReaderLedger::Account& ReaderLedger::Open(ReaderKind kind, const std::string& name) {
  // The worker may be running, so the hold comes first and the reader starts at a later end.
  if (kind != ReaderKind::kLossy) UpdateHold(log_->end());
  const uint64_t start = log_->end();
  accounts_.push_back(
      {.stats = {.name = name.empty() ? absl::StrFormat("#%d", ++unnamed_count_) : name,
                 .kind = kind,
                 .start_sequence = start},
       .settled = start});
  UpdateHold();
  return accounts_.back();
}

void ReaderLedger::Remove(Account& account) {
  accounts_.remove_if([&](const Account& other) { return &other == &account; });
  UpdateHold();
}

void ReaderLedger::Evict(Account& account, absl::Status why) {
  if (account.attachment == nullptr) return;
  *std::exchange(account.attachment, nullptr) = {.evicted = std::move(why)};
  if (hooks_.wake_readers) hooks_.wake_readers();
}

void ReaderLedger::UpdateHold(uint64_t at_most) {
  for (const Account& account : accounts_) {
    if (account.lossless()) at_most = std::min(at_most, account.settled);
  }
  if (log_->HoldFrom(at_most) && !end_ && hooks_.resume_receiving) hooks_.resume_receiving();
}

ReaderStats ReaderLedger::StatsOf(const Account& account, uint64_t oldest, uint64_t end) const {
  ReaderStats stats = account.stats;
  stats.attached = account.attachment != nullptr;
  if (!stats.attached) stats.client.clear();
  // A lossy reader has missed what is retired, though it learns that only when it next reads.
  const uint64_t first_pending = std::max(account.settled, oldest);
  stats.missed += first_pending - account.settled;
  stats.pending = end - first_pending;
  stats.blocking = account.lossless() && stats.pending >= log_->window() && !end_;
  return stats;
}

absl::Status ReaderLedger::CheckNothingPendingFor(const Account& account) const {
  const uint64_t pending = log_->end() - account.settled;
  if (!account.lossless() || pending == 0) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrFormat(
      "reader %s has %d frames that it has not released; let it read them, or discard them with "
      "force (--force)",
      Quote(account.stats.name), pending));
}

}  // namespace rdmad
