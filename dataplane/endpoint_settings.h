#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/destination.h"
#include "dataplane/framing.h"
#include "dataplane/page_policy.h"
#include "dataplane/region_config.h"
#include "dataplane/transport.h"
#include "ring/image_record.h"

namespace rdmad {

struct SlotSizes {
  uint64_t bytes = 0;
  uint64_t count = 0;
  uint32_t receive_depth = 0;
};

struct ImageSettings {
  ImageRecordLayout record;
  uint32_t window = 0;
  // The longest that it takes.
  uint32_t packet_bytes = 0;
};

// What is in force, wherever EndpointConfig leaves a choice to rdmad or the host has a say. The
// other options hold as they were asked for.
struct EndpointSettings {
  Engine engine = Engine::kSoft;
  // The device, port and GID index are for the verbs engine.
  Place place;
  // The one that has the address. Empty on InfiniBand, and where a capture has none.
  std::string interface;
  uint32_t worker = 0;
  bool has_priority = false;
  // With the ports that were picked.
  std::vector<Destination> destinations;

  SlotSizes slots;
  std::optional<RegionConfig> region;
  FrameFormat format;
  std::optional<ImageSettings> image;
  HugePages huge_pages = HugePages::kOff;
  // 0 for ordinary pages.
  uint64_t huge_page_bytes = 0;
  std::optional<uint32_t> numa_node;

  // These two are 0 for UDP.
  uint32_t udp_port = 0;
  uint32_t mtu_bytes = 0;
  uint32_t inline_bytes = 0;
  Marking marking;
  std::chrono::nanoseconds rnr_timer{};
  std::chrono::nanoseconds ack_timeout{};
  // These two are for the soft engine.
  std::optional<Qpn> qpn;
  std::optional<uint32_t> rkey;
};

// As ForEachOption does for what was asked for.
template <typename Visit>
void ForEachOptionInForce(const EndpointSettings& settings, Visit visit) {
  visit("device", settings.place.device);
  visit("port", settings.place.port_number);
  visit("gid_index", settings.place.gid_index);
  visit("worker", settings.worker);
  visit("receive_depth", settings.slots.receive_depth);
  visit("counter_modulus", settings.format.counter_modulus);
  visit("page_bits", settings.format.page_bits);
  visit("frame_bytes", settings.format.frame_bytes);
  visit("check_frame_crc", settings.format.check_frame_crc);
  visit("huge_pages", settings.huge_pages);
  visit("huge_page_bytes", settings.huge_page_bytes);
  visit("numa_node", settings.numa_node);
  visit("udp_port", settings.udp_port);
  visit("mtu_bytes", settings.mtu_bytes);
  visit("inline_bytes", settings.inline_bytes);
  visit("traffic_class", uint32_t{settings.marking.traffic_class});
  visit("service_level", uint32_t{settings.marking.service_level});
  visit("hop_limit", uint32_t{settings.marking.hop_limit});
  visit("partition_key", uint32_t{settings.marking.partition_key});
  visit("rnr_timer", settings.rnr_timer);
  visit("ack_timeout", settings.ack_timeout);
  visit("qpn", settings.qpn);
  visit("rkey", settings.rkey);
}

}  // namespace rdmad
