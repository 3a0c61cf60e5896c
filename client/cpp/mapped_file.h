#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"

namespace rdmad {

// One of the daemon's files of a region, mapped shared. The mapping outlives the
// endpoint and its daemon.
class MappedFile {
 public:
  enum class Access { kRead, kWrite };

  static constexpr const char* kCure =
      "that takes the daemon's host and --shm-dir, and its user or group";

  // Fails, and says why, unless the daemon is on this host and shares its files with this user.
  static absl::StatusOr<std::unique_ptr<MappedFile>> Map(const std::string& path, uint64_t bytes,
                                                         Access access);
  // The error for a file that has that name but is not the daemon's.
  static absl::Status Foreign(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  ~MappedFile();

  // Writing to them takes kWrite.
  std::span<std::byte> bytes() const { return bytes_; }

 private:
  MappedFile(std::span<std::byte> bytes, size_t mapped_bytes)
      : bytes_(bytes), mapped_bytes_(mapped_bytes) {}

  const std::span<std::byte> bytes_;
  const size_t mapped_bytes_;
};

}  // namespace rdmad
