#include "recording/capture_file.h"

#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include <array>
#include "absl/numeric/int128.h"
#include "absl/strings/str_format.h"
#include "base/status.h"

namespace rdmad::recording {
namespace {

constexpr uint32_t kMicrosecondMagic = 0xa1b2c3d4;
constexpr uint32_t kNanosecondMagic = 0xa1b23c4d;
constexpr uint32_t kByteOrderMagic = 0x1a2b3c4d;

// The blocks of pcapng, and the options of an interface.
constexpr uint32_t kSectionBlock = 0x0a0d0d0a;
constexpr uint32_t kInterfaceBlock = 1;
constexpr uint32_t kOldPacketBlock = 2;
constexpr uint32_t kSimplePacketBlock = 3;
constexpr uint32_t kPacketBlock = 6;
constexpr uint16_t kResolutionOption = 9;
constexpr uint16_t kOffsetOption = 14;

// Far beyond any real one, so that a wrong length cannot take the memory.
constexpr uint32_t kLargestBlockBytes = 16 << 20;
constexpr size_t kMostInterfaces = 1 << 16;
constexpr uint64_t kNanosPerSecond = 1'000'000'000;

bool IsMagic(uint32_t word, uint32_t magic) {
  return word == magic || __builtin_bswap32(word) == magic;
}

// Whatever the file says, it cannot overflow.
int64_t CaptureNanos(absl::int128 seconds, uint64_t ticks, uint64_t ticks_per_second) {
  const absl::int128 nanos =
      seconds * kNanosPerSecond + absl::int128(ticks) * kNanosPerSecond / ticks_per_second;
  return static_cast<int64_t>(std::clamp<absl::int128>(nanos, 0, INT64_MAX));
}

}  // namespace

bool CaptureFile::Recognizes(const Path& path) {
  const Stream stream(gzopen(path.c_str(), "rbe"), gzclose);
  uint32_t first = 0;
  return stream != nullptr && gzread(stream.get(), &first, sizeof(first)) == sizeof(first) &&
         (IsMagic(first, kMicrosecondMagic) || IsMagic(first, kNanosecondMagic) ||
          first == kSectionBlock);
}

absl::StatusOr<CaptureFile> CaptureFile::Open(const Path& path) {
  CaptureFile file(Stream(gzopen(path.c_str(), "rbe"), gzclose));
  if (file.stream_ == nullptr) {
    const int error = errno;
    return SystemError(error, "cannot open " + QuotePath(path));
  }
  gzbuffer(file.stream_.get(), 256 << 10);
  if (file.ReadFileHeader()) return file;
  return absl::InvalidArgumentError(
      absl::StrFormat("%s is no whole pcap or pcapng file: %s; give one as tcpdump -w writes it",
                      QuotePath(path), file.breakage_));
}

bool CaptureFile::Break(const char* why) {
  if (breakage_.empty()) breakage_ = why;
  return false;
}

bool CaptureFile::Read(size_t count, bool may_end) {
  if (count > kLargestBlockBytes) return Break("a length in it is impossible");
  buffer_.resize(count);
  const int got = gzread(stream_.get(), buffer_.data(), count);
  if (got == static_cast<int>(count)) return true;
  int error = Z_OK;
  gzerror(stream_.get(), &error);
  if (error == Z_ERRNO) return Break("it cannot be read");
  if (error != Z_OK && error != Z_BUF_ERROR) return Break("its compression is damaged");
  return (got != 0 || !may_end || error != Z_OK) && Break("it ends too soon");
}

template <typename T>
T CaptureFile::NumberAt(size_t offset) const {
  std::array<std::byte, sizeof(T)> bytes{};
  std::memcpy(bytes.data(), &buffer_[offset], sizeof(T));
  if (is_swapped_) std::ranges::reverse(bytes);
  return std::bit_cast<T>(bytes);
}

bool CaptureFile::ReadFileHeader() {
  if (!Read(4)) return false;
  const auto magic = NumberAt<uint32_t>(0);
  is_pcapng_ = magic == kSectionBlock;
  if (is_pcapng_) return ReadBlock(magic);
  const bool is_fine = IsMagic(magic, kNanosecondMagic);
  if (!is_fine && !IsMagic(magic, kMicrosecondMagic)) return Break("it starts like neither");
  is_swapped_ = magic != (is_fine ? kNanosecondMagic : kMicrosecondMagic);
  if (!Read(20)) return false;
  // The high bits tell of a frame check sequence, which lies behind the IP packet.
  Interface& only =
      interfaces_.emplace_back(Interface{static_cast<uint16_t>(NumberAt<uint32_t>(16))});
  if (is_fine) only.ticks_per_second = kNanosPerSecond;
  return true;
}

std::optional<CaptureFile::Packet> CaptureFile::NextRecord() {
  if (!Read(16, /*may_end=*/true)) return std::nullopt;
  const Interface& only = interfaces_.front();
  Packet packet{
      .time_ns = CaptureNanos(NumberAt<uint32_t>(0), NumberAt<uint32_t>(4), only.ticks_per_second),
      .link_type = only.link_type,
      .original_bytes = NumberAt<uint32_t>(12)};
  if (!Read(NumberAt<uint32_t>(8))) return std::nullopt;
  packet.bytes = buffer_;
  return packet;
}

bool CaptureFile::ReadBlock(uint32_t type) {
  // A section's length comes before the word that gives its byte order.
  const size_t lead_bytes = type == kSectionBlock ? 8 : 4;
  if (!Read(lead_bytes)) return false;
  if (type == kSectionBlock) {
    if (!IsMagic(NumberAt<uint32_t>(4), kByteOrderMagic))
      return Break("a section has no byte order");
    is_swapped_ ^= NumberAt<uint32_t>(4) != kByteOrderMagic;
    interfaces_.clear();
  }
  const auto length = NumberAt<uint32_t>(0);
  if (length < lead_bytes + 8 || length % 4 != 0) return Break("a length in it is impossible");
  if (!Read(length - lead_bytes - 4)) return false;
  if (NumberAt<uint32_t>(buffer_.size() - 4) != length) return Break("a block has two lengths");
  buffer_.resize(buffer_.size() - 4);
  return true;
}

bool CaptureFile::AddInterface() {
  if (buffer_.size() < 8 || interfaces_.size() == kMostInterfaces)
    return Break("an interface is impossible");
  Interface& added =
      interfaces_.emplace_back(Interface{NumberAt<uint16_t>(0), NumberAt<uint32_t>(4)});
  for (size_t at = 8; at + 4 <= buffer_.size();) {
    const auto option = NumberAt<uint16_t>(at);
    const size_t length = NumberAt<uint16_t>(at + 2);
    at += 4;
    if (length > buffer_.size() - at) return Break("an interface is impossible");
    if (option == kOffsetOption && length == 8) added.offset_seconds = NumberAt<int64_t>(at);
    if (option == kResolutionOption && length == 1) {
      const auto resolution = NumberAt<uint8_t>(at);
      added.ticks_per_second = 1;
      for (int power = 0; power < (resolution & 0x7f); ++power) {
        if (__builtin_mul_overflow(added.ticks_per_second, resolution >= 0x80 ? 2 : 10,
                                   &added.ticks_per_second)) {
          return Break("an interface is impossible");
        }
      }
    }
    at += (length + 3) / 4 * 4;
  }
  return true;
}

std::optional<CaptureFile::Packet> CaptureFile::PacketOfBlock(uint32_t type) {
  const bool is_simple = type == kSimplePacketBlock;
  const size_t header_bytes = is_simple ? 4 : 20;
  if (buffer_.size() < header_bytes) return std::nullopt;
  Packet packet{.interface = is_simple                 ? 0
                             : type == kOldPacketBlock ? NumberAt<uint16_t>(0)
                                                       : NumberAt<uint32_t>(0),
                .original_bytes = NumberAt<uint32_t>(header_bytes - 4)};
  if (packet.interface >= interfaces_.size()) return std::nullopt;
  const Interface& interface = interfaces_[packet.interface];
  const uint32_t length = !is_simple ? NumberAt<uint32_t>(12)
                          : interface.snapshot_bytes != 0
                              ? std::min(packet.original_bytes, interface.snapshot_bytes)
                              : packet.original_bytes;
  if (length > buffer_.size() - header_bytes) return std::nullopt;
  if (!is_simple) {
    const uint64_t ticks = uint64_t{NumberAt<uint32_t>(4)} << 32 | NumberAt<uint32_t>(8);
    last_time_ns_ = CaptureNanos(interface.offset_seconds, ticks, interface.ticks_per_second);
  }
  packet.time_ns = last_time_ns_;
  packet.link_type = interface.link_type;
  packet.bytes = std::span(buffer_).subspan(header_bytes, length);
  return packet;
}

std::optional<CaptureFile::Packet> CaptureFile::Next() {
  if (!breakage_.empty()) return std::nullopt;
  if (!is_pcapng_) return NextRecord();
  while (Read(4, /*may_end=*/true)) {
    const auto type = NumberAt<uint32_t>(0);
    if (!ReadBlock(type) || (type == kInterfaceBlock && !AddInterface())) break;
    if (type != kPacketBlock && type != kSimplePacketBlock && type != kOldPacketBlock) continue;
    std::optional<Packet> packet = PacketOfBlock(type);
    if (!packet) Break("a packet does not fit its block, or has no interface");
    return packet;
  }
  return std::nullopt;
}

}  // namespace rdmad::recording
