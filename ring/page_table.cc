#include "ring/page_table.h"

namespace rdmad {

Integrity IntegrityAfter(PageState state, Integrity integrity) {
  if (state == PageState::kOverwritten || integrity == Integrity::kDamaged) {
    return Integrity::kDamaged;
  }
  if (state == PageState::kConfirmed) return Integrity::kVerified;
  return state == PageState::kDoubted ? Integrity::kUnknown : integrity;
}

PageState PageTable::Look(const Page& page) const {
  std::atomic_thread_fence(std::memory_order_acquire);
  const uint64_t end = marks_[page.offset / page_bytes_].end.load(std::memory_order_acquire);
  if ((end & ~PageMark::kDoubted) != page.sequence + 1) return PageState::kOverwritten;
  return (end & PageMark::kDoubted) != 0 ? PageState::kDoubted : PageState::kUntouched;
}

PageState PageTable::Check(const Page& page, std::span<const std::byte> bytes) const {
  const PageState marked = Look(page);
  if (marked == PageState::kOverwritten || !HasCrc(page) || page.written_bytes > bytes.size()) {
    return marked;
  }
  if ((crc_(bytes.first(page.written_bytes)) ^ *crc_mask_) == page.crc) {
    return PageState::kConfirmed;
  }
  // It matched when it arrived.
  return page.integrity == Integrity::kVerified ? PageState::kOverwritten : marked;
}

bool PageTable::IsLost(const Page& page, bool lapped) const {
  const PageState state = Look(page);
  return state == PageState::kOverwritten ||
         (state == PageState::kDoubted && lapped && !HasCrc(page) && IsFollowed(page, 1));
}

bool PageTable::IsFollowed(const Page& page, uint64_t distance) const {
  const PageMark& mark = marks_[(page.offset / page_bytes_ + distance) % marks_.size()];
  return (mark.end.load(std::memory_order_acquire) & ~PageMark::kDoubted) > page.sequence + 1;
}

}  // namespace rdmad
