#include "recording/pcap_reader.h"

#include <pcap/pcap.h>
#include <pcap/sll.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"
#include "base/udp_headers.h"
#include "recording/index.h"

namespace rdmad::recording {
namespace {

using udp::Datagram;

// pcap in microseconds and in nanoseconds, and pcapng.
constexpr std::array<uint32_t, 3> kPcapMagics = {0xa1b2c3d4, 0xa1b23c4d, 0x0a0d0d0a};

// Nothing for a link type that is not known.
std::optional<Datagram> ParsePacket(int link_type, std::span<const std::byte> packet) {
  const auto after = [&](size_t bytes) { return packet.subspan(std::min(bytes, packet.size())); };
  switch (link_type) {
    case DLT_EN10MB:
      return udp::ParseEthernet(packet);
    case DLT_LINUX_SLL:
      return udp::ParseFromEtherType(after(offsetof(sll_header, sll_protocol)));
    case DLT_LINUX_SLL2:
      // Its EtherType comes first, far from the packet.
      if (packet.size() >= 2 && !udp::IsIpEtherType(packet.first<2>())) {
        return Datagram{Datagram::Verdict::kOtherProtocol};
      }
      return udp::ParseIp(after(SLL2_HDR_LEN));
    case DLT_NULL:
    case DLT_LOOP:
      return udp::ParseIp(after(sizeof(uint32_t)));
    case DLT_RAW:
    case DLT_IPV4:
    case DLT_IPV6:
      return udp::ParseIp(packet);
    default:
      return std::nullopt;
  }
}

absl::Status SetFilter(pcap* handle, const std::string& filter) {
  bpf_program program{};
  const bool is_set =
      pcap_compile(handle, &program, filter.c_str(), 1, PCAP_NETMASK_UNKNOWN) == 0 &&
      pcap_setfilter(handle, &program) == 0;
  pcap_freecode(&program);
  if (is_set) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrFormat(
      "the filter %s is refused: %s; write it as for tcpdump, like \"dst port 7148\"",
      Quote(filter), Printable(pcap_geterr(handle))));
}

// Whatever the file says, the sum cannot overflow.
int64_t NanosOf(const timeval& time) {
  return std::clamp<int64_t>(time.tv_sec, 0, UINT32_MAX) * 1'000'000'000 +
         std::clamp<int64_t>(time.tv_usec, 0, 999'999'999);
}

}  // namespace

bool IsPcap(const Path& path) {
  if (Exists(IndexPath(path))) return false;
  const absl::StatusOr<File> file = File::Open(path, File::Mode::kRead);
  if (!file.ok()) return false;
  if (path.extension() == ".pcap" || path.extension() == ".pcapng") return true;
  uint32_t first = 0;
  return file->Read(0, BytesOf(first)).ok() &&
         std::ranges::any_of(kPcapMagics, [&](uint32_t magic) {
           return first == magic || __builtin_bswap32(first) == magic;
         });
}

absl::StatusOr<std::unique_ptr<PcapReader>> PcapReader::Open(const Path& path,
                                                             const std::string& filter) {
  // libpcap would take the name "-" for standard input.
  FILE* const stream = std::fopen(path.c_str(), "rbe");
  if (stream == nullptr) {
    const int error = errno;
    return SystemError(error, "cannot open " + QuotePath(path));
  }
  std::array<char, PCAP_ERRBUF_SIZE> error{};
  PcapHandle handle(
      pcap_fopen_offline_with_tstamp_precision(stream, PCAP_TSTAMP_PRECISION_NANO, error.data()));
  if (handle == nullptr) {
    std::fclose(stream);
    return absl::InvalidArgumentError(
        absl::StrFormat("%s is no whole pcap or pcapng file: %s; give one as tcpdump -w writes it",
                        QuotePath(path), Printable(error.data())));
  }
  if (const int type = pcap_datalink(handle.get()); !ParsePacket(type, {})) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s has packets of link type %s; give a capture of Ethernet, raw IP, or Linux's \"any\"",
        QuotePath(path), pcap_datalink_val_to_description_or_dlt(type)));
  }
  if (!filter.empty()) RDMAD_RETURN_IF_ERROR(SetFilter(handle.get(), filter));
  return std::unique_ptr<PcapReader>(new PcapReader(path, std::move(handle)));
}

std::optional<PcapReader::Packet> PcapReader::Next() {
  pcap_pkthdr* header = nullptr;
  const u_char* data = nullptr;
  int result = 0;
  while (breakage_.empty() && (result = pcap_next_ex(handle_.get(), &header, &data)) == 1) {
    ++packets_;
    const Datagram datagram =
        *ParsePacket(pcap_datalink(handle_.get()), std::as_bytes(std::span(data, header->caplen)));
    using enum Datagram::Verdict;
    if (datagram.verdict == kWhole) return Packet{NanosOf(header->ts), datagram.payload()};
    ++(datagram.verdict == kOtherProtocol ? other_protocols_
       : datagram.verdict == kFragment    ? fragments_
       : datagram.verdict == kCutShort    ? cut_short_
                                          : malformed_);
  }
  if (result == PCAP_ERROR) breakage_ = Printable(pcap_geterr(handle_.get()));
  return std::nullopt;
}

absl::Status PcapReader::Verdict() const {
  std::vector<std::string> faults;
  const auto add = [&](uint64_t count, std::string_view what) {
    if (count > 0) faults.push_back(absl::StrFormat("%d packets %s", count, what));
  };
  add(cut_short_, "are cut short (capture with tcpdump -s 0)");
  add(fragments_, "are IP fragments (capture with `rdmactl record`, which joins them)");
  add(malformed_, "have malformed headers");
  if (!breakage_.empty()) {
    faults.push_back(absl::StrFormat("it is broken after %d packets (%s; editcap copies those)",
                                     packets_, breakage_));
  }
  if (faults.empty()) return absl::OkStatus();
  return absl::DataLossError(QuotePath(path_) + ": " + absl::StrJoin(faults, ", and "));
}

}  // namespace rdmad::recording
