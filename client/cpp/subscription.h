#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "client/cpp/batch_source.h"
#include "client/cpp/frame_handle.h"
#include "client/cpp/rejoin.h"
#include "client/cpp/subscribe_call.h"

namespace rdmad {

struct SubscribeOptions {
  enum class Payloads {
    // Shared memory if it can be mapped, and otherwise inside the stream.
    kBest,
    kSharedMemory,
    kInStream,
    kNone,
  };

  // A named reader, which keeps its frames when this process dies.
  std::string reader;
  // Skips frames rather than slow the sender. Its payloads are copies.
  bool lossy = false;
  // By default all.
  std::vector<uint32_t> channels;
  Payloads payloads = Payloads::kBest;
  // See SubscribeRequest. A reader that minds CPU more than delay asks for more than the default.
  std::optional<std::chrono::nanoseconds> gather_time;
  // 0 means any.
  uint64_t generation = 0;
  // Pages are copies that were checked once they were made. This gives a lossless reader the
  // region's own instead, and it must then ask `intact` after it has used each.
  bool pages_in_place = false;
  // A lossless reader misses a page that was overwritten. This gives it an empty, DAMAGED frame.
  bool keep_overwritten = false;
  // Makes `reader` even if its name is nearly that of one with frames waiting.
  bool create_reader = false;
  // How long a named reader waits for a daemon that has gone to come back.
  std::chrono::nanoseconds restart_timeout = kDefaultRestartTimeout;

  // For a named reader that exists, whose earlier client has dealt with all up to here.
  struct Resume {
    uint64_t endpoint_id = 0;
    Progress progress;
  };
  std::optional<Resume> resume;
  // For a new reader that is to begin with frames that have come. The attachment says if some of
  // those are gone.
  std::optional<v1::SubscribeRequest::Start> start;

  // In place of `reader`: joins this group, whose members each get some of the frames.
  std::string group;
  // See SubscribeRequest. 0 is the default.
  uint32_t most_held = 0;
  std::chrono::nanoseconds hold_timeout{};
};

// The frames of one endpoint, from Client::Subscribe. One thread at a time reads. The reader stays
// attached until Close, or until this and all its frames are destroyed.
class Subscription {
 public:
  static constexpr std::chrono::hours kForever{24 * 365 * 100};

  struct Batch {
    // Frames that were skipped since the batch before: by a lossy reader, or as overwritten pages.
    uint64_t missed = 0;
    std::vector<FrameHandle> frames;
    // The sum of its frames'.
    uint64_t lost_before = 0;
    // Each is told here once, as soon as it is known, and again with the frame that follows it. So
    // a batch may have events and no frame.
    std::vector<Event> events;
  };

  ~Subscription();

  const v1::Attachment& attachment() const { return attachment_; }
  // With kBest, why payloads come inside the stream. OK if they do not.
  const absl::Status& fallback_reason() const { return fallback_reason_; }
  // Whether the last read has ended in waiting for the daemon to come back.
  bool is_daemon_away() const;
  uint64_t missed_count() const { return missed_count_; }
  // Those, and the frames of every event so far, also of the events that no frame has followed.
  uint64_t lost_count() const { return missed_count_ + lost_in_events_; }

  // Both fail with OUT_OF_RANGE after the last frame of a stopped endpoint.
  absl::StatusOr<FrameHandle> Next();
  // Returns as soon as there is anything, or empty after `timeout`. Its frames are of one kind.
  //
  // A named reader's frames that an exception has left unhandled come first, one at a time. One
  // that is left so a second time is missed when the reader goes on, or else stays pending.
  absl::StatusOr<Batch> NextBatch(size_t most_frames = SIZE_MAX,
                                  std::chrono::nanoseconds timeout = kForever);

  // Detaches, and returns once the daemon has counted the releases so far. A named reader keeps the
  // frames that are still held, and their handles then release nothing. May be called from any
  // thread, and makes a waiting read return CANCELLED.
  absl::Status Close();

 private:
  friend class Client;

  struct Daemon {
    // It outlives the client.
    SubscribeCall::Opener open;
    // Deletes the named reader.
    std::function<void()> abandon;
    std::chrono::nanoseconds timeout;
  };

  static absl::StatusOr<std::unique_ptr<Subscription>> Open(const Daemon& daemon,
                                                            const std::string& name,
                                                            const SubscribeOptions& options);
  Subscription() = default;

  absl::Status Attach(const Daemon& daemon, const v1::SubscribeRequest& request, bool has_payloads);
  absl::Status Await(std::chrono::nanoseconds timeout);
  // Returns false if nothing came in time.
  absl::StatusOr<bool> Receive(std::chrono::nanoseconds timeout);
  void Unpack();
  void AddNews(Batch& batch);
  void TakeBackAbandoned();
  std::vector<FrameHandle> TakeReady(size_t most_frames);
  std::vector<FrameHandle> TakePages(size_t most_frames);
  // Copies it if need be, and checks it. Returns false if it is lost.
  bool SecurePage(FrameHandle& frame);
  void Miss(uint64_t count);

  std::shared_ptr<HeldFrames> held_;
  v1::Attachment attachment_;
  // Null unless the frames are images.
  std::shared_ptr<const v1::Layout> images_;
  absl::Status fallback_reason_;
  std::chrono::nanoseconds restart_timeout_{};
  bool lossless_ = false;
  bool pages_in_place_ = false;
  bool keep_overwritten_ = false;
  // Whether it has lost a page.
  bool lapped_ = false;

  BatchSource::Arrival arrival_;
  // Events that no batch has had, and those that no frame has.
  std::deque<Event> untold_;
  LostBefore lost_;
  uint64_t lost_in_events_ = 0;
  // One arrival's frames, of which the first `taken_` have been given out. Empty when all have.
  std::vector<FrameHandle> ready_;
  size_t taken_ = 0;
  // To be given out again, by sequence number.
  std::map<uint64_t, FrameHandle> repeats_;
  uint64_t missed_count_ = 0;
  uint64_t missed_told_ = 0;
  bool saw_last_ = false;
};

}  // namespace rdmad
