#include "base/address.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "base/copy.h"
#include "base/status.h"
#include "base/text.h"

namespace rdmad {
namespace {

bool IsHex(const std::string& field, size_t digits) {
  return field.size() == digits && std::ranges::all_of(field, absl::ascii_isxdigit);
}

uint64_t HexValue(const std::string& field) { return std::stoull(field, nullptr, 16); }

}  // namespace

absl::StatusOr<Address> Address::FromText(std::string_view text) {
  const std::vector<std::string> fields = absl::StrSplit(ToAbsl(Trim(text)), ':');
  if (fields.size() != 4 || !IsHex(fields[0], 4) || !IsHex(fields[1], 6) || !IsHex(fields[2], 6) ||
      !IsHex(fields[3], 32)) {
    return absl::InvalidArgumentError(
        absl::StrFormat("%s is not a one-line address; write LID:QPN:PSN:GID with 4, 6, 6 and 32 "
                        "hex digits, like 0000:000011:001400:00000000000000000000ffff7f000002",
                        Quote(text)));
  }
  Address address{.qpn = Qpn::Truncate(HexValue(fields[1])),
                  .psn = Psn::Truncate(HexValue(fields[2])),
                  .lid = static_cast<uint16_t>(HexValue(fields[0]))};
  CopyAll(absl::HexStringToBytes(fields[3]), address.gid.bytes.begin());
  return address;
}

std::string Address::ToText() const {
  return absl::StrFormat("%04x:%06x:%06x:%s", lid, qpn.value(), psn.value(), gid.ToHex());
}

absl::Status CheckMtu(std::string_view field, uint64_t bytes) {
  if (std::has_single_bit(bytes) && bytes >= kMinMtu && bytes <= kMaxMtu) {
    return absl::OkStatus();
  }
  return InvalidField(
      field,
      absl::StrFormat("%s is %d, but an RDMA MTU is 256, 512, 1024, 2048 or 4096; a 1500-byte "
                      "Ethernet link carries 1024, and a 9000-byte one 4096",
                      field, bytes));
}

absl::Status CheckSameFamily(const Gid& own, const Gid& remote) {
  if (!remote.IsZero() && remote.IsIpv4() == own.IsIpv4()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrFormat(
      "the remote GID is %s, but an endpoint on %s needs the peer's %s address there",
      remote.ToString(), own.ToIpString(), own.IsIpv4() ? "IPv4" : "IPv6"));
}

}  // namespace rdmad
