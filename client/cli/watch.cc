#include <algorithm>
#include <iostream>
#include <memory>

#include "absl/strings/str_format.h"
#include "client/cli/command.h"
#include "client/cli/flags.h"
#include "client/cli/format.h"
#include "client/cli/frame_tally.h"
#include "client/cli/interrupt.h"
#include "dataplane/base/status.h"
#include "dataplane/base/text.h"

namespace rdmad::cli {
namespace {

struct WatchFlags {
  v1::WatchFramesRequest request;
  uint64_t count = UINT64_MAX;
  bool verify = false;
  bool quiet = false;
};

absl::Status WatchChanges(const Session& session) {
  const auto stream = session.client.WatchEndpoints({});
  const Interrupt interrupt([&] { stream->Cancel(); });
  while (std::cout) {
    const auto response = stream->Read();
    if (!response.ok()) return interrupt.happened() ? absl::OkStatus() : response.status();
    if (session.json) {
      std::cout << FormatJson(*response);
    } else {
      for (const v1::Endpoint& endpoint : response->endpoints())
        std::cout << FormatChange(endpoint);
    }
    std::cout.flush();
  }
  return absl::OkStatus();
}

// Missed frames count too, or the reader would wait for frames that have already gone by.
void CutTo(uint64_t wanted, v1::FrameBatch& batch) {
  batch.set_missed_count(std::min<uint64_t>(batch.missed_count(), wanted));
  const auto keep =
      static_cast<int>(std::min<uint64_t>(batch.frames_size(), wanted - batch.missed_count()));
  batch.mutable_frames()->DeleteSubrange(keep, batch.frames_size() - keep);
}

void PrintBatch(const Session& session, const v1::FrameBatch& batch) {
  if (session.json) {
    std::cout << FormatJson(batch);
  } else {
    if (batch.missed_count() > 0) std::cout << "-- missed " << batch.missed_count() << " frames\n";
    for (const v1::Frame& frame : batch.frames()) std::cout << FormatFrame(frame);
  }
  std::cout.flush();
}

void PrintSummary(const Session& session, const WatchFlags& flags, const FrameTally& tally) {
  // Standard output is for the frames, unless there are none on it.
  std::ostream& out = flags.quiet ? std::cout : std::cerr;
  if (session.json && flags.quiet) {
    out << absl::StrFormat(R"({"frameCount":%d,"byteCount":%d,"missedCount":%d%s})", tally.frames,
                           tally.bytes, tally.missed,
                           flags.verify ? absl::StrFormat(R"(,"wrongCount":%d)", tally.wrong) : "");
  } else {
    out << absl::StrFormat("%d frames, %s, %d missed%s", tally.frames, FormatBytes(tally.bytes),
                           tally.missed,
                           flags.verify ? absl::StrFormat(", %d wrong", tally.wrong) : "");
  }
  out << std::endl;
}

absl::Status Verdict(const WatchFlags& flags, const FrameTally& tally) {
  if (tally.wrong > 0) {
    return absl::DataLossError(
        absl::StrFormat("%d frames are not the pattern that `rdmactl send` sends", tally.wrong));
  }
  if (tally.missed > 0) {
    return absl::DataLossError(absl::StrFormat(
        "%d frames were missed, so they are not verified; give the endpoint more slots, or send at "
        "a lower rate",
        tally.missed));
  }
  if (flags.count != UINT64_MAX && tally.frames < flags.count) {
    return absl::CancelledError(
        absl::StrFormat("stopped after %d of %d frames", tally.frames, flags.count));
  }
  return absl::OkStatus();
}

absl::Status WatchFrames(const Session& session, const WatchFlags& flags) {
  const auto stream = session.client.WatchFrames(flags.request);
  const Interrupt interrupt([&] { stream->Cancel(); });
  RDMAD_ASSIGN_OR_RETURN(const v1::FrameBatch attached, stream->Read());
  std::cerr << "watching " << flags.request.name() << std::endl;
  if (!flags.quiet)
    std::cout << (session.json ? FormatJson(attached) : FormatFrameHeading()) << std::flush;

  FrameTally tally;
  absl::Status end;
  while (std::cout && tally.frames + tally.missed < flags.count) {
    absl::StatusOr<v1::FrameBatch> batch = stream->Read();
    if (!batch.ok()) {
      if (!interrupt.happened()) end = batch.status();
      break;
    }
    CutTo(flags.count - tally.frames - tally.missed, *batch);
    tally.Add(*batch, flags.verify);
    if (!flags.quiet) PrintBatch(session, *batch);
  }
  PrintSummary(session, flags, tally);
  return flags.verify && end.ok() ? Verdict(flags, tally) : end;
}

absl::Status Run(const Session& session, const WatchFlags& flags) {
  if (!flags.request.name().empty()) return WatchFrames(session, flags);
  if (flags.request.ByteSizeLong() > 0 || flags.count != UINT64_MAX || flags.quiet) {
    return absl::InvalidArgumentError("those flags are about frames; name the endpoint to watch");
  }
  return WatchChanges(session);
}

}  // namespace

Command WatchCommand() {
  const auto flags = std::make_shared<WatchFlags>();
  Flag name = NameArgument([=](auto& text) { flags->request.set_name(text); });
  name.required = false;
  Flag channel = NumberFlag("--channel", "Only this channel; may be repeated", {0, UINT8_MAX},
                            [=](auto n) { flags->request.add_channels(n); });
  channel.repeatable = true;
  return {"watch",
          "Show an endpoint's frames as they arrive, or without NAME every change of state",
          {
              name,
              NumberFlag("--count", "Stop after this many frames, seen or missed", {0, INT64_MAX},
                         [=](auto n) { flags->count = n; }),
              channel,
              Switch("--payload", "Fetch the payloads too",
                     [=] { flags->request.set_include_payload(true); }),
              Switch("--verify",
                     "Fetch the payloads, and fail unless all are there and as `send` sends them",
                     [=] {
                       flags->verify = true;
                       flags->request.set_include_payload(true);
                     }),
              Switch("--quiet", "Print only the summary", [=] { flags->quiet = true; }),
          },
          [=](const Session& session) { return Run(session, *flags); }};
}

}  // namespace rdmad::cli
