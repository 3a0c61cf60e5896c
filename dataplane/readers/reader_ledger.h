#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "dataplane/framing/frame_log.h"
#include "dataplane/reader_stats.h"
#include "dataplane/readers/seen_frames.h"

namespace rdmad {

struct ReaderAccount;

// Ties a Reader to its account. The ledger's lock guards it.
struct ReaderAttachment {
  // Null once the reader is thrown out, and then `evicted` says why.
  ReaderAccount* account = nullptr;
  absl::Status evicted;
};

struct ReaderAccount {
  bool lossless() const { return stats.kind != ReaderKind::kLossy; }

  // Only what does not follow from the rest is kept up to date.
  ReaderStats stats;
  // Frames below this are delivered, filtered or missed.
  uint64_t settled = 0;
  ReaderAttachment* attachment = nullptr;
};

// A frame log, and who holds what in it. Readers share it with the endpoint, and may outlive that.
// Thread-safe. The worker never takes its lock: it learns only where the first held frame is.
class ReaderLedger {
 public:
  // Both are called with the lock held.
  struct Hooks {
    // A reader has been thrown out, or the log has ended.
    std::function<void()> wake_readers;
    // Slots that the worker was waiting for are free. Never called after End.
    std::function<void()> resume_receiving;
  };

  ReaderLedger(std::unique_ptr<FrameLog> log, Hooks hooks)
      : log_(std::move(log)), hooks_(std::move(hooks)) {}

  FrameLog& log() const { return *log_; }

  // Makes a named reader that holds every frame from now on, unless it exists.
  void Declare(const std::string& name);
  // Without `force`, refuses to discard a lossless reader's pending frames.
  absl::StatusOr<ReaderStats> Delete(const std::string& name, bool force);

  // The counts of one moment, so that they add up while frames flow.
  struct Counts {
    uint64_t frames = 0;
    // Frames that were retired before any reader had been told of them.
    uint64_t unread = 0;
    std::vector<ReaderStats> readers;
  };
  Counts Count();
  absl::Status CheckNothingPending();

  // No more frames will come. Readers that get to the end are told `why`; the first call decides.
  void End(absl::Status why);
  // Throws out the lossless readers that have frames pending.
  void DiscardPending(const absl::Status& why);
  // What they refer to is going away.
  void DropHooks();

  // For a reader, which holds this while it uses its account or the methods below.
  std::unique_lock<std::mutex> Lock() { return std::unique_lock(mutex_); }
  // Takes over the account of that name, or opens one. Returns whether it is new.
  bool Attach(ReaderAttachment& attachment, ReaderKind kind, const std::string& name);
  // An unnamed reader's account goes too.
  void Detach(ReaderAttachment& attachment);
  // A reader has been told of the frames from `begin` up to `end`.
  void NoteSeen(uint64_t begin, uint64_t end);
  // After a lossless reader's `settled` has risen.
  void UpdateHold(uint64_t at_most = FrameLog::kNever);
  const std::optional<absl::Status>& ending() const { return end_; }

 private:
  using Account = ReaderAccount;

  // All of these need mutex_.
  Account* Find(const std::string& name);
  Account& Open(ReaderKind kind, const std::string& name);
  void Remove(Account& account);
  void Evict(Account& account, absl::Status why);
  ReaderStats StatsOf(const Account& account, uint64_t oldest, uint64_t end) const;
  absl::Status CheckNothingPendingFor(const Account& account) const;

  const std::unique_ptr<FrameLog> log_;

  std::mutex mutex_;
  Hooks hooks_;
  std::list<Account> accounts_;
  uint64_t unnamed_count_ = 0;
  SeenFrames seen_;
  std::optional<absl::Status> end_;
};

}  // namespace rdmad
