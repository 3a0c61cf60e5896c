#pragma once

#include <atomic>
#include <vector>

#include "base/doorbell.h"
#include "dataplane/engines/engine.h"
#include "dataplane/engines/udp/cell_reader.h"

namespace rdmad::udp {

// Brings the datagrams of one socket from the worker that reads it to the one that assembles.
struct Relay {
  Relay(std::span<std::byte> memory, Doorbell bell)
      : cells(CellsIn(memory)), doorbell(std::move(bell)) {}

  bool empty() const { return filled.load() == taken.load(); }

  std::vector<Cell> cells;
  const Doorbell doorbell;
  alignas(64) std::atomic<uint64_t> filled = 0;
  // While datagrams are neither in the socket nor counted here.
  std::atomic<bool> is_filling = false;
  alignas(64) std::atomic<uint64_t> taken = 0;
};

// Reads the sockets of one worker's image endpoints into their assemblers, or into relays. For that
// worker alone.
class ImagePoller {
 public:
  struct Member;

  struct Tap {
    Member* member = nullptr;
    int socket = -1;
    uint8_t destination = 0;
    // Set on both workers, if two share the work.
    Relay* relay = nullptr;
    // Epoll tells of each arrival once, so this stays set until it is found empty.
    bool ready = false;
    // In the last cell.
    uint32_t segments = 1;
    // The packets that it may still give before the others have their turn.
    int64_t credit = 0;
  };

  // An endpoint's part on this worker.
  struct Member {
    // Null on a worker that only fills relays.
    const ImageIntake* intake = nullptr;
    std::vector<Tap> taps;
    // How long its sockets can be left alone.
    Clock::duration patience{};
    bool scheduled = false;
  };

  explicit ImagePoller(UniqueFd epoll)
      : epoll_(std::move(epoll)),
        memory_((kBatchSize + 1) * kCellBytes),
        cells_(CellsIn(memory_)) {}

  absl::Status Add(Member& member);
  // What its relays have is still assembled.
  void Remove(Member& member);

  CompletionSource::Polled Poll();
  CompletionSource::Sleep NextSleep() const;

 private:
  static int WatchedFd(const Tap& tap);
  void MarkReady(Tap& tap);
  void LetOthersCatchUp(Tap& tap);
  // These return how many cells they have dealt with.
  size_t Serve(Member& member);
  size_t TakeTurn(Tap& tap, std::span<Cell> cells);
  size_t ReadSocket(Tap& tap, std::span<Cell> cells);
  size_t FillRelay(Tap& tap);

  const UniqueFd epoll_;
  std::vector<std::byte> memory_;
  // A batch, and one for catching up.
  std::vector<Cell> cells_;
  CellReader reader_;
  size_t member_count_ = 0;
  std::vector<Member*> scheduled_;
  // Waking for each packet would cost more than the packet does.
  std::optional<Clock::time_point> nap_until_;
};

}  // namespace rdmad::udp
