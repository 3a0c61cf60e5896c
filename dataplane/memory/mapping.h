#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "absl/status/statusor.h"
#include "base/quota.h"

namespace rdmad {

// Readable, writable memory: pre-faulted and owned, or borrowed.
class Mapping {
 public:
  // With huge pages, `bytes` is a multiple of their size.
  static absl::StatusOr<Mapping> Anonymous(size_t bytes, uint64_t huge_page_bytes = 0);
  // Shares the first `bytes` of the file `fd`, which may be closed afterwards.
  static absl::StatusOr<Mapping> OfFile(int fd, size_t bytes);
  // `bytes` must outlive it, and stay the caller's to free.
  static Mapping Borrowed(std::span<std::byte> bytes) { return {bytes, false}; }

  Mapping() = default;
  Mapping& operator=(Mapping other) noexcept {
    std::swap(bytes_, other.bytes_);
    std::swap(owned_, other.owned_);
    std::swap(charge_, other.charge_);
    return *this;
  }
  Mapping(Mapping&& other) noexcept
      : bytes_(other.bytes_),
        owned_(std::exchange(other.owned_, false)),
        charge_(std::move(other.charge_)) {}
  ~Mapping();

  std::span<std::byte> bytes() const { return bytes_; }
  // Keeps `charge` for as long as it lives.
  void Carry(Quota::Share charge) { charge_ = std::move(charge); }
  Quota::Share TakeCharge() { return std::move(charge_); }

 private:
  Mapping(std::span<std::byte> bytes, bool owned) : bytes_(bytes), owned_(owned) {}
  static absl::StatusOr<Mapping> Map(int flags, int fd, size_t bytes);

  std::span<std::byte> bytes_;
  bool owned_ = false;
  Quota::Share charge_;
};

// Refuses to take more memory than the host has available. Faulting it in would not fail, but wake
// the out-of-memory killer.
absl::Status CheckMemoryAvailable(size_t bytes);

}  // namespace rdmad
