#include "dataplane/engines/unpinned_domain.h"

#include "absl/random/random.h"

namespace rdmad {
namespace {

class UnpinnedRegistration final : public Registration {
 public:
  explicit UnpinnedRegistration(uint32_t rkey) : rkey_(rkey) {}

  uint32_t lkey() const override { return 0; }
  uint32_t rkey() const override { return rkey_; }
  uint64_t AddressOf(const std::byte* byte) const override {
    return reinterpret_cast<uintptr_t>(byte);
  }

 private:
  const uint32_t rkey_;
};

class UnpinnedDomain final : public ProtectionDomain {
 public:
  absl::StatusOr<std::unique_ptr<Registration>> Register(std::span<std::byte> /*memory*/,
                                                         const MemoryAccess& access) override {
    // Never 0, which is what a peer that has not been told sends.
    return std::make_unique<UnpinnedRegistration>(
        access.rkey ? *access.rkey : absl::Uniform(absl::BitGen(), 1U, UINT32_MAX));
  }
};

}  // namespace

std::unique_ptr<ProtectionDomain> MakeUnpinnedDomain() {
  return std::make_unique<UnpinnedDomain>();
}

}  // namespace rdmad
