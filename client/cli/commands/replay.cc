#include <iostream>
#include <memory>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/emulators/datagram_sender.h"
#include "client/cli/emulators/peer.h"
#include "client/cli/emulators/playback.h"
#include "client/cli/output/format.h"
#include "client/cli/output/json.h"
#include "client/cli/support/flags.h"
#include "client/cli/support/interrupt.h"
#include "net/names.h"

namespace rdmad::cli {
namespace {

struct ReplayFlags {
  Playback::Options playback;
  // An endpoint's name, or IP:PORT.
  std::string target;
  std::optional<uint8_t> hop_limit;
  PeerFlags peer;
};

absl::Status ReplayVerdict(const Playback& playback) {
  const absl::Status verdict = playback.Verdict();
  return verdict.ok() ? verdict : WithContext("only the whole frames were sent", verdict);
}

absl::Status ReplayIntoEndpoint(const Session& session, const ReplayFlags& flags) {
  if (flags.hop_limit) return UsageError("--hop-limit is for IP:PORT; leave it out");
  RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint target, session.client.GetEndpoint(flags.target));
  Playback::Options options = flags.playback;
  options.region = target.region();
  RDMAD_ASSIGN_OR_RETURN(options.page_bits, BitField::Parse(target.options().page_bits()));
  RDMAD_ASSIGN_OR_RETURN(const auto playback, Playback::Open(options));
  const Playback::Survey& survey = playback->survey();
  if (target.has_image() && survey.has_images) {
    return absl::InvalidArgumentError(
        "the recording has whole images, and " + Quote(flags.target) +
        " takes packets; replay it into an endpoint that has only their dtype and shape");
  }
  if (survey.longest_message > target.slot_bytes() && !target.has_image()) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "the recording has a frame of %d bytes, but the slots of %s hold %d; create the endpoint "
        "with a larger --slot-bytes, or if pages were recorded, with writable pages like those",
        survey.longest_message, Quote(flags.target), target.slot_bytes()));
  }
  RDMAD_RETURN_IF_ERROR(SendAsPeer(session, flags.peer, target, *playback, survey.longest));
  return ReplayVerdict(*playback);
}

absl::StatusOr<DatagramSender> OpenSender(const ReplayFlags& flags) {
  const PeerFlags& peer = flags.peer;
  if (peer.engine || peer.replace || !peer.offload || peer.impairments.any() ||
      !peer.dataplane.cpus.empty()) {
    return absl::InvalidArgumentError(
        "--engine, --cpu, --replace, --no-offload and the faults are for an RDMA endpoint; leave "
        "them out");
  }
  DatagramSender::Route route{.hop_limit = flags.hop_limit};
  RDMAD_ASSIGN_OR_RETURN(route.to.emplace_back(), ResolveSocket(flags.target, /*is_own=*/false));
  if (peer.from) {
    const absl::StatusOr<Host> from = ResolveOwn(*peer.from);
    if (!from.ok()) return WithContext("--from", from.status());
    route.from = *from;
  }
  return DatagramSender::Open(route);
}

absl::Status ReplayAsDatagrams(const Session& session, const ReplayFlags& flags) {
  RDMAD_ASSIGN_OR_RETURN(DatagramSender sender, OpenSender(flags));
  RDMAD_ASSIGN_OR_RETURN(const auto playback, Playback::Open(flags.playback));
  if (playback->survey().longest > sender.longest_payload()) {
    return absl::InvalidArgumentError(
        absl::StrFormat("the file has a frame of %d bytes, but a datagram holds %d; replay it into "
                        "an RDMA endpoint",
                        playback->survey().longest, sender.longest_payload()));
  }
  const Interrupt interrupt([] {});
  const Clock::time_point start = Clock::now();
  const absl::Status sent = sender.Run(*playback, [&] { return interrupt.happened(); });
  const std::chrono::duration<double> elapsed = Clock::now() - start;
  if (session.json) {
    Json summary;
    summary["frameCount"] = sender.frame_count();
    summary["byteCount"] = sender.byte_count();
    summary["seconds"] = Seconds(elapsed);
    std::cout << summary.dump() << std::endl;
  } else {
    std::cout << FormatSent(sender.frame_count(), sender.byte_count(), elapsed) << std::endl;
  }
  return sent.ok() ? ReplayVerdict(*playback) : sent;
}

absl::Status Run(const Session& session, const ReplayFlags& flags) {
  if (flags.playback.rate && flags.playback.flat_out) {
    return UsageError("--rate and --flat-out each set the pace; give one");
  }
  // No endpoint's name has a colon.
  const bool is_address = flags.target.find(':') != std::string::npos;
  if (!is_address && Gid::Parse(flags.target).ok() &&
      !session.client.GetEndpoint(flags.target).ok()) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s is an address without a port; write IP:PORT, or give an endpoint's name",
        Quote(flags.target)));
  }
  return (is_address ? ReplayAsDatagrams : ReplayIntoEndpoint)(session, flags);
}

}  // namespace

Command ReplayCommand() {
  const auto flags = std::make_shared<ReplayFlags>();
  Playback::Options* const playback = &flags->playback;
  Flag target = TextFlag("TARGET", "NAME|IP:PORT", "An endpoint, or where to send plain UDP",
                         [=](auto& text) { flags->target = text; });
  target.required = true;
  std::vector<Flag> declared = {
      FileArgument("A recording, a plain Rogue file, or a pcap or pcapng file, perhaps gzipped",
                   [=](auto& path) { playback->path = path; }),
      target,
      NumberFlag("--rate", "Frames per second (default: as they were recorded)", {.least = 1},
                 [=](auto n) { playback->rate = n; }),
      Switch("--flat-out", "As fast as they are taken", [=] { playback->flat_out = true; }),
      Switch("--include-damaged", "Send the frames that are marked DAMAGED too, without the mark",
             [=] { playback->include_damaged = true; }),
      TextFlag("--filter", "EXPRESSION", "Only these packets of a capture, as for tcpdump",
               [=](auto& text) { playback->filter = text; }),
      NumberFlag("--hop-limit", "For plain UDP (default: the system's, which for a group is 1)",
                 {1, UINT8_MAX}, [=](auto n) { flags->hop_limit = n; }),
  };
  flags->peer.Declare(declared);
  return {"replay",
          "Send a recording or a capture into an endpoint as `send` does, or as plain UDP",
          std::move(declared), [=](const Session& session) { return Run(session, *flags); }};
}

}  // namespace rdmad::cli
