#include "client/cli/commands/send_images.h"

#include <iostream>

#include "absl/strings/str_format.h"
#include "base/destination.h"
#include "base/status.h"
#include "client/cli/emulators/datagram_sender.h"
#include "client/cli/emulators/image_source.h"
#include "client/cli/emulators/impaired_source.h"
#include "client/cli/support/interrupt.h"
#include "net/names.h"
#include "profiles/formats.h"

namespace rdmad::cli {
namespace {

absl::StatusOr<DatagramSender> OpenImageSender(const PeerFlags& peer, const v1::Endpoint& target) {
  if (peer.engine || peer.replace || !peer.dataplane.cpus.empty()) {
    return absl::InvalidArgumentError(
        "--engine, --cpu and --replace are for an RDMA endpoint; leave them out");
  }
  DatagramSender::Route route;
  for (const std::string& text : target.destinations()) {
    RDMAD_ASSIGN_OR_RETURN(const std::vector<Destination> run, Destination::Parse(text));
    for (const Destination& each : run) {
      const UdpAddress& to = each.address;
      // An endpoint that listens on every address is on this host, as far as anyone can tell.
      const std::string host = !each.name.empty() ? each.name
                               : !to.is_any()     ? to.host.ToIpString()
                               : to.host.IsIpv4() ? "127.0.0.1"
                                                  : "::1";
      const std::string zone = each.zone.empty() ? "" : "%" + each.zone;
      const bool needs_brackets = host.find(':') != std::string::npos;
      RDMAD_ASSIGN_OR_RETURN(
          route.to.emplace_back(),
          ResolveSocket(needs_brackets ? absl::StrFormat("[%s%s]:%d", host, zone, to.port)
                                       : absl::StrFormat("%s:%d", host, to.port),
                        /*is_own=*/false));
    }
  }
  if (peer.from) {
    const absl::StatusOr<Host> from = ResolveOwn(*peer.from);
    if (!from.ok()) return WithContext("--from", from.status());
    route.from = *from;
  }
  return DatagramSender::Open(route);
}

absl::Status SendDatagrams(const Session& session, ImageSource& images, uint64_t channels,
                           const PeerFlags& peer, const v1::Endpoint& target) {
  RDMAD_ASSIGN_OR_RETURN(DatagramSender sender, OpenImageSender(peer, target));
  if (sender.destination_count() < channels || images.longest_packet() > sender.longest_payload()) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "the description needs %d destinations and datagrams of %d bytes, and there are %d for up "
        "to %d; check the profile's parameters",
        channels, images.longest_packet(), sender.destination_count(), sender.longest_payload()));
  }
  ImpairedSource impaired(images, peer.impairments);
  const bool has_faults = peer.impairments.any();
  const Interrupt interrupt([] {});
  const Clock::time_point start = Clock::now();
  absl::Status sent = sender.Run(has_faults ? static_cast<FrameSource&>(impaired) : images,
                                 [&] { return interrupt.happened(); });
  PrintSent(session,
            {.engine = "SOFT",
             .frames = images.sent_images(),
             .bytes = sender.byte_count(),
             .elapsed = Clock::now() - start,
             .impaired = has_faults ? impaired.counts() : std::map<std::string, uint64_t>()});
  return sent;
}

}  // namespace

absl::Status SendImages(const Session& session, const v1::CreateEndpointRequest& described,
                        const PatternPlan& plan, const PeerFlags& peer,
                        const v1::Endpoint& target) {
  if (plan.frame_bytes || plan.channel != 0 || plan.counter_modulus) {
    return absl::InvalidArgumentError(
        "the description says what an image is; leave out --size, --channel and --counter-modulus");
  }
  RDMAD_ASSIGN_OR_RETURN(ArrayFormat array,
                         profiles::ParseArray(described.dtype(), described.shape()));
  RDMAD_ASSIGN_OR_RETURN(const ImageFormat format, profiles::ParseImage(described.image()));
  RDMAD_ASSIGN_OR_RETURN(images::Plan cut, images::Plan::Of(format, array));
  ImageSource::Run run{.count = plan.count,
                       .first_frame = plan.first_frame.value_or(1),
                       .diffraction = plan.diffraction};
  if (plan.rate) {
    run.packet_rate = *plan.rate * cut.expected_count;
  } else if (target.transport() != v1::Endpoint::RC) {
    run.packet_rate = kDefaultUnreliablePacketRate;
  }
  const uint64_t channels = cut.ChannelsNamed();
  ImageSource images(std::move(cut), std::move(array), run);
  if (target.transport() == v1::Endpoint::UDP)
    return SendDatagrams(session, images, channels, peer, target);
  return SendAsPeer(session, peer, target, images, images.longest_packet());
}

}  // namespace rdmad::cli
