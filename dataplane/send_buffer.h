#pragma once

#include <memory>
#include <optional>
#include <span>

#include "dataplane/engine/engine.h"
#include "dataplane/memory/mapping.h"

namespace rdmad {

// One SEND: bytes in a SendBuffer, or none.
struct Message {
  const std::byte* data = nullptr;
  uint32_t length = 0;
  uint32_t lkey = 0;
  std::optional<uint32_t> immediate;
};

// Memory that one endpoint can send from. Destroy it before that endpoint, after its sends have
// ended, and not on a worker.
class SendBuffer {
 public:
  SendBuffer(Mapping memory, std::unique_ptr<Registration> registration)
      : memory_(std::move(memory)), registration_(std::move(registration)) {}

  std::span<std::byte> bytes() const { return memory_.bytes(); }

  // `part` lies within bytes().
  Message MessageOf(std::span<const std::byte> part, std::optional<uint32_t> immediate) const {
    return {.data = part.data(),
            .length = static_cast<uint32_t>(part.size()),
            .lkey = registration_->lkey(),
            .immediate = immediate};
  }

 private:
  const Mapping memory_;
  const std::unique_ptr<Registration> registration_;
};

}  // namespace rdmad
