#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <memory>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/loss_tally.h"
#include "client/cli/output/format.h"
#include "client/cli/output/json.h"
#include "client/cli/support/flags.h"
#include "recording/hdf5/hdf5_format.h"
#include "recording/reader.h"
#include "rpc/conversions.h"

namespace rdmad::cli {
namespace {

using recording::Findings;
using recording::IndexRecord;

constexpr size_t kFindingsShown = 20;

struct InspectFlags {
  std::string path;
  bool list_frames = false;
};

struct Summary {
  void Add(const recording::RecordedFrame& frame) {
    ++frames;
    bytes += frame.record.frame_length();
    ++channels[frame.record.channel];
    damaged += frame.record.is_damaged();
    unknown += frame.record.integrity == v1::Frame::UNKNOWN;
    if (frame.header.error != 0) ++errors[frame.header.error];
    if (!frame.indexed) return;
    last = frame.record;
    if (checked++ == 0) first = last;
  }

  uint64_t frames = 0;
  uint64_t bytes = 0;
  std::map<uint32_t, uint64_t> channels;
  // Of the frames that have an index record, and match its checksum.
  uint64_t checked = 0;
  // The frames that were not whole when they were recorded, or not known to be.
  uint64_t damaged = 0;
  uint64_t unknown = 0;
  // By the error in their headers.
  std::map<uint8_t, uint64_t> errors;
  LossTally losses;
  // Of a rotated recording, of which one part was named.
  std::vector<uint32_t> other_parts;
  std::string whole_name;
  IndexRecord first;
  IndexRecord last;
};

std::string FormatTime(int64_t time_ns) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%E6S UTC", absl::FromUnixNanos(time_ns),
                          absl::UTCTimeZone());
}

std::string IntegrityName(const IndexRecord& record) {
  return v1::Frame::Integrity_Name(static_cast<v1::Frame::Integrity>(record.integrity));
}

std::string KindName(const IndexRecord& record) {
  return v1::Frame::Kind_Name(static_cast<v1::Frame::Kind>(record.tail.kind));
}

bool IsHdf5(const recording::Reader& reader) {
  return &reader.format() == &recording::Hdf5Format();
}

// In HDF5 a frame's place is its row.
void PrintFrame(const recording::RecordedFrame& frame, bool json, bool has_rows) {
  const IndexRecord& record = frame.record;
  const bool has_immediate = (record.flags & record.kHasImmediate) != 0;
  if (json) {
    Json line;
    line[has_rows ? "row" : "offsetBytes"] = record.offset;
    line["lengthBytes"] = record.frame_length();
    line["channel"] = record.channel;
    line["error"] = frame.header.error;
    line["flags"] = frame.header.flags;
    if (frame.indexed) {
      line["sequence"] = record.sequence;
      line["receiveTimeNs"] = std::to_string(record.time_ns);
      line["checksum"] = record.checksum;
    }
    if (frame.indexed || record.is_damaged()) line["integrity"] = IntegrityName(record);
    if (has_immediate) line["immediate"] = record.immediate;
    if (record.tail.kind != 0) line["kind"] = KindName(record);
    if (const auto source = record.source()) line["source"] = UdpAddress::Of(*source).ToString();
    if (const auto metadata = record.metadata())
      line["metadata"] = Json::parse(FormatJson(ToProto(*metadata)));
    if (const auto image = record.image())
      line["frameNumber"] = std::to_string(image->frame_number);
    std::cout << line.dump() << "\n";
    return;
  }
  std::cout << absl::StrFormat("%s %d: %d bytes, channel %d", has_rows ? "row" : "offset",
                               record.offset, record.frame_length(), record.channel);
  if (frame.indexed) {
    std::cout << absl::StrFormat(", sequence %d, %s, CRC %08x", record.sequence,
                                 FormatTime(record.time_ns), record.checksum);
  }
  if (has_immediate) std::cout << absl::StrFormat(", immediate 0x%08x", record.immediate);
  if (record.tail.kind > v1::Frame::MESSAGE) std::cout << ", " << KindName(record);
  if (const auto source = record.source())
    std::cout << ", from " << UdpAddress::Of(*source).ToString();
  if (const auto metadata = record.metadata())
    std::cout << ", frame number " << metadata->frame_number;
  if (const auto image = record.image()) std::cout << ", image " << image->frame_number;
  if (frame.header.flags != 0) std::cout << absl::StrFormat(", flags 0x%04x", frame.header.flags);
  if (frame.header.error != 0) std::cout << absl::StrFormat(", error 0x%02x", frame.header.error);
  if (frame.indexed ? record.integrity != v1::Frame::VERIFIED : record.is_damaged())
    std::cout << ", " << IntegrityName(record);
  std::cout << "\n";
}

std::string SummaryJson(const Summary& summary, const recording::Reader& reader) {
  const Findings& findings = reader.findings();
  Json json = {{"format", IsHdf5(reader) ? "hdf5" : "rogue"}};
  if (const auto& header = reader.header()) {
    json["version"] = header->version;
    json["endpoint"] = Printable(recording::EndpointNameOf(*header));
    json["endpointId"] = std::to_string(header->endpoint_id);
  }
  json["partCount"] = reader.part_count();
  json["beingRecorded"] = reader.part().being_recorded();
  json["needsMending"] = reader.part().needs_mending();
  json["frameCount"] = summary.frames;
  json["byteCount"] = summary.bytes;
  json["checkedCount"] = summary.checked;
  json["damagedCount"] = summary.damaged;
  if (summary.checked > 0) {
    json["firstSequence"] = summary.first.sequence;
    json["lastSequence"] = summary.last.sequence;
  }
  Json gaps = Json::array();
  for (const Findings::Gap& gap : findings.gaps()) {
    gaps.push_back({{"firstSequence", gap.first_sequence}, {"frameCount", gap.count}});
  }
  json["missingCount"] = findings.missing_frames();
  json["gapCount"] = findings.gap_count();
  Json damage = Json::array();
  for (const Findings::Damage& place : findings.damage()) {
    damage.push_back({{"path", Printable(place.path.native())},
                      {place.is_row ? "row" : "offsetBytes", place.offset},
                      {"what", Printable(place.what)}});
  }
  json["gaps"] = gaps;
  json["fileDamageCount"] = findings.damage_count();
  json["damage"] = damage;
  summary.losses.AddTo(json);
  if (!summary.other_parts.empty()) json["otherParts"] = summary.other_parts;
  return json.dump() + "\n";
}

void AddFindings(const Findings& findings, bool has_sequences, Rows& rows) {
  if (has_sequences) {
    rows.push_back(
        {"gaps", findings.gap_count() == 0
                     ? "none"
                     : absl::StrFormat("%d, with %d frames missing", findings.gap_count(),
                                       findings.missing_frames())});
  }
  for (size_t i = 0; i < std::min(findings.gaps().size(), kFindingsShown); ++i) {
    const Findings::Gap& gap = findings.gaps()[i];
    rows.push_back({"", absl::StrFormat("sequence %d to %d", gap.first_sequence,
                                        gap.first_sequence + gap.count - 1)});
  }
  rows.push_back(
      {"damage", findings.damage_count() == 0 ? "none" : std::to_string(findings.damage_count())});
  for (size_t i = 0; i < std::min(findings.damage().size(), kFindingsShown); ++i) {
    rows.push_back({"", findings.damage()[i].ToString()});
  }
}

void AddLosses(const LossTally& losses, Rows& rows) {
  const std::vector<std::string> causes = losses.Causes();
  rows.push_back({"lost", causes.empty() ? "none"
                                         : absl::StrFormat("%d frames that were counted",
                                                           losses.lost_count())});
  for (const std::string& cause : causes) rows.push_back({"", cause});
  rows.push_back(
      {"events", losses.event_count() == 0 ? "none" : std::to_string(losses.event_count())});
  for (size_t i = 0; i < std::min(losses.events().size(), kFindingsShown); ++i) {
    const Event& event = losses.events()[i];
    rows.push_back({"", absl::StrFormat("before %d, %s: %s", event.sequence,
                                        FormatTime(event.time_ns), FormatEvent(event))});
  }
  if (losses.event_count() > kFindingsShown) rows.push_back({"", "and more, which --frames shows"});
}

void AddContents(const recording::Contents& contents, Rows& rows) {
  if (v1::Layout layout;
      google::protobuf::util::JsonStringToMessage(contents.layout, &layout).ok()) {
    rows.push_back(
        {"array", FormatLayout(layout) + (contents.is_compressed ? ", compressed" : "")});
  }
  const char* label = "metadata";
  for (const recording::Metadatum& each : contents.metadata) {
    rows.push_back({std::exchange(label, ""), each.key + "=" + each.value});
  }
}

std::string ToText(const Summary& summary, const recording::Reader& reader) {
  Rows rows;
  if (const auto& header = reader.header()) {
    rows.push_back(
        {"format", absl::StrFormat("%s version %d",
                                   IsHdf5(reader) ? "NeXus in HDF5," : "Rogue, with an index of",
                                   header->version)});
    rows.push_back({"endpoint", absl::StrFormat("%s, id %d", recording::EndpointNameOf(*header),
                                                header->endpoint_id)});
  } else {
    rows.push_back({"format", "Rogue, without a usable index"});
    rows.push_back(
        {"note", "without a sound .idx file, neither a changed byte nor a lost frame shows"});
  }
  if (reader.part_count() > 1) rows.push_back({"parts", std::to_string(reader.part_count())});
  if (!summary.other_parts.empty()) {
    rows.push_back(
        {"note",
         absl::StrFormat("this is part %d, and there are %d other parts; name %s for all",
                         reader.header()->part, summary.other_parts.size(), summary.whole_name)});
  }
  if (reader.part().being_recorded()) rows.push_back({"note", "it is still being recorded"});
  if (reader.part().needs_mending()) {
    rows.push_back({"note",
                    "its recorder has died, so h5py refuses it; go on with --resume, or finish it "
                    "with `rdmactl mend`"});
  }
  AddContents(reader.part().contents(), rows);
  rows.push_back({"frames", absl::StrFormat("%d, %s", summary.frames, FormatBytes(summary.bytes))});
  if (summary.frames > 0) {
    rows.push_back({"channels", absl::StrJoin(summary.channels, ", ", absl::PairFormatter(": "))});
  }
  if (summary.checked > 0) {
    rows.push_back(
        {"sequence", absl::StrFormat("%d to %d", summary.first.sequence, summary.last.sequence)});
    rows.push_back(
        {"time", FormatTime(summary.first.time_ns) + " to " + FormatTime(summary.last.time_ns)});
  }
  rows.push_back({"checksums", absl::StrFormat("%d frames match theirs, and %d have none",
                                               summary.checked, summary.frames - summary.checked)});
  if (summary.damaged > 0) {
    rows.push_back({"integrity", absl::StrFormat("%d frames were already DAMAGED when recorded",
                                                 summary.damaged)});
  }
  for (const auto& [error, count] : summary.errors) {
    if (IsHdf5(reader)) break;
    rows.push_back({"", absl::StrFormat("%d have Rogue's error 0x%02x", count, error)});
  }
  if (summary.unknown > 0) {
    rows.push_back({summary.damaged > 0 ? "" : "integrity",
                    absl::StrFormat("%d frames were UNKNOWN when recorded", summary.unknown)});
  }
  if (!IsHdf5(reader) && reader.header() && reader.header()->version == 1 &&
      summary.losses.event_count() == 0) {
    rows.push_back({"lost", "unknown, since format 1 holds no events"});
  } else if (reader.header() || summary.losses.event_count() > 0) {
    AddLosses(summary.losses, rows);
  }
  AddFindings(reader.findings(), summary.checked > 0, rows);
  return FormatTable(rows);
}

void FindOtherParts(const recording::Path& path, const recording::Reader& reader,
                    Summary& summary) {
  const recording::Path whole = reader.format().RecordingOf(path);
  if (!reader.header() || reader.header()->part == 0 ||
      reader.format().PathOf(whole, reader.header()->part) != path) {
    return;
  }
  summary.whole_name = recording::QuotePath(whole);
  for (const uint32_t part : reader.format().PartsOf(whole)) {
    if (part != reader.header()->part) summary.other_parts.push_back(part);
  }
}

absl::Status VerdictOn(const Summary& summary, const recording::Reader& reader) {
  absl::Status damage = reader.findings().Verdict();
  absl::Status losses = summary.losses.Verdict();
  if (damage.ok()) return losses;
  // Nothing shows it to be a recording at all.
  if (summary.frames == 0 && !reader.header()) return damage;
  return Incomplete(
      absl::StrFormat("%s%s%s", damage.message(), losses.ok() ? "" : "; and ", losses.message()));
}

absl::Status Run(const Session& session, const InspectFlags& flags) {
  Summary summary;
  const auto on_event = [&](const Event& event) {
    summary.losses.Add(event);
    if (flags.list_frames && !session.json) std::cout << "-- " << FormatEvent(event) << "\n";
  };
  RDMAD_ASSIGN_OR_RETURN(const auto reader,
                         recording::Reader::Open(recording::FormatOfExisting(flags.path),
                                                 flags.path, /*read_payloads=*/true, on_event));
  FindOtherParts(flags.path, *reader, summary);
  while (std::cout) {
    RDMAD_ASSIGN_OR_RETURN(const auto frame, reader->Next());
    if (!frame) break;
    summary.Add(*frame);
    if (flags.list_frames) PrintFrame(*frame, session.json, IsHdf5(*reader));
  }
  summary.losses.AddMissing(reader->findings().missing_frames());
  summary.losses.AddDamaged(summary.damaged);
  std::cout << (session.json ? SummaryJson(summary, *reader) : ToText(summary, *reader));
  return VerdictOn(summary, *reader);
}

}  // namespace

Command InspectCommand() {
  const auto flags = std::make_shared<InspectFlags>();
  return {
      "inspect",
      "Check a recording, and show what it has, its losses and any damage; needs no daemon",
      {FileArgument("A recording, or a plain Rogue file", [=](auto& path) { flags->path = path; }),
       Switch("--frames", "List every frame first", [=] { flags->list_frames = true; })},
      [=](const Session& session) { return Run(session, *flags); }};
}

}  // namespace rdmad::cli
