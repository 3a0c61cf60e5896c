#include "dataplane/images/spead.h"

#include <endian.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/copy.h"

namespace rdmad::images {
namespace {

constexpr uint64_t kMagicAndVersion = 0x5304;
// Of a heap that has data too.
constexpr size_t kMostDescriptors = 256;
constexpr size_t kLongestJoinedBytes = 64 << 10;

uint64_t BigWordAt(const std::byte* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return be64toh(word);
}

}  // namespace

SpeadReader::SpeadReader() : joined_(kLongestJoinedBytes) {
  descriptors_.reserve(kMostDescriptors);
}

SpeadReader::Pointer SpeadReader::PointerAt(size_t index) const {
  const uint64_t word = BigWordAt(&header_[(index + 1) * kWordBytes]);
  return {word >> 63 != 0, (word & INT64_MAX) >> value_bits_,
          word & ((uint64_t{1} << value_bits_) - 1)};
}

SpeadReader::Content SpeadReader::Read(std::span<const std::byte> packet) {
  if (packet.size() < kWordBytes) return Content::kMalformed;
  const uint64_t first = BigWordAt(packet.data());
  const uint32_t id_bytes = first >> 40 & 0xff;
  const uint32_t value_bytes = first >> 32 & 0xff;
  const size_t header_bytes = ((first & 0xffff) + 1) * kWordBytes;
  if (first >> 48 != kMagicAndVersion || id_bytes == 0 || value_bytes == 0 ||
      id_bytes + value_bytes != kWordBytes || header_bytes > packet.size()) {
    return Content::kMalformed;
  }
  value_bits_ = 8 * value_bytes;
  header_ = packet.first(header_bytes);
  payload_ = packet.subspan(header_bytes);

  std::optional<uint64_t> counter, offset, payload_bytes;
  bool describes = false;
  bool controls = false;
  length_.reset();
  for (size_t i = 0; i < pointer_count(); ++i) {
    const auto [is_immediate, id, value] = PointerAt(i);
    describes |= id == kDescriptor;
    controls |= id == kControl;
    if (!is_immediate) continue;
    if (id == kCounter) {
      counter = value;
    } else if (id == kLength) {
      length_ = value;
    } else if (id == kOffset) {
      offset = value;
      offset_pointer_ = i;
    } else if (id == kPayloadBytes) {
      payload_bytes = value;
    }
  }
  if (!counter || !offset || !payload_bytes || *payload_bytes > payload_.size()) {
    return Content::kMalformed;
  }
  counter_ = *counter;
  offset_ = *offset;
  payload_ = payload_.first(*payload_bytes);
  if (describes || controls) {
    described_ = counter;
    if (!FindDescriptors()) return Content::kMalformed;
  } else if (offset_ == 0 && described_ == counter) {
    // A later stream has come to the same counter.
    described_.reset();
  }
  if (described_ != counter) return Content::kData;
  return has_data_ ? LeaveOutDescriptors() : Content::kHeapWithoutData;
}

bool SpeadReader::FindDescriptors() {
  descriptors_.clear();
  has_data_ = false;
  size_t count = 0;
  for (size_t i = 0; i < pointer_count(); ++i) {
    const auto [is_immediate, id, value] = PointerAt(i);
    has_data_ |= !is_immediate && id > kControl;
    if (!is_immediate && id == kDescriptor && ++count <= kMostDescriptors)
      descriptors_.push_back({value, length_.value_or(UINT64_MAX)});
  }
  std::ranges::sort(descriptors_, {}, &Range::begin);
  // Each ends where the next thing starts.
  for (size_t i = 0; i < pointer_count(); ++i) {
    const Pointer pointer = PointerAt(i);
    const auto next = std::ranges::lower_bound(descriptors_, pointer.value, {}, &Range::begin);
    if (pointer.is_immediate || next == descriptors_.begin()) continue;
    std::prev(next)->end = std::min(std::prev(next)->end, pointer.value);
  }
  const auto overlap = [](const Range& one, const Range& next) { return one.end > next.begin; };
  const auto is_empty = [](const Range& range) { return range.end <= range.begin; };
  if (!has_data_ || (count <= kMostDescriptors && std::ranges::none_of(descriptors_, is_empty) &&
                     std::ranges::adjacent_find(descriptors_, overlap) == descriptors_.end())) {
    return true;
  }
  described_.reset();
  return false;
}

SpeadReader::Content SpeadReader::LeaveOutDescriptors() {
  const std::span<const std::byte> whole = std::exchange(payload_, {});
  const uint64_t start = offset_;
  const uint64_t end = start + whole.size();
  const uint64_t length = length_.value_or(0);
  uint64_t next = start;
  const auto keep_until = [&](uint64_t limit) {
    if (limit <= next) return;
    const std::span<const std::byte> part = whole.subspan(next - start, limit - next);
    if (payload_.empty()) {
      payload_ = part;
      return;
    }
    if (payload_.data() != joined_.data()) CopyAll(payload_, joined_.begin());
    CopyAll(part, &joined_[payload_.size()]);
    payload_ = std::span(joined_).first(payload_.size() + part.size());
  };
  for (const Range& range : descriptors_) {
    const bool is_inside = range.begin > start && range.end < end;
    if (is_inside && whole.size() > joined_.size()) return Content::kMalformed;
    offset_ -= std::min(range.end, start) - std::min(range.begin, start);
    if (length_) *length_ -= std::min(range.end, length) - std::min(range.begin, length);
    keep_until(std::min(range.begin, end));
    next = std::max(next, range.end);
  }
  keep_until(end);
  return payload_.empty() ? Content::kDescriptors : Content::kData;
}

size_t SpeadReader::CountFollowers(std::span<const std::byte> rest, size_t packet_bytes) const {
  const size_t step = payload_.size();
  if (header_.size() + step != packet_bytes || described_ == counter_) return 0;
  const size_t most = std::min<uint64_t>(
      rest.size() / packet_bytes,
      ((uint64_t{1} << value_bits_) - 1 - PointerAt(offset_pointer_).value) / step);
  const size_t offset_at = (offset_pointer_ + 1) * kWordBytes;
  for (size_t count = 0; count < most; ++count) {
    for (size_t at = 0; at < header_.size(); at += kWordBytes) {
      const uint64_t rise = BigWordAt(&rest[count * packet_bytes + at]) - BigWordAt(&header_[at]);
      if (rise != (at == offset_at ? (count + 1) * step : 0)) return count;
    }
  }
  return most;
}

std::optional<uint64_t> SpeadReader::Value(uint64_t id) const {
  if (id == kCounter) return counter_;
  if (id == kOffset) return offset_;
  if (id == kLength) return length_;
  for (size_t i = 0; i < pointer_count(); ++i) {
    const Pointer pointer = PointerAt(i);
    if (pointer.id == id && pointer.is_immediate) return pointer.value;
  }
  return std::nullopt;
}

}  // namespace rdmad::images
