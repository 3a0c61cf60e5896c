#include "dataplane/framing/page_guard.h"

#include <algorithm>

namespace rdmad {

PageGuard::PageGuard(FrameLog& log, Engine engine, TransportType transport)
    : log_(log),
      pages_(log.pages()),
      sees_writes_(engine == Engine::kSoft),
      reliable_(transport == TransportType::kReliable),
      doubted_before_(log.oldest()) {
  SetLap(next_lap_ = pages_.count);
  // A device goes on taking a UC peer's WRITEs for a moment after its process has died.
  if (!sees_writes_ && !reliable_ && pages_.count > 0) DoubtBefore(log.end());
}

void PageGuard::SetLap(uint64_t frames) {
  // With a lap of 1 no receive is safe, and one at a time is the nearest to that.
  lap_ = std::max<uint64_t>(frames, 2);
  if (pages_.are_held) log_.set_window(std::min<uint64_t>(lap_ - 1, log_.layout().slot_count));
}

bool PageGuard::MayWrite(uint64_t page) {
  if (!pages_.are_held || page >= pages_.count || EndOf(page) == 0) return true;
  // So that the window says when the sender is waiting. It grows only with a frame, after which
  // receives are posted.
  next_lap_ = std::min<uint64_t>(log_.end() - (EndOf(page) - 1), pages_.count);
  SetLap(std::min(lap_, next_lap_));
  return EndOf(page) <= log_.HeldFrom(EndOf(page));
}

void PageGuard::BeforeWrite(uint64_t page) {
  if (page >= pages_.count || EndOf(page) == 0) return;
  reused_.Add(EndOf(page) > log_.HeldFrom(EndOf(page)));
  log_.mark(page).end.store(0, std::memory_order_release);
  // The mark must show before the page's new bytes do.
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

void PageGuard::ExpectPeer() {
  first_sequence_ = log_.end();
  if (sees_writes_ || pages_.count == 0) return;
  DoubtBefore(first_sequence_);
  SetLap(next_lap_ = pages_.count);
}

bool PageGuard::Enter(uint64_t sequence, uint32_t page) {
  const uint64_t last_end = EndOf(page);
  reused_.Add(last_end > log_.HeldFrom(last_end));
  log_.mark(page).end.store(sequence + 1, std::memory_order_release);
  if (sees_writes_) {
    SetLap(std::exchange(next_lap_, pages_.count));
    return true;
  }
  // On UC frames get lost, so their numbers say nothing of the lap.
  if (!reliable_) {
    if (pages_.count > 1) Doubt((page + 1) % pages_.count);
    return true;
  }
  if (last_end > first_sequence_) {
    SetLap(next_lap_ = std::min(next_lap_, sequence + 1 - last_end));
  }
  // Before the frame is published, since the receives that are posted may reach its page again.
  if (posted_ >= lap_) DoubtBefore(std::min(posted_ - lap_, sequence) + 1);
  unguarded_.Add(next_lap_ == 1);
  return next_lap_ > 1;
}

uint64_t PageGuard::Limit(uint64_t wanted) const {
  if (sees_writes_ || !reliable_ || pages_.count == 0) return wanted;
  // A reader may begin with the next frame.
  if (pages_.are_held) return std::min(wanted, log_.end() + lap_ - 1);
  // A sender that is not to wait still gets no more receives than it needs, while that keeps the
  // first held page out of doubt.
  const uint64_t safe = std::min(log_.HeldFrom(wanted), wanted) + lap_ - 1;
  return safe > log_.end() ? std::min(wanted, safe) : wanted;
}

void PageGuard::BeforePosting(uint64_t posted) {
  if (sees_writes_ || pages_.count == 0) return;
  posted_ = posted;
  // The descriptors that are retired will not be there to say which pages they had.
  uint64_t before = log_.oldest();
  if (reliable_ && posted >= lap_) before = std::max(before, posted - lap_ + 1);
  // A UC peer goes on writing without receives, and then nothing tells of it.
  if (!reliable_ && posted == log_.end()) before = posted;
  DoubtBefore(std::min(before, log_.end()));
}

void PageGuard::DoubtBefore(uint64_t sequence) {
  for (; doubted_before_ < sequence; ++doubted_before_) {
    const Frame& frame = log_.entry(doubted_before_);
    const uint64_t page = frame.offset / pages_.bytes;
    if (frame.kind == FrameKind::kPage && EndOf(page) == doubted_before_ + 1) Doubt(page);
  }
}

void PageGuard::Doubt(uint64_t page) {
  if (EndOf(page) != 0) log_.mark(page).end.fetch_or(PageMark::kDoubted);
}

}  // namespace rdmad
