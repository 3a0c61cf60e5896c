#include <memory>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/create_from_file.h"
#include "client/cli/commands/option_flags.h"
#include "client/cli/commands/profile_flags.h"
#include "client/cli/output/format.h"
#include "client/cli/support/flags.h"
#include "dataplane/endpoint_config.h"

namespace rdmad::cli {
namespace {

Flag Repeatable(Flag flag) {
  flag.repeatable = true;
  return flag;
}

std::vector<Flag> RegionFlags(v1::CreateEndpointRequest* request) {
  // Asking for the region is what gives the endpoint one.
  const auto region = [=] { return request->mutable_region(); };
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
  return AboutKeys(CreateFromFile(session, *file, request.name()));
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
               "The local address, or its interface's name (default: the one on the route to its "
               "first peer)",
               [=](auto& address) { request->set_address(address); }),
      TextFlag("--route-to", "IP", "In its place: take the one on the route to this peer now",
               [=](auto& address) { request->set_route_to(address); }),
      Repeatable(TextFlag("--network", "IP/BITS", "Or take one from this network; may be repeated",
                          [=](auto& network) { request->add_networks(network); })),
      EngineFlag("Default: verbs if an RDMA device has the address, else soft",
                 [=](auto engine) { request->set_engine(engine); }),
      EnumFlag<v1::Endpoint::Transport>("--transport", "Default: rc",
                                        [=](auto transport) { request->set_transport(transport); }),
      Repeatable(TextFlag(
          "--destination", "[SOURCE@]IP[+N]:PORT",
          "With --transport=udp: an address or group, or ports like 7002-7005; may be repeated",
          [=](auto& destination) { request->add_destinations(destination); })),
      ProfileFlag("A preset of the other flags, which override it; `rdmactl profiles` lists some",
                  request.get()),
      SetFlag(request.get()),
      TextFlag("--dtype", "TYPE", "What clients take a frame for an array of, like uint16",
               [=](auto& name) { request->set_dtype(name); }),
      {"--shape", "ROWSxCOLUMNS", "That array's lengths, like 512x1024",
       [=](const std::string& text) { return config::ApplySetting("shape=" + text, *request); }},
      BytesFlag("--slot-bytes", "The largest frame (default: 4KiB, or for UDP what the MTU allows)",
                {1, EndpointConfig::kMaxSlotBytes}, [=](auto n) { request->set_slot_bytes(n); }),
      NumberFlag("--slot-count", "Default: as many as fit in 4 MiB, or up to 16 MiB for 256",
                 {2, EndpointConfig::kMaxSlotCount}, [=](auto n) { request->set_slot_count(n); }),
      Repeatable(ReaderFlag("A named reader that holds every frame from the first; may be repeated",
                            [=](auto& reader) { request->add_readers(reader); })),
      Repeatable(TextFlag("--group", "NAME",
                          "The same for a group, whose members each get some of the frames",
                          [=](auto& group) { request->add_groups(group); })),
      Repeatable(
          TextFlag("--allow-peer", "NAME",
                   "Let only daemons with this name in their certificate dial it; may be repeated",
                   [=](auto& peer) { request->add_allowed_peers(peer); })),
  };
  for (const auto& more : {RegionFlags(request.get()), OptionFlags(*request->mutable_options())}) {
    flags.insert(flags.end(), more.begin(), more.end());
  }
  return {"create", "Create an endpoint, and show the address to give its peer", std::move(flags),
          [=](const Session& session) { return RunCreate(session, *request, *file); }};
}

}  // namespace rdmad::cli
