#include "base/gid.h"

#include <arpa/inet.h>

#include <charconv>
#include <cstring>
#include <optional>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "base/text.h"

namespace rdmad {
namespace {

constexpr size_t kIpv4Offset = 12;

std::optional<Gid> FromByteFields(const std::vector<std::string>& fields, int base) {
  Gid gid;
  if (fields.size() != gid.bytes.size()) return std::nullopt;
  for (size_t i = 0; i < fields.size(); ++i) {
    const char* end = fields[i].data() + fields[i].size();
    const auto [rest, error] = std::from_chars(fields[i].data(), end, gid.bytes[i], base);
    if (error != std::errc() || rest != end) return std::nullopt;
  }
  return gid;
}

absl::StatusOr<Gid> ParseAnySpelling(const std::string& text) {
  // inet_pton would stop at a NUL and accept what stands before it.
  if (text.find('\0') == std::string::npos) {
    if (in_addr ipv4; inet_pton(AF_INET, text.c_str(), &ipv4) == 1) {
      return Gid::FromIpv4(ipv4.s_addr);
    }
    if (Gid gid; inet_pton(AF_INET6, text.c_str(), gid.bytes.data()) == 1) return gid;
  }
  if (text.size() == 32) {
    if (auto gid = FromByteFields(absl::StrSplit(text, absl::ByLength(2)), 16)) return *gid;
  }
  // perftest writes the 16 bytes in hex on the wire, but in decimal on the screen.
  const std::vector<std::string> fields = absl::StrSplit(text, ':');
  const std::optional<Gid> hex = FromByteFields(fields, 16);
  const std::optional<Gid> decimal = FromByteFields(fields, 10);
  if (hex && decimal && hex != decimal) {
    return absl::InvalidArgumentError(
        absl::StrFormat("%s reads as %s in hex and as %s in decimal; write the one that you mean",
                        Quote(text), hex->ToString(), decimal->ToString()));
  }
  if (hex) return *hex;
  if (decimal) return *decimal;
  return absl::InvalidArgumentError(
      absl::StrFormat("%s is not an IP address or GID; write it like 192.0.2.1, ::ffff:192.0.2.1 "
                      "or fe80::1, as 32 bare hex digits, or as 16 bytes between colons",
                      Quote(text)));
}

}  // namespace

absl::StatusOr<Gid> Gid::Parse(std::string_view text) {
  RDMAD_ASSIGN_OR_RETURN(const Gid gid, ParseAnySpelling(std::string(Trim(text))));
  if (gid.IsZero() || gid == FromIpv4(INADDR_ANY)) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s is all zeros, which is no port's address; give the IP address or GID of one port",
        Quote(text)));
  }
  return gid;
}

Gid Gid::FromIpv4(uint32_t address) {
  Gid gid;
  gid.bytes[kIpv4Offset - 2] = gid.bytes[kIpv4Offset - 1] = 0xff;
  std::memcpy(&gid.bytes[kIpv4Offset], &address, sizeof(address));
  return gid;
}

bool Gid::IsZero() const { return *this == Gid(); }

bool Gid::IsIpv4() const { return *this == FromIpv4(ipv4()); }

bool Gid::IsLinkLocal() const { return bytes[0] == 0xfe && (bytes[1] & 0xc0) == 0x80; }

bool Gid::IsMulticastOrBroadcast() const {
  if (!IsIpv4()) return bytes[0] == 0xff;
  return IN_MULTICAST(ntohl(ipv4())) || ipv4() == INADDR_BROADCAST;
}

uint32_t Gid::ipv4() const {
  uint32_t address = 0;
  std::memcpy(&address, &bytes[kIpv4Offset], sizeof(address));
  return address;
}

std::string Gid::ToString() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
}

std::string Gid::ToIpString() const {
  if (!IsIpv4()) return ToString();
  std::array<char, INET_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET, &bytes[kIpv4Offset], text.data(), text.size());
}

std::string Gid::ToHex() const {
  return absl::BytesToHexString({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace rdmad
