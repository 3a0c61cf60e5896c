#include <unistd.h>

#include <csignal>
#include <iostream>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "base/destination.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/reading.h"
#include "client/cli/commands/recorder.h"
#include "client/cli/output/format.h"
#include "client/cli/support/flags.h"
#include "client/cli/support/interrupt.h"
#include "recording/pcap_writer.h"
#include "recording/reader.h"
#include "recording/writer.h"
#include "rpc/conversions.h"

namespace rdmad::cli {
namespace {

using recording::Sink;
using recording::Writer;

struct RecordFlags {
  Writer::Options writer;
  // A lost page keeps its place in the file, so that it is counted and a resume finds no gap.
  SubscribeOptions subscribe{.keep_overwritten = true};
  Recorder::Limits limits;
  bool resume = false;
  bool overwrite = false;
  std::optional<bool> as_pcap;
};

void Report(const recording::PartWriter::Cut& cut) {
  if (cut.lost_frames > 0) {
    std::cerr << absl::StrFormat(
        "warning: the last %d frames of the index were cut short or corrupt, and are lost\n",
        cut.lost_frames);
  }
  if (cut.saved_as) {
    std::cerr << absl::StrFormat(
        "warning: the last %s did not match the index, and the daemon no longer has those frames; "
        "they are now in the plain Rogue file %s\n",
        FormatBytes(cut.bytes), recording::QuotePath(*cut.saved_as));
  } else if (cut.bytes > 0) {
    std::cerr << "note: cut a torn tail of " + FormatBytes(cut.bytes) + "\n";
  }
}

absl::StatusOr<std::unique_ptr<Sink>> OpenPcap(RecordFlags& flags, const v1::Endpoint& endpoint) {
  if (endpoint.transport() != v1::Endpoint::UDP || endpoint.has_image()) {
    return absl::InvalidArgumentError(
        Quote(endpoint.name()) + (endpoint.has_image() ? " makes images" : " takes RDMA messages") +
        ", and pcap holds packets; give --format=rogue");
  }
  if (flags.resume) {
    return UsageError(
        "a pcap file does not say which frames it has, so it cannot be resumed; leave out "
        "--resume, and name another file");
  }
  recording::PcapWriter::Options options{.path = flags.writer.path,
                                         .overwrite = flags.overwrite,
                                         .rotate_bytes = flags.writer.rotate_bytes,
                                         .sync = flags.writer.sync};
  for (const std::string& text : endpoint.destinations()) {
    RDMAD_ASSIGN_OR_RETURN(const std::vector<Destination> parsed, Destination::Parse(text));
    options.destinations.push_back(parsed.front().address);
  }
  return recording::PcapWriter::Open(std::move(options));
}

// It also tells the subscription where to go on.
absl::StatusOr<std::unique_ptr<Sink>> OpenRecording(RecordFlags& flags,
                                                    const v1::Endpoint& endpoint) {
  Writer::Options options = flags.writer;
  options.endpoint_id = endpoint.id();
  options.reader = flags.subscribe.reader;
  options.longest_frame = std::max(endpoint.slot_bytes(), endpoint.region().page_bytes());
  if (endpoint.has_image()) options.longest_frame += RecordLayoutOf(endpoint.layout()).bytes();
  if (endpoint.has_layout()) options.layout = FormatJson(endpoint.layout());
  for (const v1::Reader& reader : endpoint.readers()) {
    if (reader.kind() != v1::Reader::NAMED) continue;
    options.kept_from[reader.name()] = endpoint.stats().frame_count() - reader.pending_count();
  }
  if (flags.resume) options.if_exists = Writer::IfExists::kResume;
  if (flags.overwrite) options.if_exists = Writer::IfExists::kOverwrite;
  RDMAD_ASSIGN_OR_RETURN(auto writer, Writer::Open(options));
  Report(writer->cut());
  if (const auto kept = options.kept_from.find(options.reader); kept != options.kept_from.end()) {
    // Events after a gap must not make the reader give up frames in that gap.
    const Progress& progress = writer->progress();
    const bool follows = progress.next_sequence <= std::max(writer->end_sequence(), kept->second);
    flags.subscribe.resume = {endpoint.id(), follows ? progress : Progress{writer->end_sequence()}};
  }
  return writer;
}

void NoteWhatIsLeftOut(const v1::Endpoint& endpoint, const std::string& reader,
                       uint64_t first_sequence, bool is_fresh) {
  if (is_fresh && first_sequence > 0) {
    std::cerr << absl::StrFormat(
        "note: %d frames have gone by before this recording%s\n", first_sequence,
        reader.empty() ? "; to have all, give --reader to both create and record" : "");
  }
  for (const v1::Reader& other : endpoint.readers()) {
    if (!reader.empty() || other.kind() != v1::Reader::NAMED || other.attached() ||
        other.pending_count() == 0) {
      continue;
    }
    std::cerr << absl::StrFormat(
        "note: reader %s has %d frames waiting, which this recording does not get; give "
        "--reader=%s\n",
        Quote(other.name()), other.pending_count(), Printable(other.name()));
  }
}

// An earlier run may have been killed before it could tell of its losses.
absl::Status VerdictOnAllRuns(const recording::Path& path) {
  LossTally losses;
  RDMAD_ASSIGN_OR_RETURN(const auto reader,
                         recording::Reader::Open(path, /*read_payloads=*/false,
                                                 [&](const Event& event) { losses.Add(event); }));
  while (true) {
    RDMAD_ASSIGN_OR_RETURN(const auto frame, reader->Next());
    if (!frame) break;
    losses.AddDamaged(frame->record.is_damaged());
  }
  losses.AddMissing(reader->findings().missing_frames());
  return losses.Verdict();
}

absl::Status Run(const Session& session, RecordFlags& flags) {
  if (flags.resume && flags.overwrite) {
    return UsageError("--resume keeps the file and --overwrite does not; give one");
  }
  // Both become errors, so that the files are left whole.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  const std::string& name = flags.writer.endpoint_name;
  RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint endpoint, session.client.GetEndpoint(name));
  const bool as_pcap = flags.as_pcap.value_or(flags.writer.path.extension() == ".pcap");
  // A lossless reader needs that role, and a refusal later would leave empty files.
  absl::Status allowed = session.client.CheckFullAccess();
  if (absl::IsPermissionDenied(allowed)) return allowed;
  const bool goes_on = flags.resume && (recording::Exists(flags.writer.path) ||
                                        !recording::FindParts(flags.writer.path).empty());
  // The files first: a recorder that is refused must not have taken the reader from another.
  RDMAD_ASSIGN_OR_RETURN(const auto writer, (as_pcap ? OpenPcap : OpenRecording)(flags, endpoint));
  RDMAD_ASSIGN_OR_RETURN(const auto subscription, Attach(session, name, flags.subscribe));
  if (subscription->attachment().endpoint_id() != endpoint.id()) {
    return absl::AbortedError(Quote(name) + " was created again just now; record to another file");
  }

  std::optional<Interrupt> interrupt(std::in_place, [] {});
  std::cerr << absl::StrFormat("recording %s to %s\n", name,
                               recording::QuotePath(writer->current_path()));
  NoteWhatIsLeftOut(endpoint, flags.subscribe.reader, subscription->attachment().first_sequence(),
                    writer->frame_count() == 0);
  if (endpoint.state() == v1::Endpoint::STOPPED) {
    std::cerr << "note: " + name +
                     " is stopped, so only the frames that wait for this reader come\n";
  }
  RDMAD_RETURN_IF_ERROR(
      Recorder(session, endpoint, *subscription, *writer).Run(flags.limits, *interrupt));
  interrupt.reset();
  return goes_on ? VerdictOnAllRuns(flags.writer.path) : absl::OkStatus();
}

}  // namespace

Command RecordCommand() {
  const auto flags = std::make_shared<RecordFlags>();
  return {
      "record",
      "Write an endpoint's frames to a file, losslessly, until it is stopped; status 3 tells of "
      "loss",
      {
          NameArgument([=](auto& name) { flags->writer.endpoint_name = name; }),
          FileArgument("In Rogue's format, its index is FILE.idx",
                       [=](auto& path) { flags->writer.path = path; }),
          {"--format", "rogue|pcap",
           "pcap is for a UDP endpoint, and has no index (default: rogue, unless FILE ends in "
           ".pcap)",
           [=](const std::string& text) {
             const std::string format = absl::AsciiStrToLower(text);
             flags->as_pcap = format == "pcap";
             return *flags->as_pcap || format == "rogue"
                        ? absl::OkStatus()
                        : absl::InvalidArgumentError(Quote(text) +
                                                     " is no format; give rogue or pcap");
           }},
          ReaderFlag("A named reader, which keeps the frames while no recorder runs",
                     [=](auto& reader) { flags->subscribe.reader = reader; }),
          Switch("--resume", "Go on with FILE if it exists", [=] { flags->resume = true; }),
          Switch("--overwrite", "Replace FILE if it exists", [=] { flags->overwrite = true; }),
          NumberFlag("--count", "Stop when the recording has this many frames, in all its runs",
                     {0, INT64_MAX}, [=](auto n) { flags->limits.count = n; }),
          DurationFlag("--duration", "Stop after this long, like 90s or 2h",
                       [=](auto time) { flags->limits.duration = time; }),
          BytesFlag("--rotate", "Write FILE.1, FILE.2 and so on, each of at most this size",
                    {1, INT64_MAX}, [=](auto n) { flags->writer.rotate_bytes = n; }),
          Switch("--sync", "Release a frame only when it is on the disk",
                 [=] { flags->writer.sync = true; }),
          CreateReaderFlag([=] { flags->subscribe.create_reader = true; }),
          RestartTimeoutFlag([=](auto time) { flags->subscribe.restart_timeout = time; }),
          InStreamFlag([=] { flags->subscribe.payloads = SubscribeOptions::Payloads::kInStream; }),
      },
      [=](const Session& session) { return Run(session, *flags); }};
}

}  // namespace rdmad::cli
