// The commands that are one call each: devices, create, connect, list, get, reset, stop and
// delete.
#include <google/protobuf/util/time_util.h>

#include <iostream>
#include <memory>

#include "client/cli/command.h"
#include "client/cli/flags.h"
#include "client/cli/format.h"
#include "dataplane/base/status.h"
#include "dataplane/endpoint_config.h"

namespace rdmad::cli {
namespace {

// For fields in which the API takes 0 to mean the default.
constexpr Range kPositive{.least = 1};

google::protobuf::Duration ToProto(std::chrono::nanoseconds time) {
  return google::protobuf::util::TimeUtil::NanosecondsToDuration(time.count());
}

template <typename Response>
absl::Status Print(const Session& session, const absl::StatusOr<Response>& response) {
  RDMAD_RETURN_IF_ERROR(response.status());
  std::cout << (session.json ? FormatJson(*response) : Format(*response));
  return absl::OkStatus();
}

std::vector<Flag> OptionFlags(v1::Options* options) {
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
      NumberFlag("--send-depth", "Sends in flight (default: 128)", kPositive,
                 [=](auto n) { options->set_send_depth(n); }),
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
  };
}

Command Create() {
  const auto request = std::make_shared<v1::CreateEndpointRequest>();
  std::vector<Flag> flags = {
      NameArgument([=](auto& name) { request->set_name(name); }),
      TextFlag("--address", "IP", "The local address (default: a device's first, or 127.0.0.1)",
               [=](auto& address) { request->set_address(address); }),
      EngineFlag("Default: verbs if an RDMA device has the address, else soft",
                 [=](auto engine) { request->set_engine(engine); }),
      BytesFlag("--slot-bytes", "The largest frame (default: 4KiB)",
                {1, EndpointConfig::kMaxSlotBytes}, [=](auto n) { request->set_slot_bytes(n); }),
      NumberFlag("--slot-count", "Default: as many as fit in 4 MiB",
                 {2, EndpointConfig::kMaxSlotCount}, [=](auto n) { request->set_slot_count(n); }),
  };
  flags.push_back(
      ReaderFlag("A named reader that holds every frame from the first; may be repeated",
                 [=](auto& reader) { request->add_readers(reader); }));
  flags.back().repeatable = true;
  std::ranges::move(OptionFlags(request->mutable_options()), std::back_inserter(flags));
  return {"create", "Create an endpoint, and show the address to give its peer", std::move(flags),
          [=](const Session& session) {
            return Print(session, session.client.CreateEndpoint(*request));
          }};
}

// Both sides' flags are collected apart, since setting one arm of a oneof would drop the other.
struct ConnectFlags {
  v1::ConnectEndpointRequest request;
  v1::Address remote;
  v1::ConnectEndpointRequest::Peer peer;
};

absl::Status RunConnect(const Session& session, ConnectFlags& flags) {
  const bool has_peer = flags.peer.ByteSizeLong() > 0;
  if (has_peer == (flags.remote.ByteSizeLong() > 0) || (has_peer && flags.peer.target().empty())) {
    return absl::InvalidArgumentError(
        "give either the other side's address (--qpn, --psn and --gid, or --remote), or another "
        "rdmad's endpoint (--peer and --peer-name)");
  }
  if (has_peer) {
    if (flags.peer.name().empty()) flags.peer.set_name(flags.request.name());
    *flags.request.mutable_peer() = flags.peer;
  } else {
    *flags.request.mutable_remote() = flags.remote;
  }
  return Print(session, session.client.ConnectEndpoint(flags.request));
}

Command Connect() {
  const auto flags = std::make_shared<ConnectFlags>();
  return {"connect",
          "Connect an endpoint to an address, or to another rdmad's endpoint",
          {
              NameArgument([=](auto& name) { flags->request.set_name(name); }),
              NumberFlag("--qpn", "The other side's queue pair number", {},
                         [=](auto n) { flags->remote.set_qpn(n); }),
              NumberFlag("--psn", "The first PSN that it sends", {},
                         [=](auto n) { flags->remote.set_psn(n); }),
              TextFlag("--gid", "GID", "Its IP address or GID",
                       [=](auto& gid) { flags->remote.set_gid(gid); }),
              NumberFlag("--lid", "Its LID, on InfiniBand", {},
                         [=](auto n) { flags->remote.set_lid(n); }),
              TextFlag("--remote", "LID:QPN:PSN:GID", "Those four in one",
                       [=](auto& text) { flags->remote.set_text(text); }),
              BytesFlag("--mtu", "Its MTU (default: the same as ours)", kPositive,
                        [=](auto n) { flags->remote.set_mtu_bytes(n); }),
              NumberFlag("--udp-port", "Its UDP port (default: 4791)", {1, UINT16_MAX},
                         [=](auto n) { flags->remote.set_udp_port(n); }),
              TextFlag("--peer", "HOST:PORT", "Another rdmad to swap addresses with",
                       [=](auto& target) { flags->peer.set_target(target); }),
              TextFlag("--peer-name", "NAME", "Its endpoint (default: the same name)",
                       [=](auto& name) { flags->peer.set_name(name); }),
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
            return Print(session, client.DeleteEndpoint(request->name(), request->generation(),
                                                        request->force()));
          }};
}

}  // namespace

std::vector<Command> EndpointCommands() {
  return {
      {"devices",
       "List the RDMA devices of the daemon's host",
       {},
       [](const Session& session) { return Print(session, session.client.ListDevices()); }},
      Create(),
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
