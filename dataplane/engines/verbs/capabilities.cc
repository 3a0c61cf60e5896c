#include "dataplane/engines/verbs/capabilities.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "dataplane/engines/settings.h"

namespace rdmad::verbs {

Capabilities QueryCapabilities(ibv_context* context) {
  ibv_device_attr_ex attributes{};
  if (ibv_query_device_ex(context, nullptr, &attributes) != 0) return {};
  constexpr uint32_t kIntel = 0x8086;
  const bool is_intel = attributes.orig_attr.vendor_id == kIntel;
  return {.clock = DeviceClock::Of(context, attributes),
          .on_demand = attributes.odp_caps,
          .peer_reads = static_cast<uint8_t>(
              std::clamp<int>(attributes.orig_attr.max_qp_rd_atom, 0, kMostPeerReads)),
          .quirks = {.hides_writes = is_intel,
                     .ignores_timers = is_intel,
                     .ignores_service_level = is_intel,
                     .freezes_psns = is_intel,
                     .copies_address = is_intel}};
}

absl::Status CheckOnDemandPaging(const Capabilities& device, TransportType transport,
                                 bool one_sided) {
  if (transport == TransportType::kUdp) {
    return absl::FailedPreconditionError(
        "a raw-packet queue pair has no on-demand paging; leave options.on_demand_paging out");
  }
  const bool reliable = transport == TransportType::kReliable;
  const auto& by_transport = device.on_demand.per_transport_caps;
  uint32_t supported = reliable ? by_transport.rc_odp_caps : by_transport.uc_odp_caps;
  if ((device.on_demand.general_caps & IBV_ODP_SUPPORT) == 0) supported = 0;

  std::vector<std::string> lacking;
  const auto need = [&](uint32_t capability, const char* name) {
    if ((supported & capability) == 0) lacking.emplace_back(name);
  };
  need(IBV_ODP_SUPPORT_RECV, "receive");
  if (one_sided) {
    need(IBV_ODP_SUPPORT_SEND, "SEND");
    need(IBV_ODP_SUPPORT_WRITE, "WRITE");
    if (reliable) need(IBV_ODP_SUPPORT_READ, "READ");
  }
  if (lacking.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrFormat(
      "the device has no on-demand paging for %s on %s; leave options.on_demand_paging out, and "
      "the memory is pinned instead",
      absl::StrJoin(lacking, ", "), reliable ? "RC" : "UC"));
}

}  // namespace rdmad::verbs
