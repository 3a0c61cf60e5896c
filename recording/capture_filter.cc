#include "recording/capture_filter.h"

#include <pcap/pcap.h>

#include <algorithm>
#include <array>

#include "absl/strings/str_format.h"
#include "base/text.h"
#include "recording/link_layer.h"
#include "recording/pcap_handles.h"

namespace rdmad::recording {

absl::StatusOr<CaptureFilter> CaptureFilter::Compile(std::string expression) {
  CaptureFilter filter(std::move(expression));
  if (filter.expression_.empty() || filter.ProgramFor(kLinuxAny2Link) ||
      filter.ProgramFor(kEthernetLink))
    return filter;
  return absl::InvalidArgumentError(absl::StrFormat(
      "the filter %s is refused: %s; write it as for tcpdump, like \"dst port 7148\"",
      Quote(filter.expression_), Printable(filter.last_error_)));
}

const CaptureFilter::Program& CaptureFilter::ProgramFor(uint16_t link_type) {
  const auto [known, is_new] = programs_.try_emplace(link_type);
  if (!is_new) return known->second;
  const PcapHandle handle(pcap_open_dead(link_type == kRawIpLink ? DLT_RAW : link_type, 1 << 18));
  const Program program(new bpf_program{}, [](bpf_program* old) {
    pcap_freecode(old);
    delete old;
  });
  if (handle == nullptr) return known->second;
  if (pcap_compile(handle.get(), program.get(), expression_.c_str(), 1, PCAP_NETMASK_UNKNOWN) ==
      0) {
    known->second = program;
  } else {
    last_error_ = pcap_geterr(handle.get());
  }
  return known->second;
}

bool CaptureFilter::Passes(const CaptureFile::Packet& packet, std::span<const std::byte> ip) {
  if (expression_.empty()) return true;
  std::vector<std::byte> plain;
  if (!ip.empty()) {
    // One that speaks of tags, or counts the header's bytes, means the header as it is.
    const bool with_tags = std::ranges::any_of(
        std::array{"vlan", "ether[", "link["},
        [this](const char* word) { return expression_.find(word) != std::string::npos; });
    plain = HeaderOfLink(packet.link_type, packet.bytes, with_tags);
    plain.insert(plain.end(), ip.begin(), ip.end());
  }
  const Program& program = ProgramFor(packet.link_type);
  const std::span<const std::byte> bytes = ip.empty() ? packet.bytes : plain;
  const auto size = static_cast<uint32_t>(bytes.size());
  const pcap_pkthdr header{.caplen = size, .len = ip.empty() ? packet.original_bytes : size};
  return program != nullptr &&
         pcap_offline_filter(program.get(), &header,
                             reinterpret_cast<const u_char*>(bytes.data())) != 0;
}

}  // namespace rdmad::recording
