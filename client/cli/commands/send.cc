#include <memory>

#include "absl/strings/ascii.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/emulators/pattern_sources.h"
#include "client/cli/emulators/peer.h"
#include "client/cli/support/flags.h"

namespace rdmad::cli {
namespace {

struct SendFlags {
  std::string name;
  PatternPlan plan;
  std::optional<std::string> profile;
  bool write = false;
  PeerFlags peer;
};

absl::StatusOr<PatternStream> ChooseStream(const SendFlags& flags, const std::string& profile,
                                           const v1::Endpoint& target) {
  if (profile.empty() || profile == "none") {
    return (flags.write ? WritePattern : SendPattern)(flags.plan, target);
  }
  if (flags.write)
    return absl::InvalidArgumentError("a profile says how to send; leave out --write");
  if (profile == "surf") return SurfPattern(flags.plan, target);
  if (profile == "holoscan") return HoloscanPattern(flags.plan, target);
  return absl::InvalidArgumentError("--profile is " + Quote(profile) +
                                    "; give surf, holoscan or none");
}

absl::Status Run(const Session& session, const SendFlags& flags) {
  RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint target, session.client.GetEndpoint(flags.name));
  const std::string profile = flags.profile.value_or(flags.write ? "" : target.profile());
  RDMAD_ASSIGN_OR_RETURN(const PatternStream stream, ChooseStream(flags, profile, target));
  PeerFlags peer = flags.peer;
  peer.anonymous = profile == "holoscan";
  return SendAsPeer(session, peer, target, *stream.source, stream.longest_message);
}

}  // namespace

Command SendCommand() {
  const auto flags = std::make_shared<SendFlags>();
  PatternPlan* const plan = &flags->plan;
  std::vector<Flag> declared = {
      NameArgument([=](auto& name) { flags->name = name; }),
      NumberFlag("--count", "Frames (default: 1000)", {0, INT64_MAX},
                 [=](auto n) { plan->count = n; }),
      BytesFlag("--size", "Of each frame (default: a page, or 4KiB if the slots hold that)", {},
                [=](auto n) { plan->frame_bytes = n; }),
      NumberFlag("--channel", "Default: 0", {0, UINT8_MAX}, [=](auto n) { plan->channel = n; }),
      NumberFlag("--rate",
                 "Frames per second (default: as fast as they are taken; on UC, 20000 packets)",
                 {.least = 1}, [=](auto n) { plan->rate = n; }),
      TextFlag("--profile", "surf|holoscan|none",
               "Send as that firmware does (default: the endpoint's)",
               [=](auto& name) { flags->profile = absl::AsciiStrToLower(name); }),
      Switch("--write", "WRITE with an immediate, round the endpoint's region or its pages",
             [=] { flags->write = true; }),
      NumberFlag("--counter-modulus",
                 "Where the immediate's counter wraps (default: the endpoint's)",
                 {2, uint64_t{1} << 32}, [=](auto n) { plan->counter_modulus = n; }),
  };
  flags->peer.Declare(declared);
  return {"send", "Connect to an endpoint as a remote peer, send it a test pattern, and reset it",
          std::move(declared), [=](const Session& session) { return Run(session, *flags); }};
}

}  // namespace rdmad::cli
