// How a ReaderLedger serves its groups.

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "dataplane/readers/reader_ledger.h"

namespace rdmad {

absl::Status ReaderLedger::Join(ReaderAttachment& attachment, const Reader::Options& options) {
  Account* const known = Find(options.name);
  if (known != nullptr && !known->stats.group) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "%s is a named reader, and no group; attach as that reader, or name another group",
        Quote(options.name)));
  }
  if (is_frozen_) return *end_;
  Account& account = known != nullptr
                         ? *known
                         : Open(ReaderKind::kNamed, options.name, nullptr, /*is_group=*/true);
  const auto seat = [&]() -> absl::Status {
    if (account.dealer == nullptr) {
      const state::Path path =
          cursors_path_.empty() ? "" : state::TableOf(cursors_path_, options.name);
      RDMAD_ASSIGN_OR_RETURN(auto file, TableFile::Create(path, log_->view().shape()));
      TakeTable(account, std::move(file));
    }
    Tend(account);
    return account.dealer->Seat(attachment, options);
  };
  if (absl::Status seated = seat(); !seated.ok()) {
    if (known == nullptr) Remove(account);
    return seated;
  }
  attachment.account = &account;
  attachment.dealer = account.dealer;
  attachment.name = options.name;
  attachment.terms = {.first_sequence = account.settled,
                      .lost_earlier = account.lost_earlier,
                      .is_new = known == nullptr,
                      .is_lossless = true,
                      .is_waited_for = true,
                      .channels = options.channels,
                      .place = attachment.terms.place};
  UpdateHolds();
  return absl::OkStatus();
}

void ReaderLedger::TakeTable(Account& account, std::unique_ptr<TableFile> file) {
  account.dealer =
      std::make_shared<Dealer>(std::move(file), log_->view(), log_->links(), account.link);
}

void ReaderLedger::RemoveTable(const Account& account) {
  if (!account.stats.group || cursors_path_.empty()) return;
  state::RemoveFile(state::TableOf(cursors_path_, account.stats.name)).IgnoreError();
}

void ReaderLedger::Hear(ReaderAttachment& attachment, Reader::Word word) {
  const std::lock_guard lock(mutex_);
  if (word == Reader::Word::kLeaving) {
    attachment.leaves_in_order = true;
  } else if (attachment.dealer != nullptr && attachment.account != nullptr) {
    attachment.dealer->KeepAlive(attachment);
  }
}

void ReaderLedger::Tend(Account& account) {
  if (account.dealer == nullptr || is_frozen_) return;
  if (account.dealer->Tend(Clock::now()) && hooks_.wake_readers) hooks_.wake_readers();
  const uint64_t before = account.settled;
  Settle(account);
  // Not only a release frees slots, and the members of an earlier daemon cannot say that they have.
  if (account.settled != before) ResumeIfStarved();
}

}  // namespace rdmad
