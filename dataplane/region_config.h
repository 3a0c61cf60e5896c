#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace rdmad {

// Memory that peers write and read one-sidedly, and that an endpoint can send from.
struct RegionConfig {
  static constexpr uint64_t kMaxSizeBytes = uint64_t{1} << 56;
  static constexpr uint64_t kMaxPageBytes = 1 << 30;
  static constexpr uint64_t kMaxPageCount = 1 << 24;
  // A device needs an address to lie within its page as the memory does.
  static constexpr uint64_t kIovaAlignment = 4096;

  bool operator==(const RegionConfig&) const = default;

  // Endpoints that give the same name share it. Without one it is the endpoint's own.
  std::string name;
  // Either this or page_count. With neither, the named region must exist.
  uint64_t size_bytes = 0;
  // 0 for no pages.
  uint64_t page_bytes = 0;
  uint64_t page_count = 0;
  bool remote_write = false;
  bool remote_read = false;
  // Lets the group write to its file.
  bool local_write = false;
  // The address by which peers name its first byte: 0 by default.
  std::optional<uint64_t> iova;
};

}  // namespace rdmad
