#include "base/network.h"

#include "absl/strings/str_format.h"
#include "base/text.h"

namespace rdmad {
namespace {

constexpr uint32_t kGidBits = 128;

uint32_t FamilyBits(const Gid& address) { return address.IsIpv4() ? 32 : kGidBits; }

}  // namespace

Network::Network(const Gid& address, uint32_t prefix_bits)
    : first_(address), prefix_bits_(prefix_bits) {
  for (uint32_t bit = kGidBits - FamilyBits(address) + prefix_bits; bit < kGidBits; ++bit) {
    first_.bytes[bit / 8] &= ~(0x80U >> bit % 8);
  }
}

absl::StatusOr<Network> Network::Parse(std::string_view text) {
  const size_t slash = text.find('/');
  const std::string_view first = text.substr(0, slash);
  // These two are no port's address, so they are no GID.
  const absl::StatusOr<Gid> address = first == "0.0.0.0" ? Gid::FromIpv4(0)
                                      : first == "::"    ? Gid()
                                                         : Gid::Parse(first);
  if (address.ok()) {
    const absl::StatusOr<uint64_t> bits = slash == std::string_view::npos
                                              ? absl::StatusOr<uint64_t>(FamilyBits(*address))
                                              : ParseNumber(text.substr(slash + 1));
    if (bits.ok() && *bits <= FamilyBits(*address)) return Network(*address, *bits);
  }
  return absl::InvalidArgumentError(absl::StrFormat(
      "%s is not a network; write it like 192.0.2.0/24 or 2001:db8::/64", Quote(text)));
}

std::string Network::ToString() const {
  return absl::StrFormat("%s/%d", first_.ToIpString(), prefix_bits_);
}

}  // namespace rdmad
