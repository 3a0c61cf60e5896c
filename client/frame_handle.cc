#include "client/frame_handle.h"

#include "client/held_frames.h"

namespace rdmad {

FrameHandle& FrameHandle::operator=(FrameHandle&& other) noexcept {
  if (this == &other) return *this;
  Release();
  info_ = std::move(other.info_);
  payload_ = std::exchange(other.payload_, {});
  copies_ = std::move(other.copies_);
  held_ = std::move(other.held_);
  ticket_ = other.ticket_;
  return *this;
}

bool FrameHandle::intact() const {
  if (info_.overwritten) return false;
  return held_ == nullptr || held_->slots() == nullptr || held_->slots()->StillHolds(info_);
}

void FrameHandle::Release() {
  payload_ = {};
  copies_.reset();
  if (held_ != nullptr) std::exchange(held_, nullptr)->Release(ticket_);
}

}  // namespace rdmad
