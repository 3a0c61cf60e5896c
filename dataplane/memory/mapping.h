#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "absl/status/statusor.h"

namespace rdmad {

// Owns readable, writable, pre-faulted memory.
class Mapping {
 public:
  static absl::StatusOr<Mapping> Anonymous(size_t bytes);
  // Shares the first `bytes` of the file `fd`, which may be closed afterwards.
  static absl::StatusOr<Mapping> OfFile(int fd, size_t bytes);

  Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  ~Mapping();

  std::span<std::byte> bytes() const { return bytes_; }

 private:
  explicit Mapping(std::span<std::byte> bytes) : bytes_(bytes) {}
  static absl::StatusOr<Mapping> Map(int flags, int fd, size_t bytes);

  std::span<std::byte> bytes_;
};

// Refuses to take more memory than the host has available. Faulting it in would not fail, but wake
// the out-of-memory killer.
absl::Status CheckMemoryAvailable(size_t bytes);

}  // namespace rdmad
