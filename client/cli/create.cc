#include <google/protobuf/util/time_util.h>

#include <memory>

#include "client/cli/create_from_file.h"
#include "client/cli/flags.h"
#include "client/cli/format.h"
#include "dataplane/endpoint_config.h"

namespace rdmad::cli {
namespace {

google::protobuf::Duration ToProto(std::chrono::nanoseconds time) {
  return google::protobuf::util::TimeUtil::NanosecondsToDuration(time.count());
}

Flag Repeatable(Flag flag) {
  flag.repeatable = true;
  return flag;
}

std::vector<Flag> ConnectionFlags(v1::Options* options) {
  return {
      TextFlag("--device", "NAME", "The RDMA device (default: the one with the address)",
               [=](auto& name) { options->set_device(name); }),
      NumberFlag("--port", "The device's physical port, not a UDP port", {1, UINT8_MAX},
                 [=](auto n) { options->set_port(n); }),
      NumberFlag("--gid-index", "The index in the port's GID table", {},
                 [=](auto n) { options->set_gid_index(n); }),
      NumberFlag("--udp-port", "For the soft engine; 0 picks a free one (default: 4791)", {},
                 [=](auto n) { options->set_udp_port(n); }),
      BytesFlag("--mtu", "256 to 4096 (default: the largest that the link carries)", kPositive,
                [=](auto n) { options->set_mtu_bytes(n); }),
      NumberFlag("--receive-depth", "Receives kept posted (default: a quarter of the slots)",
                 kPositive, [=](auto n) { options->set_receive_depth(n); }),
      NumberFlag("--send-depth", "Sends in flight (default: 127)", kPositive,
                 [=](auto n) { options->set_send_depth(n); }),
      NumberFlag("--gather-ranges", "The most ranges in one send (default: 3)", kPositive,
                 [=](auto n) { options->set_gather_ranges(n); }),
      BytesFlag("--inline-bytes", "Sends up to this long go inline (default: 48)", {},
                [=](auto n) { options->set_inline_bytes(n); }),
      NumberFlag("--worker", "The worker, from 0 (default: the one with the fewest endpoints)", {},
                 [=](auto n) { options->set_worker(n); }),
      DurationFlag("--rnr-timer",
                   "How long the peer waits if no receive is posted (default: 640us)",
                   [=](auto wait) { *options->mutable_rnr_timer() = ToProto(wait); }),
      DurationFlag("--ack-timeout", "How long a send waits to be acknowledged (default: 268ms)",
                   [=](auto wait) { *options->mutable_ack_timeout() = ToProto(wait); }),
      NumberFlag("--retry-count", "Repeats after a timeout, 0 to 7 (default: 6)", {},
                 [=](auto n) { options->set_retry_count(n); }),
      NumberFlag("--rnr-retry-count", "Repeats if the peer has no receive (default: 7, endless)",
                 {}, [=](auto n) { options->set_rnr_retry_count(n); }),
      NumberFlag("--psn", "The first PSN that it sends (default: random)", {},
                 [=](auto n) { options->set_psn(n); }),
      BytesFlag("--packet-bytes", "The peer's packets, if they are whole messages and no MTU",
                kPositive, [=](auto n) { options->set_packet_bytes(n); }),
      NumberFlag("--traffic-class", "The IP header's DSCP and ECN (default: 0)", {},
                 [=](auto n) { options->set_traffic_class(n); }),
      NumberFlag("--hop-limit", "Default: 64", kPositive,
                 [=](auto n) { options->set_hop_limit(n); }),
      NumberFlag("--partition-key", "P_Key (default: 0xffff)", kPositive,
                 [=](auto n) { options->set_partition_key(n); }),
      NumberFlag("--qpn", "For the soft engine (default: random)", {},
                 [=](auto n) { options->set_qpn(n); }),
      NumberFlag("--rkey", "For the soft engine (default: random)", {},
                 [=](auto n) { options->set_rkey(n); }),
      EnumFlag<v1::Options::Icrc>("--icrc", "For the soft engine (default: check)",
                                  [=](auto policy) { options->set_icrc(policy); }),
      Switch("--no-offload", "For the soft engine: give the kernel one packet at a time",
             [=] { options->set_segmentation_offload(false); }),
  };
}

std::vector<Flag> MemoryFlags(v1::CreateEndpointRequest* request) {
  // Asking for the region is what gives the endpoint one.
  const auto region = [=] { return request->mutable_region(); };
  v1::Options* const options = request->mutable_options();
  return {
      TextFlag("--region", "NAME", "Share the region of this name, or make it",
               [=](auto& name) { region()->set_name(name); }),
      BytesFlag("--region-bytes", "The size of a region", kPositive64,
                [=](auto n) { region()->set_size_bytes(n); }),
      BytesFlag("--page-bytes", "Divide it into pages, which become the frames", kPositive64,
                [=](auto n) { region()->set_page_bytes(n); }),
      NumberFlag("--page-count", "In place of --region-bytes", kPositive,
                 [=](auto n) { region()->set_page_count(n); }),
      Switch("--remote-write", "Let the peer WRITE to it",
             [=] { region()->set_remote_write(true); }),
      Switch("--remote-read", "Let the peer READ from it",
             [=] { region()->set_remote_read(true); }),
      Switch("--local-write", "Let clients on this host fill it",
             [=] { region()->set_local_write(true); }),
      NumberFlag("--iova", "The peer's address for its first byte (default: 0)", kAny64,
                 [=](auto n) { region()->set_iova(n); }),
      EnumFlag<v1::Options::HugePages>("--huge-pages",
                                       "For the region, or without one for the slots",
                                       [=](auto use) { options->set_huge_pages(use); }),
      BytesFlag("--huge-page-bytes", "2MiB (the default) or 1GiB; alone, it makes them required",
                kPositive64, [=](auto n) { options->set_huge_page_bytes(n); }),
      NumberFlag("--numa-node", "Bind the memory to it (default: the NIC's)", {},
                 [=](auto n) { options->set_numa_node(n); }),
      Switch("--on-demand-paging", "Do not pin the memory, if the device can do without",
             [=] { options->set_on_demand_paging(true); }),
  };
}

std::vector<Flag> FramingFlags(v1::Options* options) {
  return {
      TextFlag("--channel-bits", "HIGH:LOW", "The immediate's channel, or none (default: 7:0)",
               [=](auto& bits) { options->set_channel_bits(bits); }),
      TextFlag("--counter-bits", "HIGH:LOW", "Its counter, to count gaps by (default: none)",
               [=](auto& bits) { options->set_counter_bits(bits); }),
      NumberFlag("--counter-modulus", "Where that wraps (default: where its bits run out)",
                 kPositive64, [=](auto n) { options->set_counter_modulus(n); }),
      NumberFlag("--counter-bytes",
                 "For UDP: the width of a counter in the payload (default: none)", {1, 8},
                 [=](auto n) { options->set_counter_bytes(n); }),
      BytesFlag("--counter-offset", "Where that lies (default: 0)", {},
                [=](auto n) { options->set_counter_offset_bytes(n); }),
      EnumFlag<v1::Options::ByteOrder>("--counter-byte-order", "Default: big",
                                       [=](auto order) { options->set_counter_byte_order(order); }),
      TextFlag("--page-bits", "HIGH:LOW", "Its page number (default: 31:8)",
               [=](auto& bits) { options->set_page_bits(bits); }),
      EnumFlag<v1::Options::Metadata>("--metadata", "The record after the frame in each page",
                                      [=](auto format) { options->set_metadata(format); }),
      BytesFlag("--frame-bytes", "The room before that record; sets the default of --page-bytes",
                kPositive64, [=](auto n) { options->set_frame_bytes(n); }),
      Switch("--check-frame-crc", "Check each frame against the CRC in that record (the default)",
             [=] { options->set_check_frame_crc(true); }),
      Switch("--skip-frame-crc", "Do not, which saves the worker reading every byte",
             [=] { options->set_skip_frame_crc(true); }),
      Switch("--device-clock", "Time each frame by the RDMA device's counter, if it has one",
             [=] { options->set_device_clock(true); }),
  };
}

absl::Status RunCreate(const Session& session, const v1::CreateEndpointRequest& request,
                       const std::optional<std::string>& file) {
  if (!file) {
    if (request.name().empty()) return UsageError("give the endpoint's NAME, or --file");
    return Print(session, session.client.CreateEndpoint(request));
  }
  v1::CreateEndpointRequest name_alone;
  name_alone.set_name(request.name());
  name_alone.mutable_options();
  if (request.ByteSizeLong() > name_alone.ByteSizeLong()) {
    return UsageError("--file takes the place of the other flags; put them in it");
  }
  return CreateFromFile(session, *file, request.name());
}

}  // namespace

Command CreateCommand() {
  const auto request = std::make_shared<v1::CreateEndpointRequest>();
  const auto file = std::make_shared<std::optional<std::string>>();
  std::vector<Flag> flags = {
      Optional(NameArgument([=](auto& name) { request->set_name(name); })),
      PathFlag("--file",
               "In place of the flags: endpoints as rdmad --config has them; NAME picks one",
               [=](auto& path) { *file = path; }),
      TextFlag("--address", "IP",
               "The local address (default: the one on the route to its first peer)",
               [=](auto& address) { request->set_address(address); }),
      TextFlag("--route-to", "IP", "In its place: take the one on the route to this peer now",
               [=](auto& address) { request->set_route_to(address); }),
      Repeatable(TextFlag("--network", "IP/BITS", "Or take one from this network; may be repeated",
                          [=](auto& network) { request->add_networks(network); })),
      EngineFlag("Default: verbs if an RDMA device has the address, else soft",
                 [=](auto engine) { request->set_engine(engine); }),
      EnumFlag<v1::Endpoint::Transport>("--transport", "Default: rc",
                                        [=](auto transport) { request->set_transport(transport); }),
      Repeatable(TextFlag("--destination", "[SOURCE@]IP[+N]:PORT",
                          "With --transport=udp: an address or group to capture; may be repeated",
                          [=](auto& destination) { request->add_destinations(destination); })),
      TextFlag("--profile", "surf|holoscan", "A preset of the other flags, which override it",
               [=](auto& name) { request->set_profile(name); }),
      BytesFlag("--slot-bytes", "The largest frame (default: 4KiB, or for UDP what the MTU allows)",
                {1, EndpointConfig::kMaxSlotBytes}, [=](auto n) { request->set_slot_bytes(n); }),
      NumberFlag("--slot-count", "Default: as many as fit in 4 MiB, or up to 16 MiB for 256",
                 {2, EndpointConfig::kMaxSlotCount}, [=](auto n) { request->set_slot_count(n); }),
      Repeatable(ReaderFlag("A named reader that holds every frame from the first; may be repeated",
                            [=](auto& reader) { request->add_readers(reader); })),
      Repeatable(
          TextFlag("--allow-peer", "NAME",
                   "Let only daemons with this name in their certificate dial it; may be repeated",
                   [=](auto& peer) { request->add_allowed_peers(peer); })),
  };
  v1::Options* const options = request->mutable_options();
  for (const auto& more :
       {MemoryFlags(request.get()), FramingFlags(options), ConnectionFlags(options)}) {
    flags.insert(flags.end(), more.begin(), more.end());
  }
  return {"create", "Create an endpoint, and show the address to give its peer", std::move(flags),
          [=](const Session& session) { return RunCreate(session, *request, *file); }};
}

}  // namespace rdmad::cli
