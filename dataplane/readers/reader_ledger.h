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
#include "dataplane/readers/attachment.h"
#include "dataplane/readers/dealer.h"
#include "dataplane/readers/look_back.h"
#include "dataplane/readers/seen_frames.h"
#include "state/cursor_file.h"

namespace rdmad {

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
  // In the file of cursors, if it is there.
  std::optional<size_t> place;
  // For a group that has had a member, in place of an attachment.
  std::shared_ptr<Dealer> dealer;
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
  void Declare(const std::string& name, bool is_group = false);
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

  // The next six are for outliving the process.

  // Before there is any other reader. Fails if one is past the end of the log.
  absl::Status Restore(const state::Cursors& cursors);
  // From now on the named readers' places are in that file.
  absl::Status KeepIn(const state::Path& path);
  // See Endpoint.
  absl::Status Checkpoint(bool anew);
  // The readers that are about to be sent away may go on using the slots in place.
  void Suspend();
  // Throws out every reader, and leaves the file and the ring as they are for good.
  absl::Status Freeze();
  // Empties the file, which makes litter of all the endpoint's files.
  void Forget();

  // See EndpointQueues::FindBlocker.
  bool TryNameBlocker(absl::FunctionRef<void(std::string_view)> name);

  // The rest is for readers.

  // Takes over the account of that name, joins its group, or opens one. See `evicted`.
  void Attach(ReaderAttachment& attachment, const Reader::Options& options);
  // An unnamed reader's account goes too. When it returns, the cursor and socket are not used.
  void Detach(ReaderAttachment& attachment);
  // Where the worker is to wake a reader in another process that waits on a socket.
  void SetSocket(ReaderAttachment& attachment, int socket);
  // After its cursor has moved. Returns OK, or why it has been thrown out.
  absl::Status Follow(ReaderAttachment& attachment, bool has_released);
  void Hear(ReaderAttachment& attachment, Reader::Word word);
  void CountIgnoredRelease(ReaderAttachment& attachment);
  // Why the log has ended, unless it has not, or the reader has been thrown out.
  std::optional<absl::Status> EndingFor(const ReaderAttachment& attachment);

 private:
  using Account = ReaderAccount;

  // All of these need mutex_.
  Account* Find(const std::string& name);
  // It brings any `start` up to date.
  Account& Open(ReaderKind kind, const std::string& name, FoundStart* start = nullptr,
                bool is_group = false);
  absl::Status Join(ReaderAttachment& attachment, const Reader::Options& options);
  void TakeTable(Account& account, std::unique_ptr<TableFile> file);
  void RemoveTable(const Account& account);
  void Tend(Account& account);
  void Remove(Account& account);
  void Evict(Account& account, absl::Status why);
  void Unplug(Account& account);
  // Brings its counts up to date with its cursor.
  void Settle(Account& account);
  uint64_t CountUnread();
  void Resume(Account& account, uint64_t released_before);
  absl::Status WriteCursors();
  void StoreCursor(const Account& account);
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

  // Empty unless the cursors are kept. The file is null while it is behind and must be written.
  state::Path cursors_path_;
  std::unique_ptr<state::CursorFile> cursors_;
  bool has_unnamed_ = false;
  bool is_suspended_ = false;
  bool is_frozen_ = false;
};

}  // namespace rdmad
