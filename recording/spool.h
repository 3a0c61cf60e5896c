#pragma once

#include <array>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <thread>

#include "recording/file.h"

namespace rdmad::recording {

// Writes on a thread of its own, and past the page cache, while its user prepares more. For one
// user at a time.
class Spool {
 public:
  static absl::StatusOr<std::unique_ptr<Spool>> Start();
  Spool(const Spool&) = delete;
  ~Spool();

  using Step = std::function<absl::Status()>;
  struct Outcome {
    absl::Status status;
    // After a failure these are given up, with the writes among them, and the spool is empty.
    size_t steps_left = 0;
  };

  // Copies the bytes. The file must stay until a later step is done.
  void Write(const File& file, uint64_t offset, std::span<const std::byte> bytes);
  // Lets the writing of the last bytes begin.
  void Flush();
  // It runs once all before it is written, on either thread.
  void Then(Step step);
  Outcome Await(size_t most_steps_left);

 private:
  // Small, so that the disk gets the first soon. Those that wait go in one call.
  static constexpr size_t kPieceBytes = 256 << 10;
  static constexpr size_t kPieceCount = 32;
  static constexpr size_t kMostPiecesPerCall = 16;

  struct Piece {
    size_t lead() const { return offset % File::kPageBytes; }

    const File* file = nullptr;
    uint64_t offset = 0;
    size_t bytes = 0;
  };

  // In huge pages, the kernel pins a write at once and gives the disk few segments.
  struct alignas(2 << 20) Memory {
    std::byte pieces[kPieceCount][kPieceBytes];
  };

  Spool() = default;
  std::byte* memory(uint64_t number) { return memory_->pieces[number % kPieceCount]; }
  Piece& piece(uint64_t number) { return pieces_[number % kPieceCount]; }
  void Loop();
  // Does the next step, or writes the pieces before it. It lets go of the lock meanwhile.
  void Work(std::unique_lock<std::mutex>& lock);
  bool has_work() const { return !is_busy_ && (written_ < queued_ || !steps_.empty()); }
  // Writes the first of these pieces and those that go on from it. Returns where it has stopped.
  uint64_t WriteRun(uint64_t begin, uint64_t end, absl::Status& status);

  const std::unique_ptr<Memory> memory_{new Memory};
  std::array<Piece, kPieceCount> pieces_;
  // The user's: whether the piece after the queued ones has been begun.
  bool is_filling_ = false;

  std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable room_;
  uint64_t queued_ = 0;
  uint64_t written_ = 0;
  // Each with the number of pieces before it.
  std::deque<std::pair<uint64_t, Step>> steps_;
  bool is_busy_ = false;
  absl::Status failure_;
  size_t failed_steps_ = 0;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace rdmad::recording
