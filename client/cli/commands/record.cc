#include <csignal>
#include <iostream>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/reading.h"
#include "client/cli/commands/recorder.h"
#include "client/cli/support/flags.h"
#include "client/cli/support/interrupt.h"
#include "recording/reader.h"

namespace rdmad::cli {
namespace {

struct RecordFlags {
  std::string name;
  RunFiles::Options files;
  // A lost page keeps its place in the file, so that it is counted and a resume finds no gap.
  SubscribeOptions subscribe{.keep_overwritten = true};
  Recorder::Limits limits;
  std::optional<uint64_t> runs;
  bool follow = false;
};

void NoteWhatIsLeftOut(const v1::Endpoint& endpoint, const std::string& reader,
                       uint64_t first_sequence, bool is_fresh) {
  if (is_fresh && first_sequence > 0) {
    std::cerr << absl::StrFormat(
        "note: %d frames have gone by before this recording%s\n", first_sequence,
        reader.empty() ? "; to have all, give --reader to both create and record" : "");
  }
  for (const v1::Reader& other : endpoint.readers()) {
    if (!reader.empty() || other.kind() != v1::Reader::NAMED || other.attached() ||
        other.has_group() || other.pending_count() == 0) {
      continue;
    }
    std::cerr << absl::StrFormat(
        "note: reader %s has %d frames waiting, which this recording does not get; give "
        "--reader=%s\n",
        Quote(other.name()), other.pending_count(), Printable(other.name()));
  }
}

// An earlier recorder may have been killed before it could tell of its losses.
absl::Status VerdictOnWhole(const recording::PartFormat& format, const recording::Path& path) {
  LossTally losses;
  RDMAD_ASSIGN_OR_RETURN(const auto reader,
                         recording::Reader::Open(format, path, /*read_payloads=*/false,
                                                 [&](const Event& event) { losses.Add(event); }));
  while (true) {
    RDMAD_ASSIGN_OR_RETURN(const auto frame, reader->Next());
    if (!frame) break;
    losses.AddDamaged(frame->record.is_damaged());
  }
  losses.AddMissing(reader->findings().missing_frames());
  return losses.Verdict();
}

absl::Status CheckFlags(const RecordFlags& flags, bool has_pattern) {
  const RunRules& rules = flags.files.rules;
  const std::pair<bool, const char*> faults[] = {
      {flags.files.resume && flags.files.flags.overwrite,
       "--resume keeps the file and --overwrite does not; give one"},
      {flags.files.resume && flags.subscribe.start,
       "--resume and --last each say where to start; give one"},
      {flags.follow && !flags.subscribe.start, "--follow is for --last; leave it out"},
      {flags.runs && !has_pattern, "--runs needs a file for each; name them like run-{n}.h5"},
      {rules.first_frame && !rules.span, "--first-frame is for --span; give that too"},
      {rules.idle && rules.idle->count() == 0, "give an --until-idle above 0, like 2s"},
      {has_pattern && rules.span && flags.limits.count != UINT64_MAX,
       "--span and --count each give the length of a run; give one"},
      {has_pattern && flags.limits.count == 0, "give a --count above 0 for each run"}};
  for (const auto& [holds, message] : faults) {
    if (holds) return UsageError(message);
  }
  return absl::OkStatus();
}

// Fills in what follows from the pattern and the endpoint.
absl::Status PlanRuns(RecordFlags& flags, bool has_pattern, const v1::Endpoint& endpoint,
                      const Numbering& numbering) {
  RunRules& rules = flags.files.rules;
  if (has_pattern) {
    flags.limits.runs = flags.runs.value_or(UINT64_MAX);
    if (flags.limits.count != UINT64_MAX)
      rules.count = std::exchange(flags.limits.count, UINT64_MAX);
    if (!rules.any() && !numbering.exists() && !flags.subscribe.start) {
      return UsageError("nothing says where a run ends; give --until-idle or --count");
    }
    const bool is_one_dump = flags.subscribe.start && !flags.follow;
    rules.until_restart |= !rules.any() && numbering.exists() && !is_one_dump;
  }
  if ((rules.span || rules.until_restart) && (!numbering.exists() || numbering.has_several())) {
    return absl::FailedPreconditionError(
        Quote(flags.name) +
        (numbering.exists()
             ? " has a counter for each destination; end its runs with --until-idle"
             : " knows no frame numbers; create it with a profile or a counter, or end its runs "
               "with --until-idle or --count"));
  }
  if ((flags.limits.silence = rules.idle) && endpoint.has_image()) {
    // An image that lacks a packet comes only after its timeout.
    const auto& timeout = endpoint.image().timeout();
    flags.limits.silence = std::max(*rules.idle, std::chrono::seconds(timeout.seconds()) +
                                                     std::chrono::nanoseconds(timeout.nanos()) +
                                                     std::chrono::milliseconds(300));
  }
  const auto is_own = [&](const v1::Reader& reader) {
    return reader.name() == flags.subscribe.reader;
  };
  if (flags.subscribe.start && std::ranges::any_of(endpoint.readers(), is_own)) {
    return absl::FailedPreconditionError(
        "reader " + Quote(flags.subscribe.reader) +
        " exists, and goes on where it is; for --last, leave out --reader or give a new name");
  }
  return absl::OkStatus();
}

absl::Status Record(const Session& session, RecordFlags& flags, const v1::Endpoint& endpoint,
                    RunFiles& files) {
  flags.subscribe.resume = files.resume();
  RDMAD_ASSIGN_OR_RETURN(const auto subscription, Attach(session, flags.name, flags.subscribe));
  const v1::Attachment& attachment = subscription->attachment();
  if (attachment.endpoint_id() != endpoint.id()) {
    return absl::AbortedError(Quote(flags.name) +
                              " was created again just now; record to another file");
  }
  Recorder::Limits& limits = flags.limits;
  const bool has_limit = limits.count != UINT64_MAX || limits.duration != Subscription::kForever ||
                         flags.files.rules.any();
  if (flags.subscribe.start && !flags.follow && !has_limit) {
    limits.end_sequence = attachment.end_sequence();
  }

  const Interrupt interrupt([] {});
  std::cerr << absl::StrFormat("recording %s to %s\n", flags.name,
                               recording::QuotePath(files.has_pattern() || files.sink() == nullptr
                                                        ? flags.files.path
                                                        : files.sink()->current_path()));
  if (!flags.subscribe.start) {
    NoteWhatIsLeftOut(endpoint, flags.subscribe.reader, attachment.first_sequence(),
                      !files.end_sequence());
    if (endpoint.state() == v1::Endpoint::STOPPED) {
      std::cerr << "note: " + flags.name +
                       " is stopped, so only the frames that wait for this reader come\n";
    }
  }
  return Recorder(session, endpoint, *subscription, files, limits).Run(interrupt);
}

absl::Status Run(const Session& session, RecordFlags& flags) {
  RDMAD_ASSIGN_OR_RETURN(std::optional<RunPattern> pattern, RunPattern::Parse(flags.files.path));
  RDMAD_RETURN_IF_ERROR(CheckFlags(flags, pattern.has_value()));
  // Both become errors, so that the files are left whole.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint endpoint, session.client.GetEndpoint(flags.name));
  // A lossless reader needs that role, and a refusal later would leave empty files.
  absl::Status allowed = session.client.CheckFullAccess();
  if (absl::IsPermissionDenied(allowed)) return allowed;
  RDMAD_ASSIGN_OR_RETURN(Numbering numbering, Numbering::Of(endpoint));
  RDMAD_RETURN_IF_ERROR(PlanRuns(flags, pattern.has_value(), endpoint, numbering));
  flags.files.reader = flags.subscribe.reader;
  // The files first: a recorder that is refused must not have taken the reader from another.
  RDMAD_ASSIGN_OR_RETURN(const auto files, RunFiles::Open(flags.files, endpoint, std::move(pattern),
                                                          std::move(numbering)));
  RDMAD_RETURN_IF_ERROR(Record(session, flags, endpoint, *files));
  return files->resumed() ? VerdictOnWhole(files->part_format(), *files->resumed())
                          : absl::OkStatus();
}

Flag FormatFlag(std::optional<RunFiles::Format>* format) {
  return {"--format", "hdf5|rogue|pcap",
          "pcap is for a UDP endpoint, and has no index (default: by the ending of FILE)",
          [=](const std::string& text) {
            const std::string name = absl::AsciiStrToLower(text);
            *format = name == "hdf5"   ? RunFiles::Format::kHdf5
                      : name == "pcap" ? RunFiles::Format::kPcap
                                       : RunFiles::Format::kRogue;
            return *format != RunFiles::Format::kRogue || name == "rogue"
                       ? absl::OkStatus()
                       : absl::InvalidArgumentError(Quote(text) +
                                                    " is no format; give hdf5, rogue or pcap");
          }};
}

Flag LastFlag(SubscribeOptions* subscribe) {
  return {
      "--last", "DURATION|BYTES",
      "Write what the endpoint has kept of the last 10s or 1GiB, and stop unless a limit is given",
      [=](const std::string& text) {
        v1::SubscribeRequest::Start& start = subscribe->start.emplace();
        const auto time = ParseDuration(text);
        const auto bytes = ParseBytes(text);
        if (time.ok()) {
          start.mutable_last_time()->set_seconds(time->count() / 1'000'000'000);
          start.mutable_last_time()->set_nanos(static_cast<int32_t>(time->count() % 1'000'000'000));
        } else if (bytes.ok() && Trim(text).ends_with('B')) {
          start.set_last_bytes(*bytes);
        } else {
          return absl::InvalidArgumentError(
              Quote(text) + " is neither a time nor a size; give a unit, like 10s or 500MiB");
        }
        return absl::OkStatus();
      }};
}

}  // namespace

Command RecordCommand() {
  const auto flags = std::make_shared<RecordFlags>();
  RunRules* const rules = &flags->files.rules;
  std::vector<Flag> declared = {
      NameArgument([=](auto& name) { flags->name = name; }),
      FileArgument("HDF5 if it ends in .h5 or .nxs, and otherwise Rogue's format with FILE.idx. "
                   "With {n} in it, each run gets a file",
                   [=](auto& path) { flags->files.path = path; }),
      FormatFlag(&flags->files.format),
      ReaderFlag("A named reader, which keeps the frames while no recorder runs",
                 [=](auto& reader) { flags->subscribe.reader = reader; }),
      Switch("--resume", "Go on with FILE if it exists", [=] { flags->files.resume = true; }),
      NumberFlag("--count", "End a recording when it has this many frames, earlier ones included",
                 {0, INT64_MAX}, [=](auto n) { flags->limits.count = n; }),
      DurationFlag("--duration", "Stop after this long, like 90s or 2h",
                   [=](auto time) { flags->limits.duration = time; }),
      NumberFlag("--span", "End a run after so many of the sender's frame numbers, lost or not",
                 {1, INT64_MAX}, [=](auto n) { rules->span = n; }),
      NumberFlag("--first-frame", "The number that spans start from (default: the first seen)",
                 kAny64, [=](auto n) { rules->first_frame = n; }),
      DurationFlag("--until-idle", "End a run after a silence this long, like 2s",
                   [=](auto time) { rules->idle = time; }),
      Switch("--until-restart", "End a run where the sender's frame number starts again",
             [=] { rules->until_restart = true; }),
      NumberFlag("--runs", "With {n}: stop after so many runs", kPositive64,
                 [=](auto n) { flags->runs = n; }),
      LastFlag(&flags->subscribe),
      Switch("--follow", "With --last: go on with the frames that come",
             [=] { flags->follow = true; }),
      Switch("--sync", "Release a frame only when it is on the disk",
             [=] { flags->limits.sync = true; }),
      CreateReaderFlag([=] { flags->subscribe.create_reader = true; }),
      RestartTimeoutFlag([=](auto time) { flags->subscribe.restart_timeout = time; }),
      InStreamFlag([=] { flags->subscribe.payloads = SubscribeOptions::Payloads::kInStream; }),
  };
  flags->files.flags.Declare(declared);
  return {"record",
          "Write an endpoint's frames to a file, losslessly, until it is stopped; status 3 tells "
          "of loss",
          std::move(declared), [=](const Session& session) { return Run(session, *flags); }};
}

}  // namespace rdmad::cli
