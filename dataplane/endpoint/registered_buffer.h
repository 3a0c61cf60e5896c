#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "dataplane/engines/engine.h"
#include "dataplane/memory/mapping.h"
#include "dataplane/send_buffer.h"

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

class RegisteredBuffer final : public SendBuffer {
 public:
  RegisteredBuffer(Mapping memory, std::unique_ptr<Registration> registration,
                   SendRegistrations& keeper)
      : SendBuffer(registration->RangeOf(memory.bytes())),
        memory_(std::move(memory)),
        keeper_(keeper) {
    keeper_.Add(this, std::move(registration));
  }
  ~RegisteredBuffer() override { keeper_.Remove(this); }

 private:
  const Mapping memory_;
  SendRegistrations& keeper_;
};

}  // namespace rdmad
