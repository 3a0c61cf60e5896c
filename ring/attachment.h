#pragma once

#include <chrono>
#include <memory>

#include "ring/connection.h"
#include "ring/pacing.h"
#include "ring/payloads.h"

namespace rdmad::ring {

// A reader in another process than the daemon: it waits for frames, and wakes the writer when that
// waits for slots. One thread at a time reads, and any may release or interrupt.
class Attachment {
 public:
  enum class Outcome {
    // The batch is empty after a timeout or a signal.
    kRead,
    // The daemon has dismissed the reader or is gone, and the gRPC stream says why.
    kOver,
    kInterrupted,
    kForked,
  };

  struct Wish {
    size_t most_frames = 1024;
    std::chrono::nanoseconds timeout{};
    // If set, the payloads are copied there: see CheckedReader.
    std::string* copies = nullptr;
    size_t most_bytes = 8 << 20;
  };

  // Null if it has filled in `refusal`. `crc` may be null if nothing asks it to check pages.
  static std::unique_ptr<Attachment> Open(std::string_view ticket, PageTable::Crc crc,
                                          Refusal& refusal);

  const Payloads& payloads() const { return payloads_; }
  const Terms& terms() const { return reader_.terms(); }
  bool is_inherited() const { return connection_->is_inherited(); }

  // A batch with nothing in it can still have moved `end_sequence`, past filtered frames.
  Outcome Read(Batch& batch, const Wish& wish);
  // For a poll loop: a descriptor that becomes readable when there is news, or -1 if there is now.
  int PrepareToWait();

  // See Reader.
  void ReleaseBefore(uint64_t sequence);
  void NoteMissed(uint64_t count);
  void KeepAlive() {
    if (!is_inherited()) reader_.KeepAlive();
  }
  bool has_hung() const { return !is_inherited() && reader_.has_hung(); }
  // Makes every read, now and later, give kInterrupted.
  void Interrupt();
  // The same, and tells the daemon that the reader has gone.
  void HangUp();

 private:
  using Time = Gathering::Time;

  Attachment(std::unique_ptr<Connection> connection, PageTable::Crc crc);

  void ReadOnce(Batch& batch, const Wish& wish, bool flush);
  Outcome OutcomeOf(const Batch& batch) const;
  // Until so many frames or other news have come, or a little before or after `deadline`. Returns
  // false after a signal.
  bool Wait(uint64_t frames, Time now, Time deadline);
  void LookAtDaemon(Time now);
  void WakeWriterIfItAsks();

  const std::unique_ptr<Connection> connection_;
  Reader reader_;
  const Payloads payloads_;
  CheckedReader checked_;

  Gathering gathering_;
  Polling polling_;
  Time look_at_daemon_;
  uint32_t empty_polls_ = 0;
  bool is_daemon_gone_ = false;
  std::atomic<bool> is_interrupted_ = false;
  std::atomic<uint64_t> release_request_ = 0;
};

}  // namespace rdmad::ring
