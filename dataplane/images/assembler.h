#pragma once

#include <array>
#include <deque>
#include <optional>
#include <vector>

#include "dataplane/images/canvas.h"
#include "dataplane/images/history.h"
#include "dataplane/images/locator.h"
#include "dataplane/images/tally.h"

namespace rdmad::images {

// Where an assembler gets its slots, and puts its images and its news.
class Outlet {
 public:
  // Null if readers hold all the others.
  virtual std::byte* TakeSlot() = 0;
  virtual void GiveBack(std::byte* slot) = 0;
  // Returns its sequence number.
  virtual uint64_t Publish(const Canvas& image, Integrity integrity) = 0;
  // Null if its slot has been used again.
  virtual const std::byte* BytesOf(uint64_t sequence) = 0;

  // With 0 images, nobody knows whether any is lost.
  virtual void TellDropped(Drop why, uint64_t images) = 0;
  virtual void TellMissing(uint64_t images) = 0;
  virtual void TellRestart() = 0;

 protected:
  ~Outlet() = default;
};

// Puts packets together, and publishes the images in the order of their numbers.
//
// The window is a count of open images and not a span of numbers, so a stray number only takes up
// one more place. A packet behind the window may be late, or the start of a new run. It goes into a
// *candidate* image, which is kept or given up once later packets have told which.
//
// It allocates only when it is made. For one thread, but for tally().
class Assembler {
 public:
  struct Options {
    uint32_t window = 1;
    uint32_t timeout_ticks = 1;
    // Whether a packet that finds no slot can be given again later. Otherwise its image is lost.
    bool can_wait = false;
  };

  // The most that it takes at once.
  static constexpr uint64_t SlotsFor(uint64_t window) { return 2 * window + 2; }

  Assembler(const Plan& plan, const Options& options, Outlet& outlet);

  // Returns false, and has not taken it, if it must wait for a slot.
  bool Take(const Packet& packet);
  // The same as Take for each `packet_bytes` of it, of which the last may be short. It cannot wait.
  // Returns how many there were.
  size_t TakeRun(const Packet& run, size_t packet_bytes);

  // Gives the places of the packets that the channel is expected to send next, which may be written
  // with anything until the next Take or Tick. Nothing if it has not been sending in order.
  std::optional<size_t> Foresee(uint8_t channel, std::span<std::span<std::byte>> places) const;
  // Returns false, and has changed nothing, unless it is the next of those.
  bool TakeInPlace(const Packet& packet);

  // Time is counted in these, so that a thread that was held up closes nothing for that.
  void Tick();
  bool needs_ticks() const { return quiet_ticks_ <= options_.timeout_ticks; }
  // Closes every image. The sender may then go on, or start again.
  void Finish();
  // From an earlier process.
  void Recall(uint64_t frame_number) { last_ = plan_.NumberOf(frame_number); }
  void set_can_wait(bool can_wait) { options_.can_wait = can_wait; }

  bool is_crowded() const { return 2 * open_.size() >= options_.window; }
  const Tally& tally() const { return tally_; }

 private:
  // Where a channel's next packet is expected.
  struct Track {
    uint64_t number = 0;
    uint32_t index = 0;
    // At the end of the last axis, or of the readout, any packet may follow.
    bool is_known = false;
    uint32_t streak = 0;
    bool has_candidate = false;
    // After a restart that this channel has yet to come to: the last number of the run before.
    std::optional<uint64_t> old_run_end;
  };

  using Canvases = std::vector<Canvas*>;

  static Canvas* Find(const Canvases& canvases, uint64_t number);
  bool IsBehind(uint64_t number) const { return last_ && plan_.Distance(*last_, number) <= 0; }
  bool IsFar(uint64_t from, uint64_t to) const {
    return plan_.Distance(from, to) > int64_t{options_.window};
  }

  bool TakeLocated(const Packet& packet, const Piece& piece, Locator::Verdict verdict);
  bool TakePiece(const Packet& packet, const Piece& piece);
  // Takes at once those packets of `rest` that go on from `piece`, and returns their number.
  size_t TakeFollowers(const Packet& packet, const Piece& piece, std::span<const std::byte> rest);
  void TakeNumber(const Piece& piece);
  // Null if it must wait for a slot.
  Canvas* Begin(const Packet& packet, const Piece& piece);
  void Insert(Canvas& canvas, Canvases& canvases) const;
  void Open(Canvas& canvas);
  // Returns false if the canvas has other bytes there.
  bool Paint(Canvas& canvas, const Packet& packet, const Piece& piece);
  void Follow(uint8_t channel, const Piece& piece);
  bool IsForeseeable(uint32_t index) const;

  bool IsDue(const Canvas& first) const;
  void Advance();
  bool IsStray(size_t index) const;
  void DropStray(size_t index);
  void CloseFirst();
  void Deliver(Canvas& canvas);
  void Recycle(Canvas& canvas);

  // These are in assembler_restarts.cc.
  bool StepsBack(const Track& track, const Piece& piece) const;
  bool IsOfOldRun(Track& track, const Piece& piece) const;
  bool TakeBehind(const Packet& packet, const Piece& piece, bool disputes);
  void Compare(const Piece& piece, Canvas::Likeness& likeness);
  bool HasRestarted(bool is_last_chance) const;
  void Restart();
  void DropCandidate(Canvas& canvas);
  void DropCandidates();

  const Plan& plan_;
  Options options_;
  Outlet& outlet_;
  Locator locator_;
  History history_;
  std::deque<Canvas> canvases_;
  Canvases spare_;
  // Both are in the order of their numbers.
  Canvases open_;
  Canvases candidates_;
  std::array<Track, Frame::kChannelCount> tracks_;

  // Of the last image that was closed in this run.
  std::optional<uint64_t> last_;
  // The most packets that an image of this run has had.
  uint32_t usual_packets_ = 0;
  uint32_t quiet_ticks_;
  // Whether a timeout's length has passed without a packet since the last image was opened.
  bool was_silent_ = true;
  Tally tally_;
};

}  // namespace rdmad::images
