#include "dataplane/endpoint/describe.h"

#include "absl/strings/str_format.h"
#include "dataplane/engines/timer_codes.h"
#include "dataplane/settings/images.h"
#include "dataplane/settings/slots.h"

namespace rdmad {
namespace {

void DescribeMemory(const EndpointMemory& memory, const DeviceResources& device,
                    EndpointStatus& status) {
  EndpointSettings& settings = status.settings;
  const PageReport& pages = memory.pages;
  settings.slots = memory.slots;
  settings.format = memory.format;
  if (memory.plan != nullptr) {
    settings.image = {memory.plan->record,
                      WindowOf(status.config, *memory.plan, memory.slots.count),
                      memory.packet_buffer_bytes};
  }
  settings.huge_pages = PagePolicyOf(status.config).huge_pages;
  // A shared region has the pages that its first endpoint asked for.
  if (pages.huge_page_bytes != 0 && settings.huge_pages == HugePages::kOff) {
    settings.huge_pages = HugePages::kPreferred;
  }
  settings.huge_page_bytes = pages.huge_page_bytes;
  settings.numa_node = pages.numa_node;
  status.notes = pages.notes;
  if (memory.slots_file != nullptr) status.slots_path = memory.slots_file->path();
  const Placement& placement = device.placement();
  const std::optional<uint32_t> worker_node = device.worker().numa_node();
  if (pages.numa_node && worker_node && worker_node != pages.numa_node) {
    status.notes.push_back(absl::StrFormat(
        "worker %d is on NUMA node %d, and the memory on node %d; a CPU of that node in --cpus "
        "would be faster",
        device.worker_index(), *worker_node, *pages.numa_node));
  }
  if (placement.numa_node && pages.numa_node && placement.numa_node != pages.numa_node) {
    status.notes.push_back(
        absl::StrFormat("the NIC is on NUMA node %d, and the memory on node %d; an address, or "
                        "route_to, at the create would put it there",
                        *placement.numa_node, *pages.numa_node));
  }
}

void DescribeRegion(const Region& region, uint32_t rkey, EndpointStatus& status) {
  status.settings.region = region.config();
  status.local.rkey = rkey;
  status.local.iova = region.config().iova.value_or(0);
  status.local.region_bytes = region.config().size_bytes;
  if (status.settings.engine == Engine::kSoft) status.settings.rkey = rkey;
  if (const SharedFile* file = region.file()) status.region_path = file->path();
}

void DescribeRdma(const DeviceResources& device, EndpointStatus& status) {
  const Placement& placement = device.placement();
  const LocalPort& port = placement.port;
  EndpointSettings& settings = status.settings;
  Address& local = status.local;
  status.port_max_message_bytes = port.max_message_bytes;
  local.qpn = device.queue_pair().qpn();
  local.lid = port.lid;
  local.max_message_bytes = settings.image ? settings.image->packet_bytes : settings.slots.bytes;
  settings.udp_port = local.udp_port = port.udp_port;
  local.mtu_bytes = settings.mtu_bytes = port.mtu_bytes;
  if (placement.engine == Engine::kVerbs) {
    settings.place.gid_index = port.gid_index;
  } else {
    settings.qpn = local.qpn;
  }
}

void NoteOptionsWithoutEffect(const DeviceResources& device, EndpointStatus& status) {
  const EndpointConfig& config = status.config;
  const EndpointConfig usual;
  const bool is_soft = status.settings.engine == Engine::kSoft;
  const auto note = [&](bool holds, const char* text) {
    if (holds) status.notes.emplace_back(text);
  };
  note(!is_soft && !status.settings.interface.empty() && config.hop_limit != usual.hop_limit,
       "on RoCE Linux gives a device the hop limit of the route, which options.hop_limit shows "
       "once connected; set it with `ip route change ... hoplimit N`");
  note(is_soft && (config.traffic_class & Marking::kEcnBits) != 0,
       "the soft engine leaves out the ECN bits of options.traffic_class, since it does not heed "
       "congestion notifications");
  note(is_soft && config.service_level != 0,
       "the soft engine has no service level; Linux takes its VLAN priority from "
       "options.traffic_class and the interface's egress-qos-map");
  note(device.quirks().ignores_timers &&
           (config.ack_timeout != usual.ack_timeout || config.rnr_timer != usual.rnr_timer),
       "this device ignores options.ack_timeout and options.rnr_timer");
  note(device.quirks().ignores_service_level && config.service_level != 0,
       "this device ignores options.service_level, and takes the VLAN priority from "
       "options.traffic_class");
}

}  // namespace

void Describe(const EndpointMemory& memory, const DeviceResources& device, EndpointStatus& status) {
  const EndpointConfig& config = status.config;
  const Placement& placement = device.placement();
  const LocalPort& port = placement.port;
  // The kernel's times cost nothing.
  status.has_device_clock =
      (config.device_clock || placement.engine == Engine::kSoft) && device.has_clock();
  status.engine_reason = placement.reason;
  status.local = {.gid = port.gid};
  status.former_qpn.reset();
  status.settings = {.engine = placement.engine,
                     .place = {.address = port.gid, .device = port.device},
                     .interface = port.interface,
                     .worker = device.worker_index(),
                     .has_priority = device.worker().has_priority(),
                     .destinations = port.destinations,
                     .inline_bytes = device.queue_pair().inline_bytes(),
                     .marking = device.marking(),
                     .rnr_timer = RnrTimer(RnrTimerCode(config.rnr_timer)),
                     .ack_timeout = AckTimeout(AckTimeoutCode(config.ack_timeout))};
  if (placement.engine == Engine::kVerbs) status.settings.place.port_number = port.port_number;
  DescribeMemory(memory, device, status);
  if (memory.region != nullptr) DescribeRegion(*memory.region, device.rkey(), status);
  if (config.device_clock && !status.has_device_clock) {
    status.notes.emplace_back(
        "options.device_clock is set, but this engine or device has no clock that rdmad can read, "
        "so frames are timed by the host's");
  }
  if (config.image && config.image->workers > 1 && !placement.has_image_sockets) {
    status.notes.emplace_back(
        "image.workers has no effect here, since the device does the receiving");
  }
  if (config.captures_udp()) return;
  DescribeRdma(device, status);
  NoteOptionsWithoutEffect(device, status);
}

}  // namespace rdmad
