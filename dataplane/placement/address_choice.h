// Which of the host's IP addresses an endpoint gets when it was given none.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dataplane/endpoint_config.h"
#include "net/interfaces.h"

namespace rdmad {

// The addresses that an endpoint with a given config may have, as they are at one moment.
class AddressChoice {
 public:
  struct Candidate : InterfaceAddress {
    // Whether the endpoint would get an RDMA device there.
    bool has_device = false;
  };

  struct Route {
    Gid peer;
    // What the routing table would send from.
    std::optional<Gid> source;
  };

  struct Chosen {
    Gid address;
    // Like "on the route to 192.0.2.7".
    std::string reason;
  };

  static absl::StatusOr<AddressChoice> OfHost(const EndpointConfig& config);
  AddressChoice(std::vector<Candidate> all, const EndpointConfig& config);

  // Those in the config's networks, or without any those of RDMA devices, best first.
  std::vector<Gid> Preferred() const;
  // Whether it would take any address that a route gives.
  bool takes_any() const { return networks_.empty() && !needs_device_; }

  // For a peer that has any of `peers`: an RDMA device before none, then no router before one, then
  // the order of the networks, then that of `peers`. Nothing if none can be reached.
  std::optional<Chosen> Towards(std::span<const Gid> peers) const;
  std::optional<Chosen> Along(std::span<const Route> routes) const;

 private:
  // The place of its network in the list. Past the end if it is in none.
  size_t RankOf(const Gid& address) const;
  const Candidate* SourceFor(const Route& route) const;

  std::vector<Network> networks_;
  bool needs_device_;
  std::vector<Candidate> candidates_;
};

// The address that the config's route_to or networks stand for, if it has either.
absl::StatusOr<std::optional<AddressChoice::Chosen>> ChooseFirstAddress(
    const EndpointConfig& config);

}  // namespace rdmad
