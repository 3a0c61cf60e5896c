// How a ReaderLedger keeps its named readers' places for the next process.
#include <unistd.h>

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "dataplane/readers/reader_ledger.h"

namespace rdmad {
namespace {

// Without its name, which never changes.
state::KeptReader PlaceOf(const ReaderAccount& account) {
  return {.start_sequence = account.stats.start_sequence,
          .released = account.settled,
          .filtered = account.stats.filtered + account.filtered,
          .missed = account.stats.missed + account.missed,
          .lost_earlier = account.lost_earlier,
          .is_group = account.stats.group.has_value()};
}

}  // namespace

absl::Status ReaderLedger::Restore(const state::Cursors& cursors) {
  const std::lock_guard lock(mutex_);
  seen_.Add(0, log_->oldest());
  for (const state::KeptReader& kept : cursors.named) {
    if (std::max(kept.released, kept.start_sequence) > log_->end() || Find(kept.name) != nullptr) {
      return absl::DataLossError(
          absl::StrFormat("its files disagree: reader %s is at frame %d, and there are %d",
                          Quote(kept.name), kept.released, log_->end()));
    }
    Account& account = Open(ReaderKind::kNamed, kept.name, nullptr, kept.is_group);
    // The worker may have seen releases that were not yet noted.
    account.link.released = account.settled =
        std::max({kept.released, kept.start_sequence, log_->oldest()});
    account.lost_earlier =
        ring::EventReader::LostEarlier(log_->view(), account.settled).value_or(kept.lost_earlier);
    ReaderStats& stats = account.stats;
    const uint64_t all = account.settled - (stats.start_sequence = kept.start_sequence);
    stats.filtered = std::min(kept.filtered, all);
    stats.missed = std::min(kept.missed, all - stats.filtered);
    seen_.Add(stats.start_sequence, account.settled);
  }
  return absl::OkStatus();
}

absl::Status ReaderLedger::KeepIn(const state::Path& path) {
  const std::lock_guard lock(mutex_);
  cursors_path_ = path;
  for (Account& account : accounts_) {
    if (!account.stats.group) continue;
    auto file = TableFile::Find(state::TableOf(path, account.stats.name), log_->view().shape());
    if (file != nullptr) TakeTable(account, std::move(file));
  }
  return WriteCursors();
}

absl::Status ReaderLedger::Checkpoint(bool anew) {
  const std::lock_guard lock(mutex_);
  for (Account& account : accounts_) {
    if (account.stats.kind != ReaderKind::kNamed ||
        (account.attachment == nullptr && account.dealer == nullptr))
      continue;
    Settle(account);
    account.lost_earlier = ring::EventReader::LostEarlier(log_->view(), account.settled)
                               .value_or(account.lost_earlier);
    StoreCursor(account);
  }
  return anew || cursors_ == nullptr ? WriteCursors() : absl::OkStatus();
}

void ReaderLedger::Suspend() {
  const std::lock_guard lock(mutex_);
  is_suspended_ = true;
}

absl::Status ReaderLedger::Freeze() {
  const std::lock_guard lock(mutex_);
  const absl::Status why = absl::UnavailableError("rdmad is shutting down");
  for (Account& account : accounts_) Evict(account, why);
  if (!end_) end_ = why;
  is_frozen_ = true;
  absl::Status written = cursors_ == nullptr ? WriteCursors() : absl::OkStatus();
  cursors_path_.clear();
  cursors_.reset();
  return written;
}

void ReaderLedger::Forget() {
  const std::lock_guard lock(mutex_);
  if (cursors_path_.empty()) return;
  for (const Account& account : accounts_) RemoveTable(account);
  cursors_.reset();
  const state::Path path = std::exchange(cursors_path_, {});
  if (!state::CursorFile::Write(path, {}).ok()) unlink(path.c_str());
}

absl::Status ReaderLedger::WriteCursors() {
  if (cursors_path_.empty()) return absl::OkStatus();
  state::Cursors cursors{.has_unnamed = has_unnamed_};
  for (Account& account : accounts_) {
    if (account.stats.kind != ReaderKind::kNamed) continue;
    account.place = cursors.named.size();
    cursors.named.emplace_back(PlaceOf(account)).name = account.stats.name;
  }
  cursors_.reset();
  RDMAD_ASSIGN_OR_RETURN(cursors_, state::CursorFile::Write(cursors_path_, cursors));
  return absl::OkStatus();
}

void ReaderLedger::StoreCursor(const Account& account) {
  if (cursors_ != nullptr && account.place) cursors_->Update(*account.place, PlaceOf(account));
}

}  // namespace rdmad
