#include <google/protobuf/util/json_util.h>

#include <csignal>
#include <iostream>
#include <memory>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/file_flags.h"
#include "client/cli/commands/loss_tally.h"
#include "client/cli/support/flags.h"
#include "client/cli/support/interrupt.h"
#include "recording/hdf5/hdf5_format.h"
#include "recording/reader.h"
#include "recording/writer.h"

namespace rdmad::cli {
namespace {

struct ConvertFlags {
  recording::Path from;
  recording::Path to;
  FileFlags files;
};

// Gathers frames, since each write of a sink has its cost.
class Converter {
 public:
  explicit Converter(recording::Sink& sink) : sink_(sink) {}

  const LossTally& losses() const { return losses_; }
  void Add(Event event) {
    losses_.Add(event);
    event.sequence = std::max(event.sequence, next_sequence_);
    events_.push_back(std::move(event));
  }

  absl::Status Add(const recording::RecordedFrame& frame) {
    constexpr size_t kFramesAtOnce = 4096;
    constexpr size_t kBytesAtOnce = 32 << 20;
    recording::RecordedFrame own = frame;
    own.payload = payloads_.emplace_back(frame.payload.begin(), frame.payload.end());
    recording::IndexRecord& record = entries_.emplace_back(own.AsEntry()).record;
    if (!frame.indexed) {
      record.sequence = next_sequence_;
      if (!record.is_damaged()) record.integrity = static_cast<uint8_t>(Integrity::kUnknown);
    }
    if (record.sequence < std::exchange(next_sequence_, record.sequence + 1)) {
      return absl::FailedPreconditionError(absl::StrFormat(
          "the sequence numbers go back at %d, so these are several recordings; convert their "
          "parts one by one",
          record.sequence));
    }
    losses_.AddWritten(entries_.back(), sink_.array_bytes());
    bytes_ += frame.payload.size();
    return entries_.size() < kFramesAtOnce && bytes_ < kBytesAtOnce ? absl::OkStatus() : Flush();
  }

  absl::Status Flush() {
    absl::Status written = sink_.Append(entries_, events_, absl::OkStatus);
    entries_.clear();
    payloads_.clear();
    events_.clear();
    bytes_ = 0;
    return written;
  }

 private:
  recording::Sink& sink_;
  std::vector<recording::Entry> entries_;
  std::vector<std::vector<std::byte>> payloads_;
  std::vector<Event> events_;
  size_t bytes_ = 0;
  uint64_t next_sequence_ = 0;
  LossTally losses_;
};

// By a first pass over the index.
absl::StatusOr<recording::Writer::Options> DescribeConverted(const ConvertFlags& flags) {
  RDMAD_ASSIGN_OR_RETURN(const auto reader, recording::Reader::Open(
                                                recording::FormatOfExisting(flags.from), flags.from,
                                                /*read_payloads=*/false));
  recording::Writer::Options options{.path = flags.to,
                                     .contents = reader->part().contents(),
                                     .rotate_bytes = flags.files.rotate_bytes};
  recording::Contents& contents = options.contents;
  bool has_frames = false;
  while (true) {
    RDMAD_ASSIGN_OR_RETURN(const auto frame, reader->Next());
    if (!frame) break;
    has_frames = true;
    contents.longest_frame = std::max<uint64_t>(contents.longest_frame, frame->record.length);
    contents.has_frame_numbers |= frame->frame_number.has_value();
    contents.has_sources |= frame->record.source().has_value();
    contents.has_sender_metadata |= frame->record.metadata().has_value();
  }
  if (const auto& header = reader->header()) {
    options.endpoint_name = recording::EndpointNameOf(*header);
    options.endpoint_id = header->endpoint_id;
  } else if (!has_frames) {
    RDMAD_RETURN_IF_ERROR(reader->findings().Verdict());
  }
  v1::Layout layout;
  if (!contents.layout.empty() &&
      !google::protobuf::util::JsonStringToMessage(contents.layout, &layout).ok()) {
    return absl::DataLossError("the dtype and shape in " + recording::QuotePath(flags.from) +
                               " are corrupt; `rdmactl inspect` shows the damage");
  }
  RDMAD_ASSIGN_OR_RETURN(contents.layout, flags.files.LayoutJson(layout));
  RDMAD_ASSIGN_OR_RETURN(const auto given, flags.files.metadata.Read());
  RDMAD_ASSIGN_OR_RETURN(contents.metadata, MergeMetadata(contents.metadata, given));
  contents.is_compressed = flags.files.compress;
  if (flags.files.overwrite) options.if_exists = recording::Writer::IfExists::kOverwrite;
  return options;
}

// Or --overwrite would remove what is to be read.
absl::Status CheckAreApart(const ConvertFlags& flags) {
  const auto files_of = [](const recording::Path& path) {
    const recording::PartFormat& format = recording::FormatOfExisting(path);
    std::error_code error;
    std::set<recording::Path> files = {weakly_canonical(path, error)};
    for (const uint32_t part : format.PartsOf(path)) {
      files.insert(weakly_canonical(format.PathOf(path, part), error));
    }
    return files;
  };
  const std::set<recording::Path> read = files_of(flags.from);
  for (const recording::Path& path : files_of(flags.to)) {
    if (!read.contains(path)) continue;
    return UsageError(recording::QuotePath(path) +
                      " would be both read and written; name another file");
  }
  return absl::OkStatus();
}

absl::Status RunConvert(const Session& session, const ConvertFlags& flags) {
  if (!recording::IsNamedAsHdf5(flags.to)) {
    return UsageError(
        recording::QuotePath(flags.to) +
        " is to be HDF5, since convert writes nothing else; give a name that ends in .h5 or .nxs");
  }
  std::signal(SIGXFSZ, SIG_IGN);
  RDMAD_RETURN_IF_ERROR(CheckAreApart(flags));
  RDMAD_ASSIGN_OR_RETURN(const recording::Writer::Options options, DescribeConverted(flags));
  RDMAD_ASSIGN_OR_RETURN(recording::Disk disk, recording::Disk::Start());
  const recording::PartFormat& format = recording::Hdf5Format();
  RDMAD_ASSIGN_OR_RETURN(const auto writer, recording::Writer::Open(format, options, disk));
  const Interrupt interrupt([] {});
  Converter converter(*writer);
  std::unique_ptr<recording::Reader> reader;
  absl::Status converted = [&]() -> absl::Status {
    RDMAD_ASSIGN_OR_RETURN(
        reader, recording::Reader::Open(recording::FormatOfExisting(flags.from), flags.from,
                                        /*read_payloads=*/true,
                                        [&](const Event& event) { converter.Add(event); }));
    while (!interrupt.happened()) {
      RDMAD_ASSIGN_OR_RETURN(const auto frame, reader->Next());
      if (!frame) {
        // The frames that it has cost may be the last, and then leave no gap.
        if (const absl::Status damage = reader->findings().Verdict(); !damage.ok()) {
          converter.Add(
              {.kind = EventKind::kDropped,
               .certainty = Certainty::kUncounted,
               .reason = "damaged_file",
               .text = "this was converted from a file with " + std::string(damage.message())});
        }
        return converter.Flush();
      }
      RDMAD_RETURN_IF_ERROR(converter.Add(*frame));
    }
    return absl::CancelledError("it was interrupted");
  }();
  converted.Update(writer->Close());
  converted.Update(writer->Sync());
  if (!converted.ok()) {
    // Half a recording would pass for a whole one.
    writer->Discard().IgnoreError();
    return WithContext("nothing is converted", converted);
  }
  LossTally losses = converter.losses();
  losses.AddMissing(reader->findings().missing_frames());
  Json summary = {{"frameCount", writer->frame_count()}, {"damagedCount", losses.damaged_count()}};
  losses.AddTo(summary);
  std::cout << (session.json ? summary.dump()
                             : absl::StrFormat("wrote %d frames to %s", writer->frame_count(),
                                               recording::QuotePath(flags.to)))
            << "\n";
  return losses.Verdict();
}

}  // namespace

Command ConvertCommand() {
  const auto flags = std::make_shared<ConvertFlags>();
  Flag to = FileArgument("The HDF5 file to write", [=](auto& path) { flags->to = path; });
  to.name = "TO";
  std::vector<Flag> declared = {
      FileArgument("A recording, or a plain Rogue file", [=](auto& path) { flags->from = path; }),
      to};
  flags->files.Declare(declared);
  return {"convert", "Turn a recording into HDF5; needs no daemon", std::move(declared),
          [=](const Session& session) { return RunConvert(session, *flags); }};
}

}  // namespace rdmad::cli
