#include "client/cli/output/format.h"

#include <google/protobuf/util/json_util.h>

#include <map>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "base/address.h"
#include "base/text.h"

namespace rdmad::cli {
namespace {

constexpr size_t kPayloadBytesShown = 16;

std::string FormatDevice(const v1::Device& device) {
  if (!device.error().empty()) return FormatTable({{device.name(), "unusable: " + device.error()}});
  std::string text = FormatTable(
      {{device.name(),
        absl::StrFormat("GUID %s, up to %d queue pairs of depth %d", device.guid(),
                        device.limits().queue_pair_count(), device.limits().queue_depth())}});
  for (const v1::Port& port : device.ports()) {
    absl::StrAppendFormat(&text, "  port %d  %s, %s, MTU %d%s\n", port.number(),
                          v1::Port::State_Name(port.state()),
                          v1::Port::LinkLayer_Name(port.link_layer()), port.mtu_bytes(),
                          port.lid() != 0 ? absl::StrFormat(", LID %d", port.lid()) : "");
    Rows rows;
    for (const v1::GidEntry& gid : port.gids()) {
      rows.push_back({absl::StrFormat("    GID %d", gid.index()), gid.gid(),
                      v1::GidEntry::Type_Name(gid.type()), gid.interface()});
    }
    text += FormatTable(rows);
  }
  return text;
}

}  // namespace

std::string FormatTable(const Rows& rows) {
  std::map<size_t, size_t> widths;
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      absl::StrAppendFormat(&text, "%-*s", i + 1 < row.size() ? widths[i] + 2 : 0,
                            Printable(row[i]));
    }
    text += "\n";
  }
  return text;
}

std::string Format(const v1::ListEndpointsResponse& list) {
  if (list.endpoints().empty()) return "no endpoints\n";
  Rows rows = {{"NAME", "STATE", "ENGINE", "LOCAL", "QPN", "REMOTE", "FRAMES"}};
  for (const v1::Endpoint& endpoint : list.endpoints()) {
    if (endpoint.state() == v1::Endpoint::WAITING) {
      rows.push_back({endpoint.name(), "WAITING", "-", "-", "-", "-", "-"});
      continue;
    }
    rows.push_back({endpoint.name(), v1::Endpoint::State_Name(endpoint.state()),
                    v1::Endpoint::Engine_Name(endpoint.engine()), endpoint.local().gid(),
                    endpoint.local().has_qpn() ? std::to_string(endpoint.local().qpn()) : "-",
                    endpoint.has_remote() ? endpoint.remote().gid() : "-",
                    std::to_string(endpoint.stats().frame_count())});
  }
  return FormatTable(rows);
}

std::string Format(const v1::ListDevicesResponse& list) {
  if (list.devices().empty()) return "no RDMA devices; endpoints will use the soft engine\n";
  std::string text;
  for (const v1::Device& device : list.devices()) text += FormatDevice(device);
  return text;
}

std::string FormatChange(const v1::Endpoint& endpoint) {
  std::string detail;
  if (endpoint.transport() != v1::Endpoint::UDP) {
    if (endpoint.state() == v1::Endpoint::INIT) detail = " as " + FormatAddress(endpoint.local());
    if (endpoint.state() == v1::Endpoint::RTR) detail = " with " + FormatAddress(endpoint.remote());
  }
  if (endpoint.state() == v1::Endpoint::ERROR || endpoint.state() == v1::Endpoint::WAITING)
    detail = ": " + endpoint.error();
  if (endpoint.has_link()) detail += "; link " + FormatLink(endpoint.link());
  return FormatTable({{endpoint.name(), v1::Endpoint::State_Name(endpoint.state()) + detail}});
}

std::string FormatEvent(const Event& event) {
  std::string lead;
  if (IsLoss(event)) {
    lead = event.certainty == Certainty::kUncounted && event.lost_count == 0
               ? "frames may be lost: "
               : absl::StrFormat("lost %s%d frames: ",
                                 event.certainty == Certainty::kExact       ? ""
                                 : event.certainty == Certainty::kEstimated ? "about "
                                                                            : "at least ",
                                 event.lost_count);
  } else if (event.repeat_count > 1) {
    lead = absl::StrFormat("%d times: ", event.repeat_count);
  }
  return lead + Printable(event.text);
}

std::string FormatFrameHeading() {
  return "SEQUENCE  TIME             IMMEDIATE   CHANNEL     BYTES\n";
}

std::string FormatFrame(const FrameHandle& frame) {
  const absl::Time time = absl::FromUnixNanos(frame->receive_time_ns);
  std::string line =
      absl::StrFormat("%8d  %s  %-10s  %7d  %8d", frame->sequence,
                      absl::FormatTime("%H:%M:%E6S", time, absl::LocalTimeZone()),
                      frame->immediate ? absl::StrFormat("0x%08x", *frame->immediate) : "-",
                      frame->channel, frame->length);
  if (const std::span<const std::byte> payload = frame.payload(); !payload.empty()) {
    const absl::string_view shown(reinterpret_cast<const char*>(payload.data()),
                                  std::min(payload.size(), kPayloadBytesShown));
    absl::StrAppendFormat(&line, "  %s%s", absl::BytesToHexString(shown),
                          payload.size() > shown.size() ? "..." : "");
  }
  if (frame->kind == v1::Frame::PAGE)
    absl::StrAppendFormat(&line, "  page %d", frame->offset / std::max(frame->length, 1U));
  if (frame->source) line += "  from " + frame->source->ToString();
  if (frame->kind == v1::Frame::NOTICE) line += "  notice";
  if (const auto& metadata = frame->metadata) {
    absl::StrAppendFormat(&line, ", frame %d of %d bytes", metadata->frame_number(),
                          metadata->written_bytes());
  }
  if (const auto& image = frame->image) {
    uint32_t packets = 0;
    for (uint32_t i = 0; i < image->packet_count(); ++i) packets += image->has_packet(i);
    absl::StrAppendFormat(&line, "  image %d, %d of %d packets", image->frame_number(), packets,
                          image->packet_count());
  }
  if (frame->integrity != v1::Frame::VERIFIED)
    line += "  " + v1::Frame::Integrity_Name(frame->integrity);
  if (frame->overwritten) line += " (overwritten)";
  return line + "\n";
}

std::string FormatJson(const google::protobuf::Message& message) {
  std::string json;
  google::protobuf::util::JsonPrintOptions options;
  // Scripts should not have to treat a missing count as 0.
#if GOOGLE_PROTOBUF_VERSION < 5026000
  options.always_print_primitive_fields = true;
#else
  options.always_print_fields_with_no_presence = true;
#endif
  // It fails only for a type that is not linked in.
  static_cast<void>(google::protobuf::util::MessageToJsonString(message, &json, options));
  return json + "\n";
}

std::string FormatAddress(const v1::Address& address) {
  std::string text = absl::StrFormat("QPN %d, PSN %d", address.qpn(), address.psn());
  if (!address.gid().empty()) text += ", GID " + Printable(address.gid());
  if (address.lid() != 0) absl::StrAppendFormat(&text, ", LID %d", address.lid());
  if (address.mtu_bytes() != 0) absl::StrAppendFormat(&text, ", MTU %d", address.mtu_bytes());
  if (address.udp_port() != kRoceUdpPort)
    absl::StrAppendFormat(&text, ", UDP port %d", address.udp_port());
  if (address.has_rkey())
    absl::StrAppendFormat(&text, ", rkey 0x%x, iova 0x%x", address.rkey(), address.iova());
  return text;
}

std::string FormatRate(uint64_t frames, uint64_t bytes, std::chrono::duration<double> elapsed) {
  if (elapsed.count() <= 0) return "too brief for a rate";
  return absl::StrFormat("%.0f frames/s, %.2f Gbit/s",
                         static_cast<double>(frames) / elapsed.count(),
                         static_cast<double>(bytes) * 8e-9 / elapsed.count());
}

std::string FormatSent(uint64_t frames, uint64_t bytes, std::chrono::duration<double> elapsed) {
  return absl::StrFormat("sent  %d frames, %s, in %.3f s: %s", frames, FormatBytes(bytes),
                         elapsed.count(), FormatRate(frames, bytes, elapsed));
}

}  // namespace rdmad::cli
