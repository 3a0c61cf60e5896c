#include <algorithm>
#include <iostream>
#include <memory>

#include "absl/strings/str_format.h"
#include "client/cli/flags.h"
#include "client/cli/peer.h"
#include "client/recording/reader.h"
#include "dataplane/base/bit_field.h"
#include "dataplane/base/status.h"
#include "dataplane/base/text.h"

namespace rdmad::cli {
namespace {

// Keeps the sum of pauses from overflowing, whatever times a file has.
constexpr uint64_t kLatestDueNs = INT64_MAX / 4;

struct ReplayFlags {
  std::string path;
  std::string name;
  std::optional<uint64_t> rate;
  bool flat_out = false;
  PeerFlags peer;
};

// A recording does not say which frames were pages, so those count that fit the target's.
struct TargetPages {
  std::optional<uint64_t> OffsetOf(const recording::IndexRecord& record) const {
    const uint32_t page = bits.Extract(record.immediate);
    const bool fits = region.remote_write() && (record.flags & record.kHasImmediate) != 0 &&
                      record.length == region.page_bytes() && page < region.page_count();
    return fits ? std::optional(page * region.page_bytes()) : std::nullopt;
  }

  v1::Region region;
  BitField bits;
};

struct Survey {
  uint64_t frames = 0;
  uint32_t longest = 0;
  uint32_t longest_message = 0;
  bool has_times = false;
};

absl::StatusOr<Survey> SurveyRecording(const std::string& path, const TargetPages& pages) {
  RDMAD_ASSIGN_OR_RETURN(const auto reader, recording::Reader::Open(path, /*read_payloads=*/false));
  for (Survey survey;; ++survey.frames) {
    RDMAD_ASSIGN_OR_RETURN(const auto frame, reader->Next());
    if (!frame) {
      if (survey.frames == 0) RDMAD_RETURN_IF_ERROR(reader->findings().Verdict());
      return survey;
    }
    survey.longest = std::max(survey.longest, frame->record.length);
    if (!pages.OffsetOf(frame->record)) {
      survey.longest_message = std::max(survey.longest_message, frame->record.length);
    }
    survey.has_times |= frame->indexed;
  }
}

class RecordingSource final : public FrameSource {
 public:
  RecordingSource(const ReplayFlags& flags, const TargetPages& pages, recording::Reader& reader)
      : flags_(flags), pages_(pages), reader_(reader) {}

  absl::StatusOr<std::optional<Planned>> Next() override {
    RDMAD_ASSIGN_OR_RETURN(const auto frame, reader_.Next());
    if (!frame) return std::nullopt;
    const recording::IndexRecord& record = frame->record;
    payload_ = frame->payload;
    Planned planned{.length = record.length,
                    .due = DueAt(number_++, flags_.rate),
                    .remote_offset = pages_.OffsetOf(record)};
    if (!frame->indexed) {
      planned.immediate = record.channel;
    } else if ((record.flags & record.kHasImmediate) != 0) {
      planned.immediate = record.immediate;
    }
    if (frame->indexed) Follow(record.time_ns);
    if (!flags_.rate && !flags_.flat_out) planned.due = std::chrono::nanoseconds(elapsed_ns_);
    return planned;
  }

  void Fill(std::span<std::byte> payload) override { std::ranges::copy(payload_, payload.begin()); }

 private:
  // A clock that was set back during the recording makes no pause.
  void Follow(int64_t time_ns) {
    const int64_t before = std::exchange(last_time_ns_, time_ns).value_or(time_ns);
    if (time_ns <= before) return;
    const uint64_t pause = static_cast<uint64_t>(time_ns) - static_cast<uint64_t>(before);
    elapsed_ns_ += std::min(pause, kLatestDueNs - elapsed_ns_);
  }

  const ReplayFlags& flags_;
  const TargetPages& pages_;
  recording::Reader& reader_;
  std::span<const std::byte> payload_;
  uint64_t number_ = 0;
  std::optional<int64_t> last_time_ns_;
  uint64_t elapsed_ns_ = 0;
};

absl::Status Run(const Session& session, const ReplayFlags& flags) {
  if (flags.rate && flags.flat_out) {
    return absl::InvalidArgumentError("--rate and --flat-out each set the pace; give one");
  }
  RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint target, session.client.GetEndpoint(flags.name));
  TargetPages pages{.region = target.region()};
  RDMAD_ASSIGN_OR_RETURN(pages.bits, BitField::Parse(target.options().page_bits()));
  RDMAD_ASSIGN_OR_RETURN(const Survey survey, SurveyRecording(flags.path, pages));
  if (survey.longest_message > target.slot_bytes()) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "the recording has a frame of %d bytes, but the slots of %s hold %d; create the endpoint "
        "with a larger --slot-bytes, or if pages were recorded, with writable pages like those",
        survey.longest_message, Quote(flags.name), target.slot_bytes()));
  }
  if (survey.frames > 0 && !survey.has_times && !flags.rate && !flags.flat_out) {
    std::cerr << "without an index the frames have no times, so they go flat out; see --rate\n";
  }
  RDMAD_ASSIGN_OR_RETURN(const auto reader,
                         recording::Reader::Open(flags.path, /*read_payloads=*/true));
  RecordingSource source(flags, pages, *reader);
  RDMAD_RETURN_IF_ERROR(SendAsPeer(session, flags.peer, target, source, survey.longest));
  const absl::Status verdict = reader->findings().Verdict();
  return verdict.ok() ? verdict : WithContext("only the whole frames were sent", verdict);
}

}  // namespace

Command ReplayCommand() {
  const auto flags = std::make_shared<ReplayFlags>();
  std::vector<Flag> declared = {
      FileArgument("A recording, or a plain Rogue file", [=](auto& path) { flags->path = path; }),
      NameArgument([=](auto& name) { flags->name = name; }),
      NumberFlag("--rate", "Frames per second (default: as they were recorded)", {.least = 1},
                 [=](auto n) { flags->rate = n; }),
      Switch("--flat-out", "As fast as they are taken", [=] { flags->flat_out = true; }),
  };
  flags->peer.Declare(declared);
  return {"replay", "Send a recording into an endpoint, as `send` sends its pattern",
          std::move(declared), [=](const Session& session) { return Run(session, *flags); }};
}

}  // namespace rdmad::cli
