// All that `rdmactl get` shows of one endpoint.
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/time_util.h>

#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "client/cli/output/format.h"
#include "client/cli/support/field_flags.h"
#include "dataplane/transport.h"

namespace rdmad::cli {
namespace {

using google::protobuf::util::TimeUtil;

constexpr int kLastOptionInWords = v1::Options::kDeviceClockFieldNumber;

std::string FormatTimer(const google::protobuf::Duration& duration) {
  return absl::StrFormat("%.3g ms",
                         static_cast<double>(TimeUtil::DurationToNanoseconds(duration)) / 1e6);
}

std::string FormatOptions(const v1::Options& options, bool is_udp) {
  std::string text;
  if (!options.device().empty()) {
    text = absl::StrFormat("%s port %d%s, ", options.device(), options.port(),
                           is_udp ? "" : absl::StrFormat(" GID %d", options.gid_index()));
  }
  absl::StrAppendFormat(&text, "worker %d, ", options.worker());
  if (is_udp) return text + absl::StrFormat("depth %d", options.receive_depth());
  return text + absl::StrFormat("depths %d in and %d out, RNR timer %s, ACK timeout %s",
                                options.receive_depth(), options.send_depth(),
                                FormatTimer(options.rnr_timer()),
                                FormatTimer(options.ack_timeout()));
}

const char* FormatClock(v1::Endpoint::Clock clock) {
  if (clock == v1::Endpoint::DEVICE) return "the device's";
  return clock == v1::Endpoint::KERNEL ? "the kernel's" : "the host's, once a batch";
}

// Only what is out of the ordinary.
std::string FormatHeaders(const v1::Options& options) {
  const Marking usual;
  std::vector<std::string> parts;
  const auto add = [&](bool shown, std::string text) {
    if (shown) parts.push_back(std::move(text));
  };
  add(options.packet_bytes() != 0, absl::StrFormat("packets of %d bytes", options.packet_bytes()));
  add(options.traffic_class() != usual.traffic_class,
      absl::StrFormat("traffic class %d", options.traffic_class()));
  add(options.hop_limit() != usual.hop_limit, absl::StrFormat("hop limit %d", options.hop_limit()));
  add(options.partition_key() != usual.partition_key,
      absl::StrFormat("P_Key %#x", options.partition_key()));
  add(options.icrc() != v1::Options::CHECK,
      "ICRC policy " + v1::Options::Icrc_Name(options.icrc()));
  return absl::StrJoin(parts, ", ");
}

// Those that have no words of their own here, so that a new option shows without any.
std::string FormatOtherOptions(const v1::Options& options) {
  const google::protobuf::Reflection& values = *v1::Options::GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  values.ListFields(options, &fields);
  v1::Options others = options;
  for (const google::protobuf::FieldDescriptor* field : fields) {
    if (field->number() <= kLastOptionInWords) values.ClearField(&others, field);
  }
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  std::string text;
  static_cast<void>(printer.PrintToString(others, &text));
  return std::string(Trim(text));
}

std::string FormatMemory(const v1::Options& options) {
  return absl::StrFormat(
      "%s pages%s%s",
      options.huge_page_bytes() != 0 ? FormatBytes(options.huge_page_bytes()) : "ordinary",
      options.has_numa_node() ? absl::StrFormat(" on NUMA node %d", options.numa_node()) : "",
      options.on_demand_paging() ? ", paged on demand" : "");
}

std::string FormatImmediate(const v1::Options& options) {
  std::string text = "channel " + options.channel_bits();
  if (options.counter_modulus() != 0) {
    absl::StrAppendFormat(&text, ", counter %s modulo %d", options.counter_bits(),
                          options.counter_modulus());
  }
  if (options.page_bits() != "none") text += ", page " + options.page_bits();
  return text;
}

void AddRegion(const v1::Region& region, const v1::Options& options, Rows& rows) {
  std::vector<std::string> parts = {FormatBytes(region.size_bytes())};
  if (!region.name().empty()) parts.insert(parts.begin(), region.name());
  if (region.page_bytes() != 0) {
    parts.push_back(
        absl::StrFormat("%d pages of %d bytes", region.page_count(), region.page_bytes()));
  }
  if (region.remote_write()) parts.emplace_back("remote write");
  if (region.remote_read()) parts.emplace_back("remote read");
  if (region.local_write()) parts.emplace_back("local write");
  rows.push_back({"region", absl::StrJoin(parts, ", ")});
  rows.push_back({"", region.path()});
  if (options.frame_bytes() == 0) return;
  rows.push_back(
      {"metadata",
       absl::StrFormat("%s, after frames of %d bytes, whose CRC is %s",
                       v1::Options::Metadata_Name(options.metadata()), options.frame_bytes(),
                       options.check_frame_crc() ? "checked" : "not checked")});
}

void AddDestinations(const v1::Endpoint& endpoint, Rows& rows) {
  const auto& frames = endpoint.stats().destination_frame_counts();
  const auto& joined = endpoint.stats().joined_interfaces();
  for (int i = 0; i < endpoint.destinations_size(); ++i) {
    rows.push_back(
        {absl::StrFormat("channel %d", i),
         absl::StrFormat("%s%s, %d %s", endpoint.destinations(i),
                         i < joined.size() && !joined[i].empty() ? ", joined on " + joined[i] : "",
                         i < frames.size() ? frames[i] : 0,
                         endpoint.has_image() ? "packets" : "frames")});
  }
  if (const v1::Options& options = endpoint.options(); options.counter_bytes() != 0) {
    rows.push_back(
        {"payload",
         absl::StrFormat("a %s-endian counter of %d bytes at offset %d",
                         options.counter_byte_order() == v1::Options::BIG ? "big" : "little",
                         options.counter_bytes(), options.counter_offset_bytes())});
  }
}

void AddImage(const v1::Endpoint& endpoint, Rows& rows) {
  const v1::Image& image = endpoint.image();
  rows.push_back(
      {"image", absl::StrFormat(
                    "%d packets of %d bytes; %d open at once, for up to %s; incomplete ones are %s",
                    endpoint.layout().packet_count(), image.packet_bytes(), image.window(),
                    FormatDuration(std::chrono::nanoseconds(
                        google::protobuf::util::TimeUtil::DurationToNanoseconds(image.timeout()))),
                    image.incomplete() == v1::Image::DROP
                        ? "dropped"
                        : absl::StrFormat("filled with 0x%02x", image.fill()))});
}

void AddOneSidedStats(const v1::Stats& stats, Rows& rows) {
  if (stats.read_byte_count() > 0) rows.push_back({"read", FormatBytes(stats.read_byte_count())});
  if (stats.peer_written_byte_count() + stats.peer_read_byte_count() > 0) {
    rows.push_back(
        {"peer", absl::StrFormat("wrote %s, read %s", FormatBytes(stats.peer_written_byte_count()),
                                 FormatBytes(stats.peer_read_byte_count()))});
  }
  if (!stats.has_image() && (stats.has_reused_page_count() || stats.damaged_count() > 0)) {
    rows.push_back(
        {"damage", absl::StrFormat("%d frames arrived damaged; %d pages reused while held",
                                   stats.damaged_count(), stats.reused_page_count())});
  }
}

void AddStats(const v1::Stats& stats, bool can_send, Rows& rows) {
  rows.push_back(
      {"received", absl::StrFormat("%d frames, %s; %d recycled unread", stats.frame_count(),
                                   FormatBytes(stats.byte_count()), stats.unread_count())});
  if (can_send) {
    rows.push_back({"sent", absl::StrFormat("%d messages, %s", stats.sent_count(),
                                            FormatBytes(stats.sent_byte_count()))});
  }
  AddOneSidedStats(stats, rows);
  if (const v1::ImageStats& image = stats.image(); stats.has_image()) {
    rows.push_back({"images", absl::StrFormat("%d damaged, %d missing in %d gaps; %d restarts",
                                              stats.damaged_count(), stats.counter_missing_count(),
                                              stats.counter_gap_count(), image.restart_count())});
    rows.push_back({"packets", absl::StrFormat("%d in images, %d missing from those, %d ignored",
                                               image.packet_count(), image.missing_packet_count(),
                                               image.ignored_packet_count())});
  } else if (stats.has_counter_gap_count()) {
    rows.push_back(
        {"counter", absl::StrFormat("%d gaps, with %d frames missing; %d steps back",
                                    stats.counter_gap_count(), stats.counter_missing_count(),
                                    stats.counter_backward_count())});
  }
  rows.push_back({"drops", FormatDrops(stats)});
  if (stats.has_retransmitted_packet_count()) {
    rows.push_back(
        {"recovery", absl::StrFormat("%d packets sent again; RNR NAKs: %d sent, %d received",
                                     stats.retransmitted_packet_count(), stats.rnr_nak_sent_count(),
                                     stats.rnr_nak_received_count())});
  }
}

void AddReader(const v1::Reader& reader, uint32_t slot_count, const std::string& if_blocking,
               Rows& rows) {
  const char* const held =
      reader.pending_count() < slot_count ? " HOLDS THE NEXT PAGE" : " HOLDS EVERY SLOT";
  const v1::Group& group = reader.group();
  const std::string kind = absl::AsciiStrToLower(v1::Reader::Kind_Name(reader.kind()));
  const std::string who =
      reader.has_group()
          ? absl::StrFormat("group of %d", group.members_size())
          : kind + (reader.attached() ? ", from " + reader.client() : ", not attached");
  rows.push_back({"reader", absl::StrFormat("%s (%s)%s", reader.name(), who,
                                            reader.blocking() ? held + if_blocking : "")});
  std::string counts =
      absl::StrFormat("since frame %d: %d delivered, %d filtered, %d missed, %d pending",
                      reader.start_sequence(), reader.delivered_count(), reader.filtered_count(),
                      reader.missed_count(), reader.pending_count());
  if (reader.ignored_release_count() > 0) {
    absl::StrAppendFormat(&counts, "; %d releases of frames that it never had",
                          reader.ignored_release_count());
  }
  if (group.repeated_count() > 0)
    absl::StrAppendFormat(&counts, "; %d dealt again", group.repeated_count());
  rows.push_back({"", counts});
  const std::vector<std::string> shares = FormatShares(group);
  for (int i = 0; i < group.members_size(); ++i) {
    const v1::Group::Member& member = group.members(i);
    rows.push_back({"", absl::StrFormat("member %s (from %s): %d delivered (%s), %d held",
                                        member.name(), member.client(), member.delivered_count(),
                                        shares[i], member.held_count())});
  }
}

}  // namespace

std::vector<std::string> FormatShares(const v1::Group& group) {
  double all = 0;
  for (const v1::Group::Member& member : group.members()) all += member.delivered_count();
  std::vector<std::string> shares;
  for (const v1::Group::Member& member : group.members()) {
    shares.push_back(
        absl::StrFormat("%.0f%%", 100.0 * member.delivered_count() / std::max(all, 1.0)));
  }
  return shares;
}

std::string FormatCounts(const google::protobuf::Map<std::string, uint64_t>& counts) {
  std::map<std::string, uint64_t> sorted(counts.begin(), counts.end());
  std::erase_if(sorted, [](const auto& entry) { return entry.second == 0; });
  return absl::StrJoin(sorted, ", ", absl::PairFormatter(" "));
}

uint64_t AllDrops(const v1::Stats& stats) {
  uint64_t sum = 0;
  for (const auto& [reason, count] : stats.drops()) sum += count;
  return sum;
}

std::string FormatLayout(const v1::Layout& layout) {
  return layout.shape().empty()
             ? layout.dtype()
             : absl::StrFormat("%s [%s]", layout.dtype(), absl::StrJoin(layout.shape(), ", "));
}

std::string FormatDrops(const v1::Stats& stats) {
  return AllDrops(stats) == 0 ? "none counted" : FormatCounts(stats.drops());
}

std::string FormatLink(const v1::Link& link) {
  const std::string whither = link.kind() == v1::Link::PEER
                                  ? absl::StrFormat("to %s at", link.peer_name())
                              : link.kind() == v1::Link::CM_DIAL ? "through rdma_cm to"
                                                                 : "through rdma_cm on";
  return absl::StrFormat("%s, %s %s, %d connections so far%s", v1::Link::State_Name(link.state()),
                         whither, link.target(), link.connection_count(),
                         link.error().empty() ? "" : ": " + link.error());
}

std::string Format(const v1::Reader& reader) {
  Rows rows;
  AddReader(reader, /*slot_count=*/0, "", rows);
  return FormatTable(rows);
}

std::string Format(const v1::Endpoint& endpoint) {
  Rows rows = {{"name", endpoint.name()}, {"state", v1::Endpoint::State_Name(endpoint.state())}};
  if (!endpoint.error().empty()) rows.push_back({"error", WithFlagNames(endpoint.error())});
  // It has not been made.
  if (endpoint.id() == 0) return FormatTable(rows);
  rows.push_back({"engine", absl::StrFormat("%s: %s", v1::Endpoint::Engine_Name(endpoint.engine()),
                                            endpoint.engine_reason())});
  rows.push_back(
      {"transport", v1::Endpoint::Transport_Name(endpoint.transport()) +
                        (endpoint.profile().empty() ? "" : ", profile " + endpoint.profile())});
  if (!endpoint.interface().empty()) rows.push_back({"interface", endpoint.interface()});
  rows.push_back({"generation", std::to_string(endpoint.generation())});
  const bool is_udp = endpoint.transport() == v1::Endpoint::UDP;
  if (is_udp) {
    AddDestinations(endpoint, rows);
  } else {
    rows.push_back({"local", FormatAddress(endpoint.local())});
    rows.push_back({"", endpoint.local().text()});
  }
  if (endpoint.has_remote()) {
    rows.push_back({"remote", FormatAddress(endpoint.remote())});
    rows.push_back({"path MTU", std::to_string(endpoint.path_mtu_bytes())});
    rows.push_back({"max send", FormatBytes(endpoint.max_send_bytes())});
  }
  if (!endpoint.allowed_peers().empty()) {
    rows.push_back({"peers", absl::StrJoin(endpoint.allowed_peers(), ", ")});
  }
  if (endpoint.has_link()) rows.push_back({"link", FormatLink(endpoint.link())});
  if (const std::string& why = endpoint.link().last_break(); !why.empty()) {
    rows.push_back({"last break", why});
  }
  for (const std::string& note : endpoint.notes()) rows.push_back({"note", WithFlagNames(note)});
  rows.push_back({"slots", absl::StrFormat("%d of %s", endpoint.slot_count(),
                                           FormatBytes(endpoint.slot_bytes()))});
  if (endpoint.options().history_bytes() != 0 || endpoint.options().has_history_time()) {
    rows.push_back({"history", absl::StrFormat("%d frames", endpoint.history_count())});
  }
  if (endpoint.has_layout()) rows.push_back({"array", FormatLayout(endpoint.layout())});
  if (endpoint.has_image()) AddImage(endpoint, rows);
  const v1::Options& options = endpoint.options();
  if (endpoint.has_region()) AddRegion(endpoint.region(), options, rows);
  rows.push_back({"memory", FormatMemory(options)});
  if (!is_udp) rows.push_back({"immediate", FormatImmediate(options)});
  rows.push_back({"clock", FormatClock(endpoint.clock())});
  rows.push_back({"options", FormatOptions(options, is_udp)});
  for (const std::string& more : {FormatHeaders(options), FormatOtherOptions(options)}) {
    if (!more.empty()) rows.push_back({"", more});
  }
  AddStats(endpoint.stats(), !is_udp, rows);
  const std::string if_blocking = endpoint.transport() == v1::Endpoint::RC
                                      ? ", so the sender waits for it"
                                      : ", so new frames are dropped";
  for (const v1::Reader& reader : endpoint.readers())
    AddReader(reader, endpoint.has_region() ? endpoint.slot_count() : 0, if_blocking, rows);
  return FormatTable(rows);
}

}  // namespace rdmad::cli
