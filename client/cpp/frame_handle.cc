#include "client/cpp/frame_handle.h"

#include <exception>

#include "client/cpp/held_frames.h"

namespace rdmad {

FrameHandle& FrameHandle::operator=(FrameHandle&& other) noexcept {
  if (this == &other) return *this;
  Release();
  info_ = std::move(other.info_);
  payload_ = std::exchange(other.payload_, {});
  copies_ = std::move(other.copies_);
  held_ = std::move(other.held_);
  shared_ = other.shared_;
  ticket_ = other.ticket_;
  exceptions_ = other.exceptions_;
  is_repeat_ = other.is_repeat_;
  seen_.store(other.seen_.load(std::memory_order_relaxed), std::memory_order_relaxed);
  spoiled_.store(other.spoiled_.load(std::memory_order_relaxed), std::memory_order_relaxed);
  return *this;
}

FrameHandle::~FrameHandle() {
  if (held_ == nullptr) return;
  if (held_->is_named() && std::uncaught_exceptions() > exceptions_) {
    const std::shared_ptr<HeldFrames> held = std::move(held_);
    held->Abandon(std::move(*this));
  } else if (held_->is_named() && !seen_.load(std::memory_order_relaxed)) {
    held_->ReleaseAtNextRead(ticket_);
  } else {
    Release();
  }
}

const ring::Payloads* FrameHandle::source() const {
  return held_ != nullptr && copies_ == nullptr ? shared_ : nullptr;
}

PageTable::Page FrameHandle::page() const {
  const v1::FrameMetadata& metadata =
      info_.metadata != nullptr ? *info_.metadata : v1::FrameMetadata::default_instance();
  return {info_.sequence, info_.offset, static_cast<Integrity>(info_.integrity), metadata.crc(),
          metadata.written_bytes()};
}

bool FrameHandle::intact() const {
  if (const ring::Payloads* shared = source();
      shared != nullptr && info_.kind != v1::Frame::NOTICE) {
    const bool is_whole = info_.kind == v1::Frame::PAGE
                              ? shared->page_table().Check(page(), payload_) < PageState::kDoubted
                              : shared->StillHolds(info_.sequence);
    if (!is_whole) spoiled_.store(true, std::memory_order_relaxed);
  }
  return !info_.overwritten && !spoiled_.load(std::memory_order_relaxed);
}

void FrameHandle::Release() {
  if (source() != nullptr && !intact()) held_->set_overtaken(true);
  payload_ = {};
  copies_.reset();
  if (held_ != nullptr) std::exchange(held_, nullptr)->Release(ticket_);
}

}  // namespace rdmad
