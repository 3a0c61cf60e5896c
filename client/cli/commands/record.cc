#include <unistd.h>

#include <csignal>
#include <iostream>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "base/clock.h"
#include "base/destination.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/reading.h"
#include "client/cli/output/format.h"
#include "client/cli/output/json.h"
#include "client/cli/support/flags.h"
#include "client/cli/support/interrupt.h"
#include "recording/pcap_writer.h"
#include "recording/writer.h"

namespace rdmad::cli {
namespace {

using recording::Sink;
using recording::Writer;

constexpr std::chrono::milliseconds kProgressInterval{250};

struct RecordFlags {
  Writer::Options writer;
  // A lost page keeps its place in the file, so that it is counted and a resume finds no gap.
  SubscribeOptions subscribe{.keep_overwritten = true};
  uint64_t count = UINT64_MAX;
  std::chrono::nanoseconds duration = Subscription::kForever;
  bool resume = false;
  bool overwrite = false;
  std::optional<bool> as_pcap;
};

recording::Entry EntryFor(const FrameHandle& frame) {
  return {.record = {.sequence = frame->sequence,
                     .time_ns = frame->receive_time_ns,
                     .immediate = frame->immediate.value_or(0),
                     .channel = static_cast<uint16_t>(frame->channel),
                     .integrity = static_cast<uint8_t>(frame->integrity),
                     .flags = frame->immediate ? recording::IndexRecord::kHasImmediate : uint8_t{}},
          .payload = frame.payload(),
          .source = frame->source};
}

class Recorder {
 public:
  Recorder(const RecordFlags& flags, Subscription& subscription, Sink& writer)
      : flags_(flags), subscription_(subscription), writer_(writer) {}

  absl::Status Run(const Interrupt& interrupt) {
    const Clock::time_point stop_at =
        start_ + std::min<Clock::duration>(flags_.duration, Subscription::kForever);
    for (auto now = start_; now < stop_at && !interrupt.happened() && !IsComplete();
         now = Clock::now()) {
      ShowProgress(now);
      absl::StatusOr<Subscription::Batch> batch =
          subscription_.NextBatch(Wanted(), std::min<Clock::duration>(kReadTimeout, stop_at - now));
      if (!batch.ok()) return OutcomeOf(batch.status());
      WarnOfStalls(batch->events);
      if (!batch->frames.empty()) RDMAD_RETURN_IF_ERROR(Write(batch->frames));
    }
    return absl::OkStatus();
  }

  void PrintSummary(const Session& session, const absl::Status& outcome) const {
    if (shown_at_ != start_) std::cerr << "\r\033[K";
    const std::chrono::duration<double> elapsed = Clock::now() - start_;
    const EndpointLosses losses = EndpointLosses::Report(
        session, flags_.writer.endpoint_name, subscription_.attachment().endpoint_id(), outcome);
    if (session.json) {
      Json summary;
      summary["frameCount"] = frames_;
      summary["byteCount"] = bytes_;
      summary["missingCount"] = missing_;
      summary["damagedCount"] = damaged_;
      summary["droppedPacketCount"] = losses.dropped_packets;
      summary["counterMissingCount"] = losses.skipped_counts;
      summary["totalFrameCount"] = writer_.frame_count();
      summary["seconds"] = Seconds(elapsed);
      std::cout << summary.dump() << std::endl;
    } else {
      std::cout
          << absl::StrFormat(
                 "recorded %d frames, %s, in %.1f s; %d missing%s; the recording has %d frames",
                 frames_, FormatBytes(bytes_), elapsed.count(), missing_,
                 damaged_ > 0 ? absl::StrFormat(", %d damaged", damaged_) : "",
                 writer_.frame_count())
          << std::endl;
    }
  }

 private:
  // Frames that a killed recorder wrote but did not release come again, and must be released too.
  uint64_t Repeats() const {
    return writer_.end_sequence() - std::min(next_, writer_.end_sequence());
  }
  uint64_t Wanted() const {
    return std::max(flags_.count - std::min(flags_.count, writer_.frame_count()), Repeats());
  }
  bool IsComplete() const { return Wanted() == 0; }

  absl::Status Write(std::vector<FrameHandle>& frames) {
    const uint64_t first = frames.front()->sequence;
    const uint64_t end_before = writer_.end_sequence();
    const bool follows_gap = writer_.frame_count() > 0 && first > end_before;
    entries_.clear();
    for (const FrameHandle& frame : frames) entries_.push_back(EntryFor(frame));
    // Those are copies, with their integrity as it was after the copying.
    const bool are_pages = frames.front()->kind == v1::Frame::PAGE;
    absl::Status written = writer_.Append(entries_, [&] {
      return are_pages || frames.front().intact()
                 ? absl::OkStatus()
                 : absl::AbortedError(
                       "the reader was deleted, or another client has taken it over");
    });
    next_ = frames.back()->sequence + 1;

    for (size_t i = 0; i < frames.size(); ++i) {
      FrameHandle& frame = frames[i];
      if (frame->sequence >= writer_.end_sequence()) break;
      if (frame->sequence >= end_before) {
        ++frames_;
        bytes_ += frame.payload().size();
        damaged_ += entries_[i].record.integrity == v1::Frame::DAMAGED;
      }
      frame.Release();
    }
    // Before the other handles go, so that a named reader keeps what was not written.
    if (!written.ok()) subscription_.Close().IgnoreError();
    if (follows_gap) {
      missing_ += first - end_before;
      std::cerr << absl::StrFormat(
          "warning: frames %d to %d are missing, because they came while no named reader "
          "(--reader) was keeping them\n",
          end_before, first - 1);
    }
    return written;
  }

  void ShowProgress(Clock::time_point now) {
    if (!is_terminal_ || now < shown_at_ + kProgressInterval) return;
    std::cerr << absl::StrFormat(
        "\r\033[K%d frames, %s, %.0f s: %s", frames_, FormatBytes(bytes_),
        std::chrono::duration<double>(now - start_).count(),
        FormatRate(frames_ - shown_frames_, bytes_ - shown_bytes_, now - shown_at_));
    shown_at_ = now;
    shown_frames_ = frames_;
    shown_bytes_ = bytes_;
  }

  const RecordFlags& flags_;
  Subscription& subscription_;
  Sink& writer_;
  std::vector<recording::Entry> entries_;
  uint64_t next_ = subscription_.attachment().first_sequence();

  const Clock::time_point start_ = Clock::now();
  uint64_t frames_ = 0;
  uint64_t bytes_ = 0;
  uint64_t missing_ = 0;
  uint64_t damaged_ = 0;

  const bool is_terminal_ = isatty(STDERR_FILENO) == 1;
  Clock::time_point shown_at_ = start_;
  uint64_t shown_frames_ = 0;
  uint64_t shown_bytes_ = 0;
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

absl::StatusOr<std::unique_ptr<Sink>> OpenPcap(const RecordFlags& flags,
                                               const v1::Endpoint& endpoint) {
  if (endpoint.transport() != v1::Endpoint::UDP) {
    return absl::InvalidArgumentError(
        Quote(endpoint.name()) +
        " takes RDMA messages, and pcap holds packets; give --format=rogue");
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

absl::StatusOr<std::unique_ptr<Sink>> OpenRecording(const RecordFlags& flags,
                                                    const v1::Endpoint& endpoint) {
  Writer::Options options = flags.writer;
  options.endpoint_id = endpoint.id();
  options.reader = flags.subscribe.reader;
  options.longest_frame = std::max(endpoint.slot_bytes(), endpoint.region().page_bytes());
  for (const v1::Reader& reader : endpoint.readers()) {
    if (reader.kind() != v1::Reader::NAMED) continue;
    options.kept_from[reader.name()] = endpoint.stats().frame_count() - reader.pending_count();
  }
  if (flags.resume) options.if_exists = Writer::IfExists::kResume;
  if (flags.overwrite) options.if_exists = Writer::IfExists::kOverwrite;
  RDMAD_ASSIGN_OR_RETURN(auto writer, Writer::Open(std::move(options)));
  Report(writer->cut());
  return writer;
}

absl::Status Run(const Session& session, const RecordFlags& flags) {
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
  // The files first: a recorder that is refused must not have taken the reader from another.
  RDMAD_ASSIGN_OR_RETURN(const auto writer, (as_pcap ? OpenPcap : OpenRecording)(flags, endpoint));
  RDMAD_ASSIGN_OR_RETURN(const auto subscription, Attach(session, name, flags.subscribe));
  if (subscription->attachment().endpoint_id() != endpoint.id()) {
    return absl::AbortedError(Quote(name) + " was created again just now; record to another file");
  }

  const Interrupt interrupt([] {});
  std::cerr << absl::StrFormat("recording %s to %s\n", name,
                               recording::QuotePath(writer->current_path()));
  Recorder recorder(flags, *subscription, *writer);
  absl::Status outcome = recorder.Run(interrupt);
  outcome.Update(subscription->Close());
  recorder.PrintSummary(session, outcome);
  return outcome;
}

}  // namespace

Command RecordCommand() {
  const auto flags = std::make_shared<RecordFlags>();
  return {
      "record",
      "Write an endpoint's frames to a file, losslessly, until it is stopped",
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
                     {0, INT64_MAX}, [=](auto n) { flags->count = n; }),
          DurationFlag("--duration", "Stop after this long, like 90s or 2h",
                       [=](auto time) { flags->duration = time; }),
          BytesFlag("--rotate", "Write FILE.1, FILE.2 and so on, each of at most this size",
                    {1, INT64_MAX}, [=](auto n) { flags->writer.rotate_bytes = n; }),
          Switch("--sync", "Release a frame only when it is on the disk",
                 [=] { flags->writer.sync = true; }),
          CreateReaderFlag([=] { flags->subscribe.create_reader = true; }),
          InStreamFlag([=] { flags->subscribe.payloads = SubscribeOptions::Payloads::kInStream; }),
      },
      [=](const Session& session) { return Run(session, *flags); }};
}

}  // namespace rdmad::cli
