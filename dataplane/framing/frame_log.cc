#include "dataplane/framing/frame_log.h"

#include <algorithm>

namespace rdmad {

ring::Shape FrameLog::ShapeOf(const SlotLayout& layout, const PageLayout& pages) {
  return ring::Shape::Of({.slot_count = layout.slot_count,
                          .page_count = pages.count,
                          .page_bytes = pages.bytes,
                          .has_metadata = pages.has_metadata,
                          .has_sources = layout.for_datagrams,
                          .image_record_bytes = layout.image_record_bytes,
                          .pages_are_held = pages.are_held,
                          .crc_mask = pages.crc_mask});
}

uint64_t FrameLog::TailBytes(const SlotLayout& layout, const PageLayout& pages) {
  return ShapeOf(layout, pages).total_bytes;
}

FrameLog::FrameLog(Mapping memory, SlotLayout layout, uint64_t endpoint_id, PageLayout pages)
    : memory_(std::move(memory)),
      layout_(layout),
      pages_(std::move(pages)),
      private_tail_(memory_.bytes().size() < layout.total_bytes() + TailBytes(layout, pages_)
                        ? TailBytes(layout, pages_) / sizeof(CacheLine)
                        : 0),
      view_(ring::View::Create(private_tail_.empty()
                                   ? &memory_.bytes()[layout.total_bytes()]
                                   : reinterpret_cast<std::byte*>(private_tail_.data()),
                               ShapeOf(layout, pages_), endpoint_id)) {}

FrameLog::FrameLog(Mapping memory, SlotLayout layout, const ring::View& view, PageLayout pages)
    : memory_(std::move(memory)), layout_(layout), pages_(std::move(pages)), view_(view) {
  ++view_.header->adoptions;
  set_window(layout_.slot_count);
  // Pages whose frames were entered, and never published.
  for (PageMark& page : std::span(view_.marks, pages_.count)) {
    if ((page.end.load() & ~PageMark::kDoubted) > end()) page.end.store(0);
  }
}

uint64_t FrameLog::Look() {
  const uint64_t held = links_.HeldFrom();
  released_ = std::max(released_, std::min(held, end()));
  return held;
}

// A claim either sees the flag, or is waited for.
void FrameLog::NoteEarlierHold() {
  has_earlier_hold_.store(true);
  claims_.Await();
}

uint64_t FrameLog::Claim(uint64_t wanted) {
  const ring::Visits::Visit claim(claims_);
  if (has_earlier_hold_.load() && has_earlier_hold_.exchange(false)) released_ = 0;
  const uint64_t room = window();
  if (wanted > room) {
    uint64_t held = HeldFrom(wanted - room);
    // A release between the two looks either is seen by the second, or sees the flag.
    if (held < wanted - room && !starved_.load()) {
      starved_.store(true);
      held = Look();
    }
    wanted = std::min(wanted - room, held) + room;
  }
  if (wanted > oldest() + layout_.slot_count) {
    view_.trailer->oldest.store(wanted - layout_.slot_count, std::memory_order_release);
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }
  return wanted;
}

}  // namespace rdmad
