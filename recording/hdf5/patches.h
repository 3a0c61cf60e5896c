#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

namespace rdmad::recording::hdf5 {

// Writes to a file, in their order. Each is its offset and size as two u64, and then its bytes.
class Patches {
 public:
  Patches() = default;
  explicit Patches(std::vector<std::byte> bytes) : bytes_(std::move(bytes)) {}

  void Add(uint64_t offset, std::span<const std::byte> bytes) {
    const Head head{offset, bytes.size()};
    for (const auto part :
         {std::span<const std::byte>(std::as_bytes(std::span(&head, 1))), bytes}) {
      bytes_.insert(bytes_.end(), part.begin(), part.end());
    }
  }
  void Append(const Patches& later) {
    bytes_.insert(bytes_.end(), later.bytes_.begin(), later.bytes_.end());
  }
  void Clear() { bytes_.clear(); }
  std::span<const std::byte> bytes() const { return bytes_; }

  template <typename Visit>
  void ForEach(Visit visit) const {
    for (std::span<const std::byte> rest = bytes_; rest.size() >= sizeof(Head);) {
      Head head;
      std::memcpy(&head, rest.data(), sizeof(head));
      rest = rest.subspan(sizeof(head));
      if (head.size > rest.size()) return;
      visit(head.offset, rest.first(head.size));
      rest = rest.subspan(head.size);
    }
  }

 private:
  struct Head {
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  std::vector<std::byte> bytes_;
};

}  // namespace rdmad::recording::hdf5
