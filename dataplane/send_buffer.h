#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "dataplane/memory/mapping.h"
#include "dataplane/message.h"

namespace rdmad {

// The registrations of one endpoint's send buffers. They are kept apart from those, since they
// must go when the device does. Thread-safe.
class SendRegistrations {
 public:
  void Add(const void* buffer, std::unique_ptr<Registration> registration) {
    const std::lock_guard lock(mutex_);
    all_[buffer] = std::move(registration);
  }
  void Remove(const void* buffer) {
    const std::lock_guard lock(mutex_);
    all_.erase(buffer);
  }
  void Clear() {
    const std::lock_guard lock(mutex_);
    all_.clear();
  }

 private:
  std::mutex mutex_;
  std::map<const void*, std::unique_ptr<Registration>> all_;
};

// Memory that one endpoint can send from, and READ into. Destroy it before that endpoint, after its
// sends have ended, and not on a worker.
class SendBuffer {
 public:
  SendBuffer(Mapping memory, std::unique_ptr<Registration> registration, SendRegistrations& keeper)
      : memory_(std::move(memory)), whole_(registration->RangeOf(bytes())), keeper_(keeper) {
    keeper_.Add(this, std::move(registration));
  }
  SendBuffer(const SendBuffer&) = delete;
  ~SendBuffer() { keeper_.Remove(this); }

  std::span<std::byte> bytes() const { return memory_.bytes(); }

  // `part` lies within bytes().
  LocalRange RangeOf(std::span<std::byte> part) const {
    return {part.data(), whole_.address + (part.data() - whole_.data), part.size(), whole_.lkey};
  }
  Message MessageOf(std::span<std::byte> part, std::optional<uint32_t> immediate) const {
    return {.local = RangeOf(part), .immediate = immediate};
  }

 private:
  const Mapping memory_;
  const LocalRange whole_;
  SendRegistrations& keeper_;
};

}  // namespace rdmad
