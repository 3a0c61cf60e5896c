#include "client/cli/format.h"

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/time_util.h>

#include <map>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "dataplane/base/address.h"
#include "dataplane/base/text.h"

namespace rdmad::cli {
namespace {

using google::protobuf::util::TimeUtil;

constexpr size_t kPayloadBytesShown = 16;

std::string FormatTimer(const google::protobuf::Duration& duration) {
  return absl::StrFormat("%.3g ms",
                         static_cast<double>(TimeUtil::DurationToNanoseconds(duration)) / 1e6);
}

std::string FormatOptions(const v1::Options& options) {
  return absl::StrFormat("%sworker %d, depths %d in and %d out, RNR timer %s, ACK timeout %s",
                         options.device().empty()
                             ? ""
                             : absl::StrFormat("%s port %d GID %d, ", options.device(),
                                               options.port(), options.gid_index()),
                         options.worker(), options.receive_depth(), options.send_depth(),
                         FormatTimer(options.rnr_timer()), FormatTimer(options.ack_timeout()));
}

std::string FormatDrops(const v1::Stats& stats) {
  std::map<std::string, uint64_t> drops(stats.drops().begin(), stats.drops().end());
  std::erase_if(drops, [](const auto& entry) { return entry.second == 0; });
  return drops.empty() ? "none counted" : absl::StrJoin(drops, ", ", absl::PairFormatter(" "));
}

void AddStats(const v1::Stats& stats, Rows& rows) {
  rows.push_back(
      {"received", absl::StrFormat("%d frames, %s; %d recycled unread", stats.frame_count(),
                                   FormatBytes(stats.byte_count()), stats.unread_count())});
  rows.push_back({"sent", absl::StrFormat("%d messages, %s", stats.sent_count(),
                                          FormatBytes(stats.sent_byte_count()))});
  rows.push_back({"drops", FormatDrops(stats)});
  if (stats.has_retransmitted_packet_count()) {
    rows.push_back(
        {"recovery", absl::StrFormat("%d packets sent again; RNR NAKs: %d sent, %d received",
                                     stats.retransmitted_packet_count(), stats.rnr_nak_sent_count(),
                                     stats.rnr_nak_received_count())});
  }
}

void AddReader(const v1::Reader& reader, Rows& rows) {
  rows.push_back(
      {"reader",
       absl::StrFormat("%s (%s, %s)%s", reader.name(),
                       absl::AsciiStrToLower(v1::Reader::Kind_Name(reader.kind())),
                       reader.attached() ? "from " + reader.client() : "not attached",
                       reader.blocking() ? " HOLDS EVERY SLOT, so the sender waits for it" : "")});
  std::string counts =
      absl::StrFormat("since frame %d: %d delivered, %d filtered, %d missed, %d pending",
                      reader.start_sequence(), reader.delivered_count(), reader.filtered_count(),
                      reader.missed_count(), reader.pending_count());
  if (reader.ignored_release_count() > 0) {
    absl::StrAppendFormat(&counts, "; %d releases of frames that it never had",
                          reader.ignored_release_count());
  }
  rows.push_back({"", counts});
}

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

std::string Format(const v1::Reader& reader) {
  Rows rows;
  AddReader(reader, rows);
  return FormatTable(rows);
}

std::string Format(const v1::Endpoint& endpoint) {
  Rows rows = {{"name", endpoint.name()}, {"state", v1::Endpoint::State_Name(endpoint.state())}};
  if (!endpoint.error().empty()) rows.push_back({"error", endpoint.error()});
  rows.push_back({"engine", absl::StrFormat("%s: %s", v1::Endpoint::Engine_Name(endpoint.engine()),
                                            endpoint.engine_reason())});
  rows.push_back({"generation", std::to_string(endpoint.generation())});
  rows.push_back({"local", FormatAddress(endpoint.local())});
  rows.push_back({"", endpoint.local().text()});
  if (endpoint.has_remote()) {
    rows.push_back({"remote", FormatAddress(endpoint.remote())});
    rows.push_back({"path MTU", std::to_string(endpoint.path_mtu_bytes())});
  }
  for (const std::string& note : endpoint.notes()) rows.push_back({"note", note});
  rows.push_back({"slots", absl::StrFormat("%d of %s", endpoint.slot_count(),
                                           FormatBytes(endpoint.slot_bytes()))});
  rows.push_back({"options", FormatOptions(endpoint.options())});
  AddStats(endpoint.stats(), rows);
  for (const v1::Reader& reader : endpoint.readers()) AddReader(reader, rows);
  return FormatTable(rows);
}

std::string Format(const v1::ListEndpointsResponse& list) {
  if (list.endpoints().empty()) return "no endpoints\n";
  Rows rows = {{"NAME", "STATE", "ENGINE", "LOCAL", "QPN", "REMOTE", "FRAMES"}};
  for (const v1::Endpoint& endpoint : list.endpoints()) {
    rows.push_back({endpoint.name(), v1::Endpoint::State_Name(endpoint.state()),
                    v1::Endpoint::Engine_Name(endpoint.engine()), endpoint.local().gid(),
                    std::to_string(endpoint.local().qpn()),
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
  if (endpoint.state() == v1::Endpoint::INIT) detail = " as " + FormatAddress(endpoint.local());
  if (endpoint.state() == v1::Endpoint::RTR) detail = " with " + FormatAddress(endpoint.remote());
  if (endpoint.state() == v1::Endpoint::ERROR) detail = ": " + endpoint.error();
  return FormatTable({{endpoint.name(), v1::Endpoint::State_Name(endpoint.state()) + detail}});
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
  return line + "\n";
}

std::string FormatJson(const google::protobuf::Message& message) {
  std::string json;
  google::protobuf::util::JsonPrintOptions options;
  // Scripts should not have to treat a missing count as 0.
  options.always_print_primitive_fields = true;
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
  return text;
}

std::string FormatRate(uint64_t frames, uint64_t bytes, std::chrono::duration<double> elapsed) {
  if (elapsed.count() <= 0) return "too brief for a rate";
  return absl::StrFormat("%.0f frames/s, %.2f Gbit/s",
                         static_cast<double>(frames) / elapsed.count(),
                         static_cast<double>(bytes) * 8e-9 / elapsed.count());
}

}  // namespace rdmad::cli
