#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "base/status.h"

namespace rdmad {

// A 24-bit field of the InfiniBand transport. `Tag` keeps a QPN from passing as a PSN.
template <typename Tag>
class Uint24 {
 public:
  static constexpr uint32_t kMax = 0xffffff;

  constexpr Uint24() = default;

  static constexpr Uint24 Truncate(uint64_t value) { return Uint24(value & kMax); }

  // For numbers from outside; `field` names the number in the error.
  static absl::StatusOr<Uint24> Check(std::string_view field, uint64_t value) {
    if (value > kMax) {
      return InvalidField(
          field,
          absl::StrFormat(
              "%s is %d (%#x), which does not fit in 24 bits; give a value from 0 to %d (%#x)",
              field, value, value, kMax, kMax));
    }
    return Truncate(value);
  }

  constexpr uint32_t value() const { return value_; }
  constexpr bool operator==(const Uint24&) const = default;

 private:
  constexpr explicit Uint24(uint32_t value) : value_(value) {}

  uint32_t value_ = 0;
};

// Queue pair number.
using Qpn = Uint24<struct QpnTag>;
// Packet sequence number. It wraps, so it has distances but no order.
using Psn = Uint24<struct PsnTag>;

constexpr Psn operator+(Psn psn, int64_t steps) { return Psn::Truncate(psn.value() + steps); }

// Steps from `from` to `to` the short way round: negative if `to` is behind.
constexpr int32_t Distance(Psn from, Psn to) {
  return static_cast<int32_t>((to.value() - from.value()) << 8) >> 8;
}

}  // namespace rdmad
