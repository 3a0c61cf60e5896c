#pragma once

#include <memory>
#include <optional>
#include <span>

#include "dataplane/memory/mapping.h"
#include "dataplane/message.h"

namespace rdmad {

// Memory that one endpoint can send from, and READ into. Destroy it before that endpoint, after its
// sends have ended, and not on a worker.
class SendBuffer {
 public:
  SendBuffer(Mapping memory, std::unique_ptr<Registration> registration)
      : memory_(std::move(memory)), registration_(std::move(registration)) {}

  std::span<std::byte> bytes() const { return memory_.bytes(); }

  // `part` lies within bytes().
  LocalRange RangeOf(std::span<std::byte> part) const { return registration_->RangeOf(part); }
  Message MessageOf(std::span<std::byte> part, std::optional<uint32_t> immediate) const {
    return {.local = RangeOf(part), .immediate = immediate};
  }

 private:
  const Mapping memory_;
  const std::unique_ptr<Registration> registration_;
};

}  // namespace rdmad
