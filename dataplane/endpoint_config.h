#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/destination.h"
#include "base/network.h"
#include "dataplane/framing.h"
#include "dataplane/image_format.h"
#include "dataplane/page_policy.h"
#include "dataplane/region_config.h"
#include "dataplane/transport.h"

namespace rdmad {

// What is asked for, which rdmad never changes: EndpointSettings has what it makes of this. Errors
// name the members as the API does.
struct EndpointConfig {
  static constexpr uint64_t kMaxSlotBytes = 1 << 30;
  static constexpr uint64_t kMaxSlotCount = 1 << 24;
  static constexpr uint32_t kMaxDepth = 1 << 15;
  static constexpr uint32_t kMaxInlineBytes = 1024;
  static constexpr uint64_t kDefaultSlotBytes = 4096;
  // What the default slots take, if they are not large.
  static constexpr uint64_t kDefaultSlabBytes = 4 << 20;

  // Whether the choice of an address is left until the peer is known.
  bool leaves_address_open() const {
    return !place.gives_address() && !place.names_device() && !gives_route() && !captures_udp();
  }
  bool gives_route() const { return route_to || !route_to_name.empty(); }
  bool captures_udp() const { return transport == TransportType::kUdp; }
  bool operator==(const EndpointConfig&) const = default;

  // By default the verbs device that has the address, or else the soft engine.
  std::optional<Engine> engine;
  Place place;
  // Without an address: the networks to take one from, best first, and a peer to be on the route
  // to.
  std::vector<Network> networks;
  std::optional<Gid> route_to;
  std::string route_to_name;
  // For the soft engine. 0 picks a free port.
  std::optional<uint32_t> udp_port;
  // By default the one with the fewest endpoints, on the memory's NUMA node if there is one.
  std::optional<uint32_t> worker;
  TransportType transport = TransportType::kReliable;
  // For UDP. Each one's index is the channel of its frames.
  std::vector<Destination> destinations;
  // Only a label, for the preset that the other members came from.
  std::string profile;
  // Only a label too: the daemon, which takes handshakes, refuses them from any other names.
  std::set<std::string> allowed_peers;

  // 0 means 4096, or for UDP what the link's MTU allows if that is more.
  uint64_t slot_bytes = 0;
  // By default 4 MiB of slots, which fits an ordinary user's limit on locked memory; or up to
  // 16 MiB, to have 256; or on a device twice the receives that last 1 ms at its port's speed,
  // as far as there is memory to spare. With pages on RC, leaving it out makes the sender wait for
  // held pages.
  std::optional<uint64_t> slot_count;
  // A profile's default for that, with which the sender still waits.
  std::optional<uint64_t> preset_slot_count;
  // By default a quarter of the slots or those receives, and on RC at most half the pages. The
  // other slots hold frames for readers.
  std::optional<uint32_t> receive_depth;
  // More slots on top of the default, for frames of so many bytes or of so long at that rate.
  uint64_t history_bytes = 0;
  std::optional<std::chrono::nanoseconds> history_time;
  uint32_t frame_rate = 0;
  // One less than a power of two, which is what rxe rounds up to after adding one.
  uint32_t send_depth = 127;
  // One more range or byte would double the size of Soft-RoCE's send queue.
  uint32_t gather_ranges = 3;
  uint32_t inline_bytes = 48;
  // Named readers that hold every frame from the first, until somebody attaches and releases it.
  std::set<std::string> readers;
  std::set<std::string> groups;

  std::optional<RegionConfig> region;
  Framing framing;
  ArrayFormat array;
  // With this, messages or datagrams are packets, and the frames are their images.
  std::optional<ImageFormat> image;
  // Huge pages are for the region, or without one for the slots. A size alone makes them required,
  // and by default it is 2 MiB.
  std::optional<HugePages> huge_pages;
  uint64_t huge_page_bytes = 0;
  // By default the NIC's, as far as that can be had.
  std::optional<uint32_t> numa_node;
  bool on_demand_paging = false;
  // Times frames by the device's own counter, where it has one.
  bool device_clock = false;

  // By default the largest that the link carries.
  std::optional<uint32_t> mtu_bytes;
  // For a peer whose packets are whole messages of a size that is no MTU. The MTU is raised to hold
  // them, if the link carries them.
  std::optional<uint32_t> packet_bytes;
  uint32_t traffic_class = 0;
  uint32_t service_level = 0;
  uint32_t hop_limit = Marking::kDefaultHopLimit;
  uint32_t partition_key = Marking::kDefaultPartitionKey;
  // These two are rounded up to what the transport can express.
  std::chrono::nanoseconds rnr_timer = std::chrono::microseconds(640);
  std::chrono::nanoseconds ack_timeout = std::chrono::milliseconds(250);
  // Not the most there can be: rxe takes 7 to mean for ever, and would never report a dead peer.
  uint32_t retry_count = 6;
  uint32_t rnr_retry_count = kRetryForever;
  // By default random, and new at each reset.
  std::optional<Psn> first_psn;

  // The rest is for the soft engine alone. The first two are by default random.
  std::optional<Qpn> qpn;
  std::optional<uint32_t> rkey;
  IcrcPolicy icrc = IcrcPolicy::kCheck;
  bool segmentation_offload = true;
  // Without, its socket sends a UDP checksum of 0, as RDMA hardware does, and cannot offload.
  bool udp_checksum = true;
  Impairments impairments;
};

// Gives `visit` each field of the API's Options, by name, with its member. That is all that it
// takes for the daemon to read an option from a request, and to report it.
template <typename Config, typename Visit>
void ForEachOption(Config& config, Visit visit) {
  visit("device", config.place.device);
  visit("port", config.place.port_number);
  visit("gid_index", config.place.gid_index);
  visit("udp_port", config.udp_port);
  visit("worker", config.worker);
  visit("receive_depth", config.receive_depth);
  visit("history_bytes", config.history_bytes);
  visit("history_time", config.history_time);
  visit("frame_rate", config.frame_rate);
  visit("send_depth", config.send_depth);
  visit("gather_ranges", config.gather_ranges);
  visit("inline_bytes", config.inline_bytes);
  visit("channel_bits", config.framing.channel_bits);
  visit("counter_bits", config.framing.counter_bits);
  visit("counter_modulus", config.framing.counter_modulus);
  visit("page_bits", config.framing.page_bits);
  visit("frame_bytes", config.framing.frame_bytes);
  visit("check_frame_crc", config.framing.check_frame_crc);
  visit("skip_frame_crc", config.framing.skip_frame_crc);
  visit("huge_pages", config.huge_pages);
  visit("huge_page_bytes", config.huge_page_bytes);
  visit("numa_node", config.numa_node);
  visit("on_demand_paging", config.on_demand_paging);
  visit("device_clock", config.device_clock);
  visit("mtu_bytes", config.mtu_bytes);
  visit("packet_bytes", config.packet_bytes);
  visit("traffic_class", config.traffic_class);
  visit("service_level", config.service_level);
  visit("hop_limit", config.hop_limit);
  visit("partition_key", config.partition_key);
  visit("rnr_timer", config.rnr_timer);
  visit("ack_timeout", config.ack_timeout);
  visit("retry_count", config.retry_count);
  visit("rnr_retry_count", config.rnr_retry_count);
  visit("psn", config.first_psn);
  visit("qpn", config.qpn);
  visit("rkey", config.rkey);
  visit("icrc", config.icrc);
  visit("segmentation_offload", config.segmentation_offload);
}

// All that can be checked without a device.
absl::Status CheckConfig(const EndpointConfig& config);

// How many slots of that size it asks for on top of the default.
uint64_t HistorySlots(const EndpointConfig& config, uint64_t slot_bytes);

// Whether two that have passed that check differ only in spelling out defaults.
bool AskForTheSame(const EndpointConfig& one, const EndpointConfig& other);

}  // namespace rdmad
