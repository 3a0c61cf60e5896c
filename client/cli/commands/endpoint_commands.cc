// The commands that are one call each: devices, connect, list, get, reset, stop and delete.
#include <algorithm>
#include <array>
#include <memory>

#include "base/status.h"
#include "client/cli/commands/commands.h"
#include "client/cli/output/format.h"
#include "client/cli/support/command.h"
#include "client/cli/support/flags.h"

namespace rdmad::cli {
namespace {

// The flags are collected apart, since setting one arm of a oneof would drop another.
struct ConnectFlags {
  v1::ConnectEndpointRequest request;
  v1::Address remote;
  v1::ConnectEndpointRequest::Peer peer;
  std::string listen;
  std::string dial;
};

absl::Status RunConnect(const Session& session, ConnectFlags& flags) {
  const bool has_peer = flags.peer.ByteSizeLong() > 0;
  const std::array given = {has_peer, flags.remote.ByteSizeLong() > 0, !flags.listen.empty(),
                            !flags.dial.empty()};
  if (std::ranges::count(given, true) != 1 || (has_peer && flags.peer.target().empty())) {
    return UsageError(
        "give either the other side's address (--qpn, --psn and --gid, or --remote), or another "
        "rdmad's endpoint (--peer and --peer-name), or for rdma_cm --listen or --dial");
  }
  if (has_peer) {
    *flags.request.mutable_peer() = flags.peer;
  } else if (!flags.listen.empty()) {
    flags.request.set_listen(flags.listen);
  } else if (!flags.dial.empty()) {
    flags.request.set_dial(flags.dial);
  } else {
    *flags.request.mutable_remote() = flags.remote;
  }
  return Print(session, session.client.ConnectEndpoint(flags.request));
}

Command Connect() {
  const auto flags = std::make_shared<ConnectFlags>();
  return {
      "connect",
      "Connect an endpoint to an address, or to another rdmad's endpoint",
      {
          NameArgument([=](auto& name) { flags->request.set_name(name); }),
          NumberFlag("--qpn", "The other side's queue pair number", {},
                     [=](auto n) { flags->remote.set_qpn(n); }),
          NumberFlag("--psn", "The first PSN that it sends; UC needs none", {},
                     [=](auto n) { flags->remote.set_psn(n); }),
          TextFlag("--gid", "GID", "Its IP address or GID",
                   [=](auto& gid) { flags->remote.set_gid(gid); }),
          NumberFlag("--lid", "Its LID, on InfiniBand", {},
                     [=](auto n) { flags->remote.set_lid(n); }),
          TextFlag("--remote", "LID:QPN:PSN:GID", "Those four in one",
                   [=](auto& text) { flags->remote.set_text(text); }),
          BytesFlag("--mtu", "Its MTU (default: the same as ours)", kPositive,
                    [=](auto n) { flags->remote.set_mtu_bytes(n); }),
          BytesFlag("--max-message-bytes", "The largest message that it takes", kPositive,
                    [=](auto n) { flags->remote.set_max_message_bytes(n); }),
          NumberFlag("--udp-port", "Its UDP port (default: 4791)", {1, UINT16_MAX},
                     [=](auto n) { flags->remote.set_udp_port(n); }),
          NumberFlag("--rkey", "The key of its region, for write and read", {},
                     [=](auto n) { flags->remote.set_rkey(n); }),
          NumberFlag("--iova", "The address of that region's first byte (default: 0)", kAny64,
                     [=](auto n) { flags->remote.set_iova(n); }),
          BytesFlag("--region-bytes", "That region's size, so that ranges are checked here",
                    kPositive64, [=](auto n) { flags->remote.set_region_bytes(n); }),
          TextFlag("--peer", "HOST:PORT", "Another rdmad to connect to, and to stay connected to",
                   [=](auto& target) { flags->peer.set_target(target); }),
          TextFlag("--peer-name", "NAME", "Its endpoint (default: the same name)",
                   [=](auto& name) { flags->peer.set_name(name); }),
          Switch("--in-background", "Return at once, and connect when that peer is there",
                 [=] { flags->peer.set_in_background(true); }),
          TextFlag("--listen", "IP:PORT", "Take peers through rdma_cm",
                   [=](auto& address) { flags->listen = address; }),
          TextFlag("--dial", "IP:PORT", "Connect through rdma_cm",
                   [=](auto& address) { flags->dial = address; }),
          Switch("--replace", "Reset first if connected elsewhere or in ERROR",
                 [=] { flags->request.set_replace(true); }),
          GenerationFlag([=](auto n) { flags->request.set_generation(n); }),
      },
      [=](const Session& session) { return RunConnect(session, *flags); }};
}

using CallByName = absl::StatusOr<v1::Endpoint> (Client::*)(const std::string&, uint64_t) const;

Command ByName(std::string name, std::string help, CallByName call) {
  const auto request = std::make_shared<v1::GetEndpointRequest>();
  return {std::move(name),
          std::move(help),
          {NameArgument([=](auto& text) { request->set_name(text); }),
           GenerationFlag([=](auto n) { request->set_generation(n); })},
          [=](const Session& session) {
            return Print(session, (session.client.*call)(request->name(), request->generation()));
          }};
}

Command Delete() {
  const auto request = std::make_shared<v1::DeleteReaderRequest>();
  return {"delete",
          "Delete an endpoint or one of its readers, and show its final counts",
          {NameArgument([=](auto& name) { request->set_name(name); }),
           TextFlag("--reader", "NAME", "Only this reader, as `get` names it",
                    [=](auto& reader) { request->set_reader(reader); }),
           Switch("--force", "Discard frames that a lossless reader has not released",
                  [=] { request->set_force(true); }),
           GenerationFlag([=](auto n) { request->set_generation(n); })},
          [=](const Session& session) {
            const Client& client = session.client;
            if (!request->reader().empty()) return Print(session, client.DeleteReader(*request));
            return Print(session, client.DeleteEndpoint(request->name(),
                                                        {request->force(), request->generation()}));
          }};
}

}  // namespace

std::vector<Command> EndpointCommands() {
  return {
      {"devices",
       "List the RDMA devices of the daemon's host",
       {},
       [](const Session& session) { return Print(session, session.client.ListDevices()); }},
      CreateCommand(),
      Connect(),
      {"list",
       "List the endpoints",
       {},
       [](const Session& session) { return Print(session, session.client.ListEndpoints()); }},
      ByName("get", "Show an endpoint and its counts", &Client::GetEndpoint),
      ByName("reset", "Take an endpoint back to INIT, with a new PSN", &Client::ResetEndpoint),
      ByName("stop", "Take no more frames, let the readers finish, and show the final counts",
             &Client::StopEndpoint),
      Delete(),
  };
}

}  // namespace rdmad::cli
