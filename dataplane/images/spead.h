#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace rdmad::images {

// Reads SPEAD packets of either flavour. A heap that has descriptors is given as if it had
// only its data. For one thread.
class SpeadReader {
 public:
  enum Item : uint64_t { kCounter = 1, kLength, kOffset, kPayloadBytes, kDescriptor, kControl };
  enum class Content { kMalformed, kData, kDescriptors, kHeapWithoutData };
  static constexpr size_t kWordBytes = 8;

  // It allocates only here.
  SpeadReader();

  // The rest is about the packet that this was last given, which must still be there.
  Content Read(std::span<const std::byte> packet);
  // Nothing unless it has that item, with its value in the pointer.
  std::optional<uint64_t> Value(uint64_t id) const;
  std::span<const std::byte> header() const { return header_; }
  std::span<const std::byte> payload() const { return payload_; }
  // How many packets at the start of `rest` differ from it only in going on with its heap.
  size_t CountFollowers(std::span<const std::byte> rest, size_t packet_bytes) const;

 private:
  struct Pointer {
    bool is_immediate;
    uint64_t id;
    uint64_t value;
  };
  struct Range {
    uint64_t begin = 0;
    uint64_t end = 0;
  };

  bool FindDescriptors();
  Content LeaveOutDescriptors();
  size_t pointer_count() const { return header_.size() / kWordBytes - 1; }
  Pointer PointerAt(size_t index) const;

  std::span<const std::byte> header_;
  std::span<const std::byte> payload_;
  uint32_t value_bits_ = 0;
  uint64_t counter_ = 0;
  uint64_t offset_ = 0;
  size_t offset_pointer_ = 0;
  std::optional<uint64_t> length_;
  // Of the last heap that had descriptors or control: its counter, and where the former lie.
  std::optional<uint64_t> described_;
  bool has_data_ = false;
  std::vector<Range> descriptors_;
  // For a packet that has a descriptor between two items.
  std::vector<std::byte> joined_;
};

}  // namespace rdmad::images
