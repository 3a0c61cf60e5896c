#include "recording/pcap_reader.h"

#include <netinet/in.h>
#include <pcap/pcap.h>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/udp_headers.h"
#include "recording/index.h"
#include "recording/link_layer.h"

namespace rdmad::recording {

bool IsPcap(const Path& path) {
  if (Exists(IndexPath(path)) || !File::Open(path, File::Mode::kRead).ok()) return false;
  const Path ending = (path.extension() == ".gz" ? path.stem() : path).extension();
  return ending == ".pcap" || ending == ".pcapng" || CaptureFile::Recognizes(path);
}

absl::StatusOr<std::unique_ptr<PcapReader>> PcapReader::Open(const Path& path,
                                                             const std::string& filter) {
  RDMAD_ASSIGN_OR_RETURN(CaptureFile file, CaptureFile::Open(path));
  RDMAD_ASSIGN_OR_RETURN(CaptureFilter compiled, CaptureFilter::Compile(filter));
  return std::unique_ptr<PcapReader>(new PcapReader(path, std::move(file), std::move(compiled)));
}

std::optional<PcapReader::Packet> PcapReader::Next() {
  while (const std::optional<CaptureFile::Packet> packet = file_.Next()) {
    ++packets_;
    if (const auto payload = Take(*packet)) return Packet{packet->time_ns, *payload};
  }
  return std::nullopt;
}

std::optional<std::span<const std::byte>> PcapReader::Take(const CaptureFile::Packet& packet) {
  using enum udp::Datagram::Verdict;
  const LinkPayload link = PayloadOfLink(packet.link_type, packet.bytes);
  if (link.kind == LinkPayload::Kind::kUnknownLink) {
    ++on_unknown_links_;
    unknown_link_type_ = packet.link_type;
    return std::nullopt;
  }
  const udp::Datagram datagram =
      link.kind == LinkPayload::Kind::kIp ? udp::ParseIp(link.ip) : udp::Datagram{kOtherProtocol};
  if (datagram.verdict == kFragment) return TakeFragment(packet, link.ip);
  if (!filter_.Passes(packet, link.is_tagged ? link.ip : link.ip.first(0))) return std::nullopt;
  if (datagram.verdict == kWhole) return datagram.payload();
  ++(datagram.verdict == kOtherProtocol ? other_protocols_
     : datagram.verdict == kCutShort    ? cut_short_
                                        : malformed_);
  return std::nullopt;
}

std::optional<std::span<const std::byte>> PcapReader::TakeFragment(
    const CaptureFile::Packet& packet, std::span<const std::byte> ip) {
  const std::optional<Reassembler::Fragment> fragment = Reassembler::Fragment::Of(ip);
  if (!fragment) {
    if (filter_.Passes(packet, ip))
      ++(packet.bytes.size() < packet.original_bytes ? cut_short_ : malformed_);
    return std::nullopt;
  }
  const bool is_wanted = fragment->offset != 0 || filter_.Passes(packet, fragment->AsPacket());
  if (fragment->protocol != IPPROTO_UDP && fragment->protocol != IPPROTO_DSTOPTS) {
    other_protocols_ += is_wanted;
    return std::nullopt;
  }
  const auto joined = reassembler_.Add(packet.interface, *fragment, is_wanted);
  if (!joined) return std::nullopt;
  const udp::Datagram datagram = udp::ParseIp(*joined);
  if (datagram.verdict == udp::Datagram::Verdict::kWhole) return datagram.payload();
  ++other_protocols_;
  return std::nullopt;
}

absl::Status PcapReader::Verdict() const {
  std::vector<std::string> faults;
  const auto add = [&](uint64_t count, std::string_view what) {
    if (count > 0) faults.push_back(absl::StrFormat("%d %s", count, what));
  };
  add(cut_short_, "packets are cut short (capture with tcpdump -s 0)");
  add(reassembler_.incomplete_count(),
      "datagrams lack an IP fragment (a filter on ports keeps only the first, so capture by host)");
  add(reassembler_.misjoined_count(),
      "datagrams have IP fragments that do not match their length or checksum, or have no checksum "
      "and are out of order");
  add(malformed_, "packets have malformed headers");
  add(on_unknown_links_,
      absl::StrFormat(
          "packets are of link type %s (give a capture of Ethernet, raw IP, or Linux's \"any\")",
          pcap_datalink_val_to_description_or_dlt(unknown_link_type_)));
  if (!file_.breakage().empty()) {
    faults.push_back(absl::StrFormat("it is broken after %d packets (%s; editcap copies those)",
                                     packets_, file_.breakage()));
  }
  if (faults.empty()) return absl::OkStatus();
  return absl::DataLossError(QuotePath(path_) + ": " + absl::StrJoin(faults, ", and "));
}

}  // namespace rdmad::recording
