#pragma once

#include <infiniband/verbs.h>

#include "dataplane/engines/settings.h"

namespace rdmad::verbs {

// What ibv_create_flow takes: the attributes, with the specifications right behind them.
struct FlowRule {
  ibv_flow_attr attributes;
  ibv_flow_spec_eth ethernet;
  ibv_flow_spec_ipv4 ip;
  ibv_flow_spec_tcp_udp udp;
};

// Steers an IPv4 destination's datagrams. Each mask is full or empty, since a partial one can break
// other programs' rules on the same NIC.
FlowRule RuleFor(const Destination& destination, const LocalPort& port);

}  // namespace rdmad::verbs
