#pragma once

#include <cstdint>

#include "base/counter.h"
#include "dataplane/engines/settings.h"
#include "dataplane/framing/frame_log.h"

namespace rdmad {

// Keeps an RC sender off the pages that readers hold, and marks those that it has written again or
// may have. For the worker alone, but for the counts.
//
// The soft engine asks before each WRITE. A device shows only the immediate that ends a frame, so
// there the guard goes by the sender's lap: the number of frames after which it comes back to a
// page. Frame n is safe for as long as frame n + lap - 1 has no receive to complete with.
class PageGuard final : public PageObserver {
 public:
  PageGuard(FrameLog& log, Engine engine, TransportType transport);

  bool MayWrite(uint64_t page) override;
  void BeforeWrite(uint64_t page) override;

  // Before a peer is connected, which may begin with any page.
  void ExpectPeer();
  // The page now holds this frame. Returns false if it may be changing already.
  bool Enter(uint64_t sequence, uint32_t page);
  // How many receives to have posted since the first frame, if `wanted` suits the slots.
  uint64_t Limit(uint64_t wanted) const;
  // Before so many are posted.
  void BeforePosting(uint64_t posted);

  // Pages that were written again before a lossless reader had released them.
  uint64_t reused_count() const { return reused_.value(); }
  // Frames for which Enter has returned false.
  uint64_t unguarded_count() const { return unguarded_.value(); }

 private:
  // One more than the sequence number of the page's frame, or 0.
  uint64_t EndOf(uint64_t page) const {
    return log_.mark(page).end.load(std::memory_order_relaxed) & ~PageMark::kDoubted;
  }
  void SetLap(uint64_t frames);
  void Doubt(uint64_t page);
  void DoubtBefore(uint64_t sequence);

  FrameLog& log_;
  const PageLayout& pages_;
  const bool sees_writes_;
  const bool reliable_;
  uint64_t lap_ = 0;
  // On the soft engine, the lap that the frame in progress has shown.
  uint64_t next_lap_ = 0;
  // The present peer's first frame.
  uint64_t first_sequence_ = 0;
  uint64_t posted_ = 0;
  uint64_t doubted_before_;
  Counter reused_;
  Counter unguarded_;
};

}  // namespace rdmad
