#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <iostream>
#include <memory>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/frame_tally.h"
#include "client/cli/commands/reading.h"
#include "client/cli/output/format.h"
#include "client/cli/output/json.h"
#include "client/cli/support/command.h"
#include "client/cli/support/flags.h"
#include "client/cli/support/interrupt.h"
#include "rpc/conversions.h"

namespace rdmad::cli {
namespace {

struct WatchFlags {
  std::string name;
  SubscribeOptions subscribe;
  bool lossless = false;
  bool payloads = false;
  uint64_t count = UINT64_MAX;
  bool verify = false;
  bool quiet = false;
};

bool IsLossless(const WatchFlags& flags) {
  return flags.lossless || !flags.subscribe.reader.empty() || !flags.subscribe.group.empty();
}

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

// As WatchFrames would send it.
v1::FrameBatch ToProto(const Subscription::Batch& batch) {
  v1::FrameBatch proto;
  proto.set_missed_count(batch.missed);
  for (const Event& event : batch.events) *proto.add_events() = rdmad::ToProto(event);
  for (const FrameHandle& handle : batch.frames) {
    v1::Frame& frame = *proto.add_frames();
    frame.set_sequence(handle->sequence);
    if (handle->immediate) frame.set_immediate(*handle->immediate);
    frame.set_channel(handle->channel);
    frame.set_length_bytes(handle->length);
    frame.set_offset_bytes(handle->offset);
    *frame.mutable_receive_time() =
        google::protobuf::util::TimeUtil::NanosecondsToTimestamp(handle->receive_time_ns);
    frame.set_integrity(handle->integrity);
    frame.set_kind(handle->kind);
    frame.set_overwritten(handle->overwritten);
    frame.set_lost_before(handle->lost_before);
    if (handle->source) frame.set_source(handle->source->ToString());
    if (handle->metadata != nullptr) *frame.mutable_metadata() = *handle->metadata;
    if (const auto& image = handle->image)
      *frame.mutable_image() = ImageInfoOf(image->layout(), image->record().data());
    frame.set_payload(handle.payload().data(), handle.payload().size());
  }
  return proto;
}

void PrintBatch(const Session& session, const Subscription::Batch& batch) {
  if (session.json) {
    std::cout << FormatJson(ToProto(batch));
  } else {
    if (batch.missed > 0) std::cout << "-- missed " << batch.missed << " frames\n";
    auto event = batch.events.begin();
    const auto print_events_to = [&](uint64_t sequence) {
      for (; event != batch.events.end() && event->sequence <= sequence; ++event) {
        std::cout << "-- " << FormatEvent(*event) << "\n";
      }
    };
    for (const FrameHandle& frame : batch.frames) {
      print_events_to(frame->sequence);
      std::cout << FormatFrame(frame);
    }
    print_events_to(UINT64_MAX);
  }
  std::cout.flush();
}

void PrintSummary(const Session& session, const WatchFlags& flags, const FrameTally& tally) {
  // Standard output is for the frames, unless there are none on it.
  std::ostream& out = flags.quiet ? std::cout : std::cerr;
  if (session.json && flags.quiet) {
    Json summary;
    summary["frameCount"] = tally.frames;
    summary["byteCount"] = tally.bytes;
    summary["missedCount"] = tally.missed;
    summary["lostCount"] = tally.lost;
    summary["damagedCount"] = tally.damaged;
    if (flags.verify) summary["wrongCount"] = tally.wrong;
    out << summary.dump();
  } else {
    out << absl::StrFormat("%d frames, %s, %d missed%s%s%s", tally.frames, FormatBytes(tally.bytes),
                           tally.missed,
                           tally.lost > 0 ? absl::StrFormat(", %d lost", tally.lost) : "",
                           tally.damaged > 0 ? absl::StrFormat(", %d damaged", tally.damaged) : "",
                           flags.verify ? absl::StrFormat(", %d wrong", tally.wrong) : "");
  }
  out << std::endl;
}

absl::Status Verdict(const WatchFlags& flags, const FrameTally& tally) {
  if (tally.damaged > 0) {
    return absl::DataLossError(absl::StrFormat(
        "%d frames are damaged; `rdmactl get` shows the packets lost and the pages reused",
        tally.damaged));
  }
  if (tally.wrong > 0) {
    return absl::DataLossError(
        absl::StrFormat("%d frames are not the pattern that `rdmactl send` sends", tally.wrong));
  }
  if (tally.missed > 0) {
    return absl::DataLossError(
        absl::StrFormat("%d frames were missed, so they are not verified; %s", tally.missed,
                        IsLossless(flags) ? "their pages were overwritten, so give the sender more"
                                          : "watch with --lossless"));
  }
  if (tally.lost > 0) {
    return absl::DataLossError(absl::StrFormat(
        "%d frames were lost before they arrived; without --quiet, watch says where and why",
        tally.lost));
  }
  if (flags.count != UINT64_MAX && tally.frames < flags.count) {
    return absl::CancelledError(
        absl::StrFormat("stopped after %d of %d frames", tally.frames, flags.count));
  }
  return absl::OkStatus();
}

absl::Status Follow(const Session& session, const WatchFlags& flags, Subscription& subscription,
                    FrameTally& tally) {
  const Interrupt interrupt([] {});
  std::cerr << "watching " + flags.name + "\n";
  if (!flags.quiet) {
    std::cout << (session.json ? FormatJson(v1::FrameBatch()) : FormatFrameHeading()) << std::flush;
  }
  DaemonWatch daemon;
  while (std::cout && !interrupt.happened() && tally.frames + tally.missed < flags.count) {
    // Missed frames count too, or the reader would wait for frames that have already gone by.
    const uint64_t wanted = flags.count - tally.frames - tally.missed;
    absl::StatusOr<Subscription::Batch> batch = subscription.NextBatch(wanted, kReadTimeout);
    if (!batch.ok()) return OutcomeOf(batch.status());
    daemon.Look(subscription);
    if (batch->missed == 0 && batch->frames.empty() && batch->events.empty()) continue;
    for (const Event& event : batch->events) tally.lost += event.lost_count;
    if (flags.quiet) WarnOfStalls(batch->events);
    batch->missed = std::min(batch->missed, wanted);
    batch->frames.resize(std::min(batch->frames.size(), wanted - batch->missed));
    tally.missed += batch->missed;
    for (const FrameHandle& frame : batch->frames) {
      tally.Add(frame.info(), frame.payload(), flags.verify);
    }
    if (!flags.quiet) PrintBatch(session, *batch);
    // A named reader keeps what could not be printed.
    if (!std::cout) return subscription.Close();
  }
  return absl::OkStatus();
}

absl::Status WatchFrames(const Session& session, const WatchFlags& flags) {
  SubscribeOptions options = flags.subscribe;
  options.lossy = !IsLossless(flags);
  if (!flags.payloads && !flags.verify) options.payloads = SubscribeOptions::Payloads::kNone;
  RDMAD_ASSIGN_OR_RETURN(const auto subscription, Attach(session, flags.name, options));
  FrameTally tally;
  absl::Status end = Follow(session, flags, *subscription, tally);
  end.Update(subscription->Close());
  EndpointLosses::Report(session, flags.name, subscription->attachment().endpoint_id(), end);
  PrintSummary(session, flags, tally);
  return flags.verify && end.ok() ? Verdict(flags, tally) : end;
}

absl::Status Run(const Session& session, const WatchFlags& flags) {
  if (!flags.name.empty()) return WatchFrames(session, flags);
  if (IsLossless(flags) || !flags.subscribe.channels.empty() || flags.payloads || flags.verify ||
      flags.count != UINT64_MAX || flags.quiet) {
    return UsageError("those flags are about frames; name the endpoint to watch");
  }
  return WatchChanges(session);
}

}  // namespace

Command WatchCommand() {
  const auto flags = std::make_shared<WatchFlags>();
  Flag name = Optional(NameArgument([=](auto& text) { flags->name = text; }));
  Flag channel = NumberFlag("--channel", "Only this channel; may be repeated", {0, UINT8_MAX},
                            [=](auto n) { flags->subscribe.channels.push_back(n); });
  channel.repeatable = true;
  return {
      "watch",
      "Show an endpoint's frames as they arrive, or without NAME every change of state",
      {
          name,
          NumberFlag("--count", "Stop after this many frames, seen or missed", {0, INT64_MAX},
                     [=](auto n) { flags->count = n; }),
          channel,
          ReaderFlag("Read losslessly as this named reader, and release what is shown",
                     [=](auto& reader) { flags->subscribe.reader = reader; }),
          TextFlag("--group", "NAME",
                   "The same as a member of this group, which gets some of the frames",
                   [=](auto& group) { flags->subscribe.group = group; }),
          Switch("--lossless", "Slow the sender rather than miss frames, for as long as it runs",
                 [=] { flags->lossless = true; }),
          Switch("--payload", "Fetch the payloads too", [=] { flags->payloads = true; }),
          Switch("--verify",
                 "Fetch the payloads, and fail unless all are there and as `send` sends them",
                 [=] { flags->verify = true; }),
          CreateReaderFlag([=] { flags->subscribe.create_reader = true; }),
          RestartTimeoutFlag([=](auto time) { flags->subscribe.restart_timeout = time; }),
          InStreamFlag([=] { flags->subscribe.payloads = SubscribeOptions::Payloads::kInStream; }),
          Switch("--quiet", "Print only the summary", [=] { flags->quiet = true; }),
      },
      [=](const Session& session) { return Run(session, *flags); }};
}

}  // namespace rdmad::cli
