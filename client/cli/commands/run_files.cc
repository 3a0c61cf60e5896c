#include "client/cli/commands/run_files.h"

#include <unistd.h>

#include <iostream>

#include "base/destination.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/output/format.h"
#include "recording/hdf5/hdf5_format.h"
#include "recording/pcap_writer.h"
#include "recording/reader.h"
#include "rpc/conversions.h"

namespace rdmad::cli {

RunFiles::RunFiles(const Options& options, const v1::Endpoint& endpoint,
                   std::optional<RunPattern> pattern, Numbering numbering, recording::Disk disk)
    : options_(options),
      endpoint_(endpoint),
      pattern_(std::move(pattern)),
      cutter_(options.rules, std::move(numbering)),
      disk_(std::move(disk)),
      path_(options.path) {}

absl::StatusOr<std::unique_ptr<RunFiles>> RunFiles::Open(const Options& options,
                                                         const v1::Endpoint& endpoint,
                                                         std::optional<RunPattern> pattern,
                                                         Numbering numbering) {
  RDMAD_ASSIGN_OR_RETURN(recording::Disk disk, recording::Disk::Start());
  std::unique_ptr<RunFiles> self(
      new RunFiles(options, endpoint, std::move(pattern), std::move(numbering), std::move(disk)));
  RDMAD_RETURN_IF_ERROR(self->ChooseFormat());
  RDMAD_RETURN_IF_ERROR(self->Describe());
  RDMAD_RETURN_IF_ERROR(self->OpenFirstRun());
  return self;
}

absl::Status RunFiles::ChooseFormat() {
  const bool is_hdf5 = options_.resume && !pattern_
                           ? &recording::FormatOfExisting(path_) == &recording::Hdf5Format()
                           : recording::IsNamedAsHdf5(path_);
  format_ = options_.format.value_or(path_.extension() == ".pcap" ? Format::kPcap
                                     : is_hdf5                    ? Format::kHdf5
                                                                  : Format::kRogue);
  if (format_ == Format::kHdf5) part_format_ = &recording::Hdf5Format();
  if (format_ != Format::kHdf5 && options_.flags.are_for_hdf5()) {
    return UsageError("only HDF5 holds metadata or is compressed; name a file that ends in .h5");
  }
  if (format_ != Format::kPcap) return absl::OkStatus();
  if (endpoint_.transport() != v1::Endpoint::UDP || endpoint_.has_image()) {
    return absl::InvalidArgumentError(
        Quote(endpoint_.name()) +
        (endpoint_.has_image() ? " makes images" : " takes RDMA messages") +
        ", and pcap holds packets; give --format=rogue");
  }
  if (!options_.resume) return absl::OkStatus();
  return UsageError(
      "a pcap file does not say which frames it has, so it cannot be resumed; leave out "
      "--resume, and name another file");
}

absl::Status RunFiles::Describe() {
  writer_ = {.endpoint_name = endpoint_.name(),
             .endpoint_id = endpoint_.id(),
             .reader = options_.reader,
             .rotate_bytes = options_.flags.rotate_bytes};
  for (const v1::Reader& reader : endpoint_.readers()) {
    if (reader.kind() != v1::Reader::NAMED) continue;
    writer_.kept_from[reader.name()] = endpoint_.stats().frame_count() - reader.pending_count();
  }
  v1::Endpoint settings = endpoint_;
  settings.clear_stats();
  settings.clear_readers();
  recording::Contents& contents = writer_.contents = {
      .longest_frame = std::max(endpoint_.slot_bytes(), endpoint_.region().page_bytes()),
      .has_frame_numbers = cutter_.numbering().exists(),
      .has_sources = endpoint_.transport() == v1::Endpoint::UDP,
      .has_sender_metadata = endpoint_.has_metadata_layout(),
      .is_compressed = options_.flags.compress,
      .settings = FormatJson(settings)};
  if (endpoint_.has_image()) contents.longest_frame += RecordLayoutOf(endpoint_.layout()).bytes();
  RDMAD_ASSIGN_OR_RETURN(contents.layout, options_.flags.LayoutJson(endpoint_.layout()));
  RDMAD_ASSIGN_OR_RETURN(contents.metadata, options_.flags.metadata.Read());
  return absl::OkStatus();
}

absl::Status RunFiles::OpenFirstRun() {
  if (pattern_) {
    // Now, and not when the first run has begun.
    if (access((pattern_->folder() / ".").c_str(), W_OK) != 0) {
      const int error = errno;
      return SystemError(error, "cannot write to " + recording::QuotePath(pattern_->folder()),
                         "check the path and its permissions");
    }
    if (!options_.flags.overwrite) highest_ = pattern_->FindHighest(*part_format_);
    if (!options_.resume || highest_ == 0) return absl::OkStatus();
    number_ = FindLatestRun();
    RDMAD_RETURN_IF_ERROR(MendEarlierRuns());
    path_ = pattern_->PathOf(number_);
  }
  if (options_.resume) return Resume();
  cutter_.OpenRun();
  return OpenSink(options_.flags.overwrite ? IfExists::kOverwrite : IfExists::kRefuse);
}

std::optional<uint64_t> RunFiles::FirstSequenceOf(uint64_t number) const {
  const auto reader =
      recording::Reader::Open(*part_format_, pattern_->PathOf(number), /*read_payloads=*/false);
  if (!reader.ok() || !(*reader)->header() || (*reader)->header()->endpoint_id != endpoint_.id()) {
    return std::nullopt;
  }
  const auto frame = (*reader)->Next().value_or(std::nullopt);
  return frame ? frame->record.sequence : UINT64_MAX;
}

// It is the highest, unless a recorder with --overwrite has begun again at 1 and not come so far.
uint64_t RunFiles::FindLatestRun() const {
  std::optional<uint64_t> first = FirstSequenceOf(1);
  if (first <= FirstSequenceOf(highest_) || IsUnfinished(highest_)) return highest_;
  // Its recorder has died before it had written whose that is.
  const auto last =
      recording::Reader::Open(*part_format_, pattern_->PathOf(highest_), /*read_payloads=*/false);
  if (!last.ok() || !(*last)->header()) return highest_;
  uint64_t number = 1;
  for (; number < highest_; ++number) {
    const std::optional<uint64_t> next = FirstSequenceOf(number + 1);
    if (next <= std::exchange(first, next)) break;
  }
  return number;
}

absl::Status RunFiles::MendEarlierRuns() {
  // Runs are synced in their order, so the first that is finished ends the search.
  for (uint64_t number = number_ - 1; number > 0; --number) {
    if (!IsUnfinished(number)) break;
    RDMAD_RETURN_IF_ERROR(Mend(pattern_->PathOf(number)));
  }
  return absl::OkStatus();
}

bool RunFiles::IsUnfinished(uint64_t number) const {
  const recording::Path path = pattern_->PathOf(number);
  const std::set<uint32_t> parts = part_format_->PartsOf(path);
  return part_format_->IsUnfinished(
      part_format_->PathOf(path, parts.empty() ? 0 : *parts.rbegin()));
}

absl::Status RunFiles::Mend(const recording::Path& path) {
  RDMAD_ASSIGN_OR_RETURN(const auto cut, recording::Writer::Mend(*part_format_, path, disk_));
  ReportCut(cut);
  return absl::OkStatus();
}

absl::Status RunFiles::Resume() {
  const bool exists = recording::Exists(path_) || !part_format_->PartsOf(path_).empty();
  if (pattern_) {
    auto reader = recording::Reader::Open(*part_format_, path_, /*read_payloads=*/false);
    // Without its journal, it may not even say whose it is. A failure here shows again below.
    if (!(reader.ok() && (*reader)->header()) && IsUnfinished(number_) && Mend(path_).ok()) {
      reader = recording::Reader::Open(*part_format_, path_, /*read_payloads=*/false);
    }
    const auto header = reader.ok() ? (*reader)->header() : std::nullopt;
    // After a reboot, the next run simply follows.
    if (header && header->endpoint_id != endpoint_.id()) {
      if (part_format_->PartsOf(path_).empty()
              ? !(*reader)->part().needs_mending()
              : recording::Exists(path_) || format_ != Format::kHdf5) {
        return absl::OkStatus();
      }
      return Mend(path_);
    }
    // Its recorder may have died before that run had a frame.
    if (!header || !(*reader)->Next().value_or(std::nullopt)) {
      // The events after its last frame will come again.
      RDMAD_RETURN_IF_ERROR(Replay(pattern_->PathOf(number_ - 1)).status());
      cutter_.EndRun();
    }
  }
  RDMAD_RETURN_IF_ERROR(OpenSink(IfExists::kResume));
  if (exists) resumed_ = path_;
  cutter_.OpenRun();
  if (!options_.rules.any()) return absl::OkStatus();
  RDMAD_ASSIGN_OR_RETURN(const std::vector<Event> last_events, Replay(path_));
  if (sink_->frame_count() > 0 && !cutter_.is_in_run()) return CloseRun();
  cutter_.NoteGiven(last_events);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Event>> RunFiles::Replay(const recording::Path& path) {
  std::vector<Event> events;
  // Rogue's index has no counter that lies in the payload.
  const bool read_payloads = format_ == Format::kRogue && endpoint_.options().counter_bytes() > 0;
  const auto reader = recording::Reader::Open(*part_format_, path, read_payloads,
                                              [&](const Event& event) { events.push_back(event); });
  if (!reader.ok() || !(*reader)->header() || (*reader)->header()->endpoint_id != endpoint_.id()) {
    return events;
  }
  while (true) {
    RDMAD_ASSIGN_OR_RETURN(const auto frame, (*reader)->Next());
    if (!frame) break;
    recording::Entry entry = frame->AsEntry();
    entry.frame_number = cutter_.numbering().NumberOf(entry);
    earlier_end_ = entry.record.sequence + 1;
    cutter_.Cut({&entry, 1}, std::exchange(events, {}));
  }
  return events;
}

absl::Status RunFiles::OpenNext() {
  path_ = pattern_.value().PathOf(number_ = ++highest_);
  // A slip in that file must not cost a run.
  if (auto metadata = options_.flags.metadata.Read(); metadata.ok()) {
    writer_.contents.metadata = *std::move(metadata);
  } else {
    const std::string why = Printable(std::string(metadata.status().message()));
    std::cerr << "warning: " + recording::QuotePath(path_) + " lacks its metadata: " + why + "\n";
    writer_.contents.metadata = {{"metadata_error", why, true}};
  }
  return OpenSink(options_.flags.overwrite ? IfExists::kOverwrite : IfExists::kRefuse);
}

absl::Status RunFiles::OpenSink(IfExists if_exists) {
  if (format_ == Format::kPcap) return OpenPcap();
  writer_.path = path_;
  writer_.if_exists = if_exists;
  writer_.first_sequence = earlier_end_.value_or(0);
  RDMAD_ASSIGN_OR_RETURN(auto writer, recording::Writer::Open(*part_format_, writer_, disk_));
  ReportCut(writer->cut());
  if (const auto kept = writer_.kept_from.find(writer_.reader); kept != writer_.kept_from.end()) {
    // Events after a gap must not make the reader give up frames in that gap.
    const Progress& progress = writer->progress();
    const bool follows = progress.next_sequence <= std::max(writer->end_sequence(), kept->second);
    resume_ = {endpoint_.id(), follows ? progress : Progress{writer->end_sequence()}};
  }
  sink_ = std::move(writer);
  return absl::OkStatus();
}

absl::Status RunFiles::OpenPcap() {
  recording::PcapWriter::Options options{.path = path_,
                                         .overwrite = options_.flags.overwrite,
                                         .rotate_bytes = options_.flags.rotate_bytes};
  for (const std::string& text : endpoint_.destinations()) {
    RDMAD_ASSIGN_OR_RETURN(const std::vector<Destination> parsed, Destination::Parse(text));
    options.destinations.push_back(parsed.front().address);
  }
  RDMAD_ASSIGN_OR_RETURN(sink_, recording::PcapWriter::Open(std::move(options), disk_));
  return absl::OkStatus();
}

std::optional<uint64_t> RunFiles::end_sequence() const {
  return sink_ != nullptr && sink_->frame_count() > 0 ? sink_->end_sequence() : earlier_end_;
}

absl::Status RunFiles::CloseRun() {
  earlier_end_ = end_sequence();
  last_frame_count_ = sink_->frame_count();
  return std::exchange(sink_, nullptr)->Close();
}

}  // namespace rdmad::cli
