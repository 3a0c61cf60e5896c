#pragma once

#include <memory>
#include <span>

#include "state/files.h"

namespace rdmad::state {

// All of a file, mapped shared.
class Mapped {
 public:
  static absl::StatusOr<std::unique_ptr<Mapped>> Open(const Path& path, bool writable);
  Mapped(const Mapped&) = delete;
  ~Mapped();

  std::span<std::byte> bytes() const { return bytes_; }

 private:
  explicit Mapped(std::span<std::byte> bytes) : bytes_(bytes) {}

  const std::span<std::byte> bytes_;
};

}  // namespace rdmad::state
