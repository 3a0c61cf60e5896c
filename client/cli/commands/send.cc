#include <memory>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/profile_flags.h"
#include "client/cli/commands/send_images.h"
#include "client/cli/emulators/pattern_sources.h"
#include "client/cli/emulators/peer.h"
#include "client/cli/support/flags.h"
#include "profiles/profiles.h"

namespace rdmad::cli {
namespace {

struct SendFlags {
  // An endpoint's name, or destinations.
  std::string name;
  PatternPlan plan;
  // Has only the profile, and what --set gives.
  v1::CreateEndpointRequest preset;
  bool write = false;
  PeerFlags peer;
};

absl::StatusOr<v1::Endpoint> FindTarget(const Session& session, const SendFlags& flags) {
  // No endpoint's name has a colon.
  if (flags.name.find(':') == std::string::npos) return session.client.GetEndpoint(flags.name);
  if (flags.preset.profile().empty())
    return UsageError("nothing says what to send to IP:PORT; give --profile");
  v1::Endpoint target;
  target.set_name(flags.name);
  target.set_transport(v1::Endpoint::UDP);
  for (const absl::string_view each : absl::StrSplit(flags.name, ','))
    target.add_destinations(std::string(each));
  return target;
}

// What is known of the sender that is to be emulated.
absl::StatusOr<v1::CreateEndpointRequest> DescribeSender(const SendFlags& flags,
                                                         const v1::Endpoint& target) {
  v1::CreateEndpointRequest sender = flags.preset;
  const bool is_named = !sender.profile().empty();
  if (absl::EqualsIgnoreCase(sender.profile(), "none") || (flags.write && !is_named))
    return v1::CreateEndpointRequest();
  if (flags.write)
    return absl::InvalidArgumentError("a profile says how to send; leave out --write");
  if (!is_named) sender.set_profile(target.profile());
  v1::CreateEndpointRequest bare;
  bare.set_profile(sender.profile());
  bare.set_profile_text(sender.profile_text());
  const bool has_settings = sender.ByteSizeLong() > bare.ByteSizeLong();
  if (has_settings && !is_named) return UsageError("--set changes a profile; give --profile too");
  // The endpoint knows the parameters that it was made with.
  if (!has_settings && absl::EqualsIgnoreCase(sender.profile(), target.profile())) {
    if (target.has_image()) *sender.mutable_image() = target.image();
    if (target.has_metadata_layout() && !sender.profile().empty())
      *sender.mutable_metadata_layout() = target.metadata_layout();
    sender.set_dtype(target.layout().dtype());
    *sender.mutable_shape() = target.layout().shape();
    return sender;
  }
  *sender.mutable_destinations() = target.destinations();
  RDMAD_ASSIGN_OR_RETURN(profiles::Applied applied, profiles::Apply(sender));
  return std::move(applied.request);
}

absl::Status Run(const Session& session, const SendFlags& flags) {
  RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint target, FindTarget(session, flags));
  RDMAD_ASSIGN_OR_RETURN(const v1::CreateEndpointRequest sender, DescribeSender(flags, target));
  if (sender.has_image()) return SendImages(session, sender, flags.plan, flags.peer, target);
  if (flags.plan.first_frame || flags.plan.diffraction)
    return absl::InvalidArgumentError(
        "--first-frame and --diffraction are for images; leave them out");
  PeerFlags peer = flags.peer;
  peer.anonymous = sender.has_metadata_layout();
  const auto make = peer.anonymous                                     ? HoloscanPattern
                    : absl::EqualsIgnoreCase(sender.profile(), "surf") ? SurfPattern
                    : flags.write                                      ? WritePattern
                                                                       : SendPattern;
  RDMAD_ASSIGN_OR_RETURN(const PatternStream stream, make(flags.plan, target));
  return SendAsPeer(session, peer, target, *stream.source, stream.longest_message);
}

}  // namespace

Command SendCommand() {
  const auto flags = std::make_shared<SendFlags>();
  PatternPlan* const plan = &flags->plan;
  Flag target = NameArgument([=](auto& name) { flags->name = name; });
  target.set = [=, set_name = target.set](const std::string& text) {
    if (text.find(':') == std::string::npos) return set_name(text);
    flags->name = text;
    return absl::OkStatus();
  };
  target.help = "The endpoint; or for images IP:PORT, which needs no daemon";
  std::vector<Flag> declared = {
      target,
      NumberFlag("--count", "Frames (default: 1000)", {0, INT64_MAX},
                 [=](auto n) { plan->count = n; }),
      BytesFlag("--size", "Of each frame (default: a page, or 4KiB if the slots hold that)", {},
                [=](auto n) { plan->frame_bytes = n; }),
      NumberFlag("--channel", "Default: 0", {0, UINT8_MAX}, [=](auto n) { plan->channel = n; }),
      NumberFlag(
          "--rate",
          "Frames per second (default: as fast as they are taken; on UC and UDP, 20000 packets)",
          {.least = 1}, [=](auto n) { plan->rate = n; }),
      ProfileFlag("Send as that sender does, or with none plain frames (default: the endpoint's)",
                  &flags->preset),
      SetFlag(&flags->preset),
      NumberFlag("--first-frame", "The number of the first image (default: 1)", kAny64,
                 [=](auto n) { plan->first_frame = n; }),
      Switch("--diffraction", "Images of rings and spots, in place of the ramp",
             [=] { plan->diffraction = true; }),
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
