#include <algorithm>
#include <cstring>
#include <iostream>

#include "base/status.h"
#include "rpc/conversions.h"
#include "tests/bench/probes/probes.h"

namespace rdmad::probe {

void PrintLatencies(std::vector<int64_t> nanoseconds) {
  const std::span warm = std::span(nanoseconds).subspan(nanoseconds.size() / 10);
  std::ranges::sort(warm);
  std::cout << warm[warm.size() / 2] / 1e3 << " " << warm[warm.size() * 99 / 100] / 1e3 << "\n";
}

void PrintRate(uint64_t count, Clock::time_point start) {
  std::cout << count / std::chrono::duration<double>(Clock::now() - start).count() << "\n";
}

void Stamp(std::span<std::byte> payload) {
  const int64_t now = Clock::now().time_since_epoch().count();
  std::memcpy(payload.data(), &now, sizeof(now));
}

int64_t AgeOf(std::span<const std::byte> payload) {
  int64_t sent = 0;
  std::memcpy(&sent, payload.data(), sizeof(sent));
  return Clock::now().time_since_epoch().count() - sent;
}

absl::StatusOr<std::unique_ptr<Endpoint>> MakeEndpoint(Dataplane& dataplane, uint32_t udp_port,
                                                       FrameCallback on_frame) {
  EndpointConfig config{.engine = Engine::kSoft, .udp_port = udp_port, .send_depth = 256};
  // One that only sends needs no room.
  if (!on_frame) config.slot_count = 2;
  RDMAD_ASSIGN_OR_RETURN(config.place.address, Gid::Parse("127.0.0.3"));
  return dataplane.CreateEndpoint(config, {.frames = {std::move(on_frame)}});
}

absl::StatusOr<v1::Endpoint> Join(Endpoint& own, const Client& server, const std::string& name,
                                  uint32_t udp_port) {
  v1::CreateEndpointRequest create;
  create.set_name(name);
  create.set_engine(v1::Endpoint::SOFT);
  create.set_address("127.0.0.2");
  create.mutable_options()->set_udp_port(udp_port);
  RDMAD_RETURN_IF_ERROR(server.CreateEndpoint(create).status());
  v1::ConnectEndpointRequest connect;
  connect.set_name(name);
  *connect.mutable_remote() = ToProto(own.status().local);
  RDMAD_ASSIGN_OR_RETURN(v1::Endpoint joined, server.ConnectEndpoint(connect));
  RDMAD_ASSIGN_OR_RETURN(const Address remote, ParseAddress("local", joined.local()));
  RDMAD_RETURN_IF_ERROR(own.Connect(remote));
  return joined;
}

}  // namespace rdmad::probe
