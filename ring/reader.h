#pragma once

#include <bitset>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "ring/event_reader.h"
#include "ring/layout.h"
#include "ring/member.h"

namespace rdmad::ring {

struct Row {
  uint64_t sequence = 0;
  Frame frame;
};

struct Batch {
  bool empty() const { return rows.empty() && events.empty() && missed == 0; }

  // Frames of any channel that were skipped just before these.
  uint64_t missed = 0;
  // All of one kind.
  std::vector<Row> rows;
  // These two have one for each row, or none.
  std::vector<FrameMetadata> metadata;
  std::vector<DatagramSource> sources;
  // For images, a record for each row, one after the other.
  std::vector<std::byte> image_records;
  // Those before and among the rows. Without rows, those before the next frame.
  std::vector<Event> events;
  // Where the next batch starts.
  uint64_t end_sequence = 0;
  // Whether nothing will follow.
  bool is_last = false;
  // Whether the frames were dealt to a member of the group before.
  bool is_repeat = false;
};

// What the daemon has granted a reader.
struct Terms {
  Progress start() const {
    return progress.next_sequence >= first_sequence ? progress : Progress{first_sequence};
  }

  uint64_t first_sequence = 0;
  // These three are for its EventReader.
  uint64_t lost_earlier = 0;
  // If that is past the first frame, the reader has those between already, and still holds them.
  Progress progress;
  bool is_new = true;
  // Whether it releases its frames itself, and whether they are sure to stay until then.
  bool is_lossless = false;
  bool is_waited_for = false;
  std::bitset<Frame::kChannelCount> channels;
  // If it has asked to start in the past: the ring's end at that moment, and whether frames that it
  // has asked for were gone.
  std::optional<uint64_t> end_at_start;
  bool start_is_gone = false;
  // For a member of a group. Its frames come in any order, so its releases are by their count.
  std::optional<Member::Place> place;
};

// The read side of the ring, for the daemon's streams and for other processes alike. It never
// waits. One thread at a time reads, and any may release.
class Reader {
 public:
  Reader(const View& view, Cursor& cursor, const Terms& terms, std::string name);

  const View& view() const { return view_; }
  const Terms& terms() const { return terms_; }
  // Once this is so, nothing that was read in place since it was last asked can be trusted.
  bool is_dismissed() const {
    return cursor_.dismissed.load() != 0 || view_.header->adoptions.load() != adoptions_;
  }

  // Reading takes two steps, between which payloads can be copied. Peek fills `batch` with frames.
  void Peek(Batch& batch, size_t most_frames);
  // Take keeps the rows from `begin` up to `end`: those before are missed, and those after come
  // again. It adds the events. One that is no cause for alarm waits for a frame, or for `flush`.
  void Take(Batch& batch, size_t begin, size_t end, bool flush);
  void Read(Batch& batch, size_t most_frames, bool flush) {
    Peek(batch, most_frames);
    Take(batch, 0, batch.rows.size(), flush);
  }

  // Whether so many frames are there to read, or there is other news.
  bool HasNews(uint64_t frames) const {
    const Header& header = *view_.header;
    if (header.news.load() != news_seen_ || is_dismissed()) return true;
    if (member_ != nullptr) return member_->HasFrames() || (!has_told_last_ && member_->IsOver());
    return header.end.load() - next() >= frames || (header.ended.load() != 0 && !has_told_last_);
  }
  // Whether it has given every frame and event that there is now.
  bool is_at_end() const {
    if (member_ != nullptr) return has_told_last_;
    return view_.header->end.load() == next() && view_.header->news.load() == news_seen_ &&
           untold_.empty();
  }
  // Unless there is, asks the writer to wake it when there is, and returns true.
  bool PrepareToWait(uint64_t frames, Cursor::Waiting how);

  // Lets go of every frame below `sequence`, or a member's first so many. Returns false if it has
  // not given those.
  bool ReleaseBefore(uint64_t sequence);
  // `count` more of the frames that it has given were gone when the caller looked.
  void NoteMissed(uint64_t count);
  bool holds_frames() const {
    return member_ != nullptr ? member_->holds_frames() : released_.load() < next();
  }
  // See Member for these three.
  void KeepAlive() {
    if (member_ != nullptr) member_->KeepAlive();
  }
  bool has_hung() const { return member_ != nullptr && member_->has_hung(); }
  bool TakeWord() { return member_ != nullptr && member_->TakeWord(); }
  uint64_t next() const { return next_.load(std::memory_order_acquire); }

 private:
  // Returns where it has stopped.
  uint64_t Fill(Batch& batch, uint64_t begin, uint64_t end) const;
  void PeekAtDeal(Batch& batch, size_t most_frames);
  void Advance(uint64_t first, uint64_t end, uint64_t missed, uint64_t wanted);
  void AddEvents(Batch& batch, bool flush);
  // Needs mutex_.
  void Settle(uint64_t sequence);

  const View view_;
  Cursor& cursor_;
  const Terms terms_;
  const bool takes_all_;
  const std::string name_;
  const uint32_t adoptions_ = view_.header->adoptions.load();
  const std::unique_ptr<Member> member_;

  // The reading thread's: what Peek saw, and the events that are not yet told.
  uint64_t news_seen_;
  uint64_t end_seen_ = 0;
  bool has_ended_ = false;
  bool has_told_last_ = false;
  EventReader events_;
  std::vector<Event> untold_;
  std::optional<Event> dealt_loss_;
  // Whether the last that it told of was a failure.
  bool has_told_failure_ = false;

  std::mutex mutex_;
  std::atomic<uint64_t> next_;
  std::atomic<uint64_t> released_;
  uint64_t filtered_ = 0;
  uint64_t missed_ = 0;
};

}  // namespace rdmad::ring
