#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

namespace rdmad {

// A limit on how much of something is in use at once. Thread-safe.
class Quota {
 public:
  // Gives its amount back when it is destroyed, which may be after the quota.
  class Share {
   public:
    Share() = default;
    Share(Share&&) = default;
    Share& operator=(Share other) noexcept {
      std::swap(used_, other.used_);
      std::swap(amount_, other.amount_);
      return *this;
    }
    ~Share() {
      if (used_ != nullptr) *used_ -= amount_;
    }

   private:
    friend class Quota;

    std::shared_ptr<std::atomic<uint64_t>> used_;
    uint64_t amount_ = 0;
  };

  explicit Quota(uint64_t limit) : limit_(limit) {}
  Quota(const Quota&) = delete;

  // Nothing if that would pass the limit.
  std::optional<Share> Take(uint64_t amount = 1) {
    uint64_t used = *used_;
    do {
      if (amount > limit_ - used) return std::nullopt;
    } while (!used_->compare_exchange_weak(used, used + amount));
    Share share;
    share.used_ = used_;
    share.amount_ = amount;
    return share;
  }

  uint64_t limit() const { return limit_; }
  uint64_t used() const { return *used_; }

 private:
  const uint64_t limit_;
  const std::shared_ptr<std::atomic<uint64_t>> used_ = std::make_shared<std::atomic<uint64_t>>(0);
};

}  // namespace rdmad
