#include "dataplane/engines/verbs/flow_rule.h"

#include <endian.h>

#include <algorithm>

#include "base/copy.h"
#include "base/udp_headers.h"

namespace rdmad::verbs {

// libibverbs finds each specification by the size of the one before.
static_assert(sizeof(FlowRule) == sizeof(ibv_flow_attr) + sizeof(ibv_flow_spec_eth) +
                                      sizeof(ibv_flow_spec_ipv4) + sizeof(ibv_flow_spec_tcp_udp));

FlowRule RuleFor(const Destination& destination, const LocalPort& port) {
  const UdpAddress& to = destination.address;
  FlowRule rule{.attributes = {.type = IBV_FLOW_ATTR_NORMAL,
                               .size = sizeof(FlowRule),
                               .num_of_specs = 3,
                               .port = port.port_number},
                .ethernet = {.type = IBV_FLOW_SPEC_ETH, .size = sizeof(ibv_flow_spec_eth)},
                .ip = {.type = IBV_FLOW_SPEC_IPV4,
                       .size = sizeof(ibv_flow_spec_ipv4),
                       .val = {.dst_ip = to.host.ipv4()},
                       .mask = {.dst_ip = UINT32_MAX}},
                .udp = {.type = IBV_FLOW_SPEC_UDP,
                        .size = sizeof(ibv_flow_spec_tcp_udp),
                        .val = {.dst_port = htobe16(to.port)},
                        .mask = {.dst_port = UINT16_MAX}}};
  CopyAll(to.is_group() ? udp::MacOfGroup(to.host) : port.mac, rule.ethernet.val.dst_mac);
  std::ranges::fill(rule.ethernet.mask.dst_mac, UINT8_MAX);
  if (destination.source) {
    rule.ip.val.src_ip = destination.source->ipv4();
    rule.ip.mask.src_ip = UINT32_MAX;
  }
  return rule;
}

}  // namespace rdmad::verbs
