#pragma once

#include <optional>
#include <span>

#include "dataplane/message.h"

namespace rdmad {

// Memory that one endpoint can send from, and READ into. Destroy it before that endpoint, after its
// sends have ended, and not on a worker.
class SendBuffer {
 public:
  SendBuffer(const SendBuffer&) = delete;
  virtual ~SendBuffer() = default;

  std::span<std::byte> bytes() const { return {whole_.data, whole_.length}; }

  // `part` lies within bytes().
  LocalRange RangeOf(std::span<std::byte> part) const {
    return {part.data(), whole_.address + (part.data() - whole_.data), part.size(), whole_.lkey};
  }
  Message MessageOf(std::span<std::byte> part, std::optional<uint32_t> immediate) const {
    return {.local = RangeOf(part), .immediate = immediate};
  }

 protected:
  explicit SendBuffer(const LocalRange& whole) : whole_(whole) {}

 private:
  const LocalRange whole_;
};

}  // namespace rdmad
