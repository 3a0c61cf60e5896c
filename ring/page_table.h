// How a reader, in this process or another, tells whether a page still holds its frame.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>

#include "ring/frame.h"

namespace rdmad {

// One for each page of the region follows the slots' trailer. Its layout is part of the API.
struct PageMark {
  // Set when the peer may have begun to write the page again, which a device does not show.
  static constexpr uint64_t kDoubted = uint64_t{1} << 63;

  // One more than the sequence number of the frame that the page holds, or 0 for none.
  std::atomic<uint64_t> end = 0;
};

enum class PageState {
  // The bytes that were read match the frame's own CRC.
  kConfirmed,
  kUntouched,
  kDoubted,
  kOverwritten,
};

// What becomes of a frame's integrity when its page is found so.
Integrity IntegrityAfter(PageState state, Integrity integrity);

// Thread-safe.
class PageTable {
 public:
  struct Page {
    uint64_t sequence = 0;
    uint64_t offset = 0;
    Integrity integrity = Integrity::kVerified;
    // From its metadata, if it has any.
    uint32_t crc = 0;
    uint64_t written_bytes = 0;
  };

  // zlib's CRC-32. This folder links no library, so its user brings one.
  using Crc = uint32_t (*)(std::span<const std::byte>);

  PageTable() = default;
  // `crc_mask` is for marks that can lag behind the peer: what is XORed into a frame's CRC-32.
  PageTable(std::span<const PageMark> marks, uint64_t page_bytes, std::optional<uint32_t> crc_mask,
            Crc crc)
      : marks_(marks), page_bytes_(page_bytes), crc_mask_(crc_mask), crc_(crc) {}

  // By its mark alone, as of the end of the reads before this call.
  PageState Look(const Page& page) const;
  // Of `bytes`, which are the page or a copy of it.
  PageState Check(const Page& page, std::span<const std::byte> bytes) const;

  // Whether it is a waste of time to read it. A reader that the sender has `lapped` would get only
  // doubted pages if it went on with the oldest, so it takes one only if that is the newest, or has
  // a CRC to settle the doubt.
  bool IsLost(const Page& page, bool lapped) const;
  // Whether the sender is at least half way round to it.
  bool IsHalfLapped(const Page& page) const { return IsFollowed(page, (marks_.size() + 1) / 2); }

 private:
  bool HasCrc(const Page& page) const {
    return crc_mask_ && page.crc != 0 && page.integrity != Integrity::kDamaged;
  }
  // Whether the page that is so many further on holds a later frame.
  bool IsFollowed(const Page& page, uint64_t distance) const;

  std::span<const PageMark> marks_;
  uint64_t page_bytes_ = 0;
  std::optional<uint32_t> crc_mask_;
  Crc crc_ = nullptr;
};

}  // namespace rdmad
