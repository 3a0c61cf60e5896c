#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "dataplane/framing/frame_log.h"
#include "dataplane/reader.h"
#include "dataplane/reader_stats.h"
#include "dataplane/readers/seen_frames.h"

namespace rdmad {

struct ReaderAccount;

// Ties a reader's cursor to its account. The ledger's lock guards it.
struct ReaderAttachment {
  ring::Cursor* cursor = nullptr;
  // Whether that is in another process.
  bool is_shared = false;

  // Attach fills in the rest.
  std::string name;
  ring::Terms terms;
  // Null once the reader is thrown out, and then `evicted` says why.
  ReaderAccount* account = nullptr;
  absl::Status evicted;
};

struct ReaderAccount {
  bool lossless() const { return stats.kind != ReaderKind::kLossy; }

  // Its counts are those of the attachments before this one.
  ReaderStats stats;
  ring::Link link;
  bool gives_way = false;
  // See EventReader.
  uint64_t lost_earlier = 0;
  // As of the last look at the cursor: the frames below this are delivered, filtered or missed, and
  // so many of the last two are this attachment's.
  uint64_t settled = 0;
  uint64_t filtered = 0;
  uint64_t missed = 0;
  ReaderAttachment* attachment = nullptr;
};

// A frame log, and who holds what in it. Readers share it with the endpoint, and may outlive that.
// Thread-safe. The worker never waits for its lock: it sees only the readers' links.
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
    // Frames that were retired though no reader had got them, or of a lossless one released them.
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

  // See EndpointQueues::FindBlocker.
  bool TryNameBlocker(absl::FunctionRef<void(std::string_view)> name);

  // The rest is for readers.

  // Takes over the account of that name, or opens one.
  void Attach(ReaderAttachment& attachment, const Reader::Options& options);
  // An unnamed reader's account goes too. When it returns, the cursor and socket are not used.
  void Detach(ReaderAttachment& attachment);
  // Where the worker is to wake a reader in another process that waits on a socket.
  void SetSocket(ReaderAttachment& attachment, int socket);
  // After its cursor has moved. Returns OK, or why it has been thrown out.
  absl::Status Follow(ReaderAttachment& attachment, bool has_released);
  void CountIgnoredRelease(ReaderAttachment& attachment);
  // Why the log has ended, unless it has not, or the reader has been thrown out.
  std::optional<absl::Status> EndingFor(const ReaderAttachment& attachment);

 private:
  using Account = ReaderAccount;

  // All of these need mutex_.
  Account* Find(const std::string& name);
  Account& Open(ReaderKind kind, const std::string& name);
  void Remove(Account& account);
  void Evict(Account& account, absl::Status why);
  void Unplug(Account& account);
  // Brings its counts up to date with its cursor.
  void Settle(Account& account);
  uint64_t CountUnread();
  // After a change in who holds what.
  void UpdateHolds();
  void ResumeIfStarved();
  ReaderStats StatsOf(const Account& account, uint64_t oldest, uint64_t end) const;
  uint64_t PendingOf(Account& account);
  absl::Status CheckNothingPendingFor(Account& account);

  const std::unique_ptr<FrameLog> log_;

  std::mutex mutex_;
  Hooks hooks_;
  std::list<Account> accounts_;
  uint64_t unnamed_count_ = 0;
  SeenFrames seen_;
  std::optional<absl::Status> end_;
};

}  // namespace rdmad
