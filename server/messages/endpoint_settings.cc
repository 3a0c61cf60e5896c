#include "server/messages/endpoint_settings.h"

#include <google/protobuf/util/time_util.h>

#include <array>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "dataplane/base/status.h"
#include "dataplane/base/text.h"
#include "proto/conversions.h"
#include "server/messages/profiles.h"
#include "server/messages/request_sizes.h"
#include "server/messages/requests.h"

namespace rdmad {
namespace {

// That of a DNS name.
constexpr size_t kLongestPeerName = 255;

// The values of one of the API's enums, from 1 on.
constexpr std::array kEngines = {Engine::kVerbs, Engine::kSoft};
constexpr std::array kTransports = {TransportType::kReliable, TransportType::kUnreliable,
                                    TransportType::kUdp};
constexpr std::array kIsLittleEndian = {false, true};
constexpr std::array kHugePages = {HugePages::kOff, HugePages::kPreferred, HugePages::kRequired};
constexpr std::array kIcrcPolicies = {IcrcPolicy::kCheck, IcrcPolicy::kCount, IcrcPolicy::kIgnore};
constexpr std::array<const MetadataFormat*, 2> kMetadataFormats = {nullptr, &kHoloscanMetadata};

// Leaves `target` alone if `value` is unspecified.
template <typename Enum, typename Values, typename Target>
absl::Status ParseEnum(std::string_view field, Enum value, const Values& values, Target& target) {
  if (value < 0 || static_cast<size_t>(value) > values.size()) {
    std::vector<std::string> names;
    for (size_t i = 1; i <= values.size(); ++i) {
      names.emplace_back(google::protobuf::GetEnumDescriptor<Enum>()->FindValueByNumber(i)->name());
    }
    return absl::InvalidArgumentError(absl::StrFormat("%s is %d; give %s, or leave it out", field,
                                                      static_cast<int>(value),
                                                      absl::StrJoin(names, " or ")));
  }
  if (value != 0) target = values[value - 1];
  return absl::OkStatus();
}

template <typename Enum, typename Values, typename Value>
Enum EnumOf(const Values& values, const Value& value) {
  return static_cast<Enum>(std::find(values.begin(), values.end(), value) - values.begin() + 1);
}

template <typename Target>
absl::Status ParseBits(std::string_view field, const std::string& text, Target& target) {
  if (text.empty()) return absl::OkStatus();
  const absl::StatusOr<BitField> bits = BitField::Parse(text);
  if (!bits.ok()) return WithContext(field, bits.status());
  target = *bits;
  return absl::OkStatus();
}

absl::Status ParseGid(std::string_view field, const std::string& text, std::optional<Gid>& target) {
  if (text.empty()) return absl::OkStatus();
  const absl::StatusOr<Gid> gid = Gid::Parse(text);
  if (!gid.ok()) return WithContext(field, gid.status());
  target = *gid;
  return absl::OkStatus();
}

absl::Status ParseCounter(const v1::Options& options, Framing& framing) {
  if (options.counter_bytes() == 0 && options.counter_offset_bytes() == 0 &&
      options.counter_byte_order() == v1::Options::BYTE_ORDER_UNSPECIFIED) {
    return absl::OkStatus();
  }
  framing.payload_counter = {.offset = options.counter_offset_bytes(),
                             .bytes = options.counter_bytes()};
  return ParseEnum("options.counter_byte_order", options.counter_byte_order(), kIsLittleEndian,
                   framing.payload_counter->little_endian);
}

absl::Status ParseDestinations(const v1::CreateEndpointRequest& request, EndpointConfig& config) {
  for (const std::string& text : request.destinations()) {
    RDMAD_ASSIGN_OR_RETURN(const std::vector<Destination> run, Destination::Parse(text));
    config.destinations.insert(config.destinations.end(), run.begin(), run.end());
    // At once, since a small request can stand for very many.
    if (config.destinations.size() > Frame::kChannelCount) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "there are more than %d destinations, which is all that a channel can name; share them "
          "among several endpoints",
          Frame::kChannelCount));
    }
  }
  return absl::OkStatus();
}

absl::Status ParseFraming(const v1::Options& options, Framing& framing) {
  RDMAD_RETURN_IF_ERROR(ParseCounter(options, framing));
  RDMAD_RETURN_IF_ERROR(
      ParseBits("options.channel_bits", options.channel_bits(), framing.channel_bits));
  RDMAD_RETURN_IF_ERROR(
      ParseBits("options.counter_bits", options.counter_bits(), framing.counter_bits));
  RDMAD_RETURN_IF_ERROR(ParseBits("options.page_bits", options.page_bits(), framing.page_bits));
  if (options.counter_modulus() != 0) framing.counter_modulus = options.counter_modulus();
  if (options.frame_bytes() != 0) framing.frame_bytes = options.frame_bytes();
  framing.check_frame_crc = options.check_frame_crc();
  framing.skip_frame_crc = options.skip_frame_crc();
  return ParseEnum("options.metadata", options.metadata(), kMetadataFormats, framing.metadata);
}

absl::Status ParseOptions(const v1::Options& options, EndpointConfig& config) {
  config.place.device = options.device();
  if (options.port() != 0) config.place.port_number = options.port();
  if (options.has_gid_index()) config.place.gid_index = options.gid_index();
  if (options.has_udp_port()) config.udp_port = options.udp_port();
  if (options.mtu_bytes() != 0) config.mtu_bytes = options.mtu_bytes();
  if (options.receive_depth() != 0) config.receive_depth = options.receive_depth();
  if (options.send_depth() != 0) config.send_depth = options.send_depth();
  if (options.gather_ranges() != 0) config.gather_ranges = options.gather_ranges();
  if (options.has_inline_bytes()) config.inline_bytes = options.inline_bytes();
  if (options.has_worker()) config.worker = options.worker();
  if (options.has_rnr_timer()) config.rnr_timer = DurationOf(options.rnr_timer());
  if (options.has_ack_timeout()) config.ack_timeout = DurationOf(options.ack_timeout());
  if (options.has_retry_count()) config.retry_count = options.retry_count();
  if (options.has_rnr_retry_count()) config.rnr_retry_count = options.rnr_retry_count();
  if (options.has_psn()) {
    RDMAD_ASSIGN_OR_RETURN(config.first_psn, Psn::Check("options.psn", options.psn()));
  }
  if (options.packet_bytes() != 0) config.packet_bytes = options.packet_bytes();
  config.traffic_class = options.traffic_class();
  if (options.hop_limit() != 0) config.hop_limit = options.hop_limit();
  if (options.partition_key() != 0) config.partition_key = options.partition_key();
  RDMAD_RETURN_IF_ERROR(
      ParseEnum("options.huge_pages", options.huge_pages(), kHugePages, config.huge_pages));
  config.huge_page_bytes = options.huge_page_bytes();
  if (options.has_numa_node()) config.numa_node = options.numa_node();
  config.on_demand_paging = options.on_demand_paging();
  config.device_clock = options.device_clock();
  if (options.has_qpn()) {
    RDMAD_ASSIGN_OR_RETURN(config.qpn, Qpn::Check("options.qpn", options.qpn()));
  }
  if (options.has_rkey()) config.rkey = options.rkey();
  RDMAD_RETURN_IF_ERROR(ParseEnum("options.icrc", options.icrc(), kIcrcPolicies, config.icrc));
  if (options.has_segmentation_offload())
    config.segmentation_offload = options.segmentation_offload();
  return ParseFraming(options, config.framing);
}

absl::StatusOr<RegionConfig> ParseRegion(const v1::Region& region) {
  if (!region.name().empty())
    RDMAD_RETURN_IF_ERROR(CheckEndpointName("region.name", region.name()));
  return RegionConfig{.name = region.name(),
                      .size_bytes = region.size_bytes(),
                      .page_bytes = region.page_bytes(),
                      .page_count = region.page_count(),
                      .remote_write = region.remote_write(),
                      .remote_read = region.remote_read(),
                      .local_write = region.local_write(),
                      .iova = region.has_iova() ? std::optional(region.iova()) : std::nullopt};
}

void DescribeFraming(const Framing& framing, v1::Options& options) {
  options.set_channel_bits(framing.channel_bits.ToString());
  options.set_counter_bits(framing.counter_bits.ToString());
  if (const std::optional<PayloadCounter>& counter = framing.payload_counter) {
    options.set_counter_bytes(counter->bytes);
    options.set_counter_offset_bytes(counter->offset);
    options.set_counter_byte_order(
        EnumOf<v1::Options::ByteOrder>(kIsLittleEndian, counter->little_endian));
  }
  options.set_counter_modulus(framing.counter_modulus.value_or(0));
  options.set_page_bits(framing.page_bits.value_or(BitField()).ToString());
  options.set_metadata(EnumOf<v1::Options::Metadata>(kMetadataFormats, framing.metadata));
  options.set_frame_bytes(framing.frame_bytes.value_or(0));
  options.set_check_frame_crc(framing.check_frame_crc);
  options.set_skip_frame_crc(framing.skip_frame_crc);
}

void DescribeOptions(const EndpointConfig& config, v1::Options& options) {
  using google::protobuf::util::TimeUtil;
  options.set_device(Printable(config.place.device));
  options.set_port(config.place.port_number.value_or(0));
  if (config.place.gid_index) options.set_gid_index(*config.place.gid_index);
  options.set_udp_port(config.udp_port.value_or(0));
  options.set_mtu_bytes(config.mtu_bytes.value_or(0));
  options.set_receive_depth(config.receive_depth.value_or(0));
  options.set_send_depth(config.send_depth);
  options.set_gather_ranges(config.gather_ranges);
  options.set_inline_bytes(config.inline_bytes);
  options.set_worker(config.worker.value_or(0));
  *options.mutable_rnr_timer() = TimeUtil::NanosecondsToDuration(config.rnr_timer.count());
  *options.mutable_ack_timeout() = TimeUtil::NanosecondsToDuration(config.ack_timeout.count());
  options.set_retry_count(config.retry_count);
  options.set_rnr_retry_count(config.rnr_retry_count);
  if (config.first_psn) options.set_psn(config.first_psn->value());
  options.set_packet_bytes(config.packet_bytes.value_or(0));
  options.set_traffic_class(config.traffic_class);
  options.set_hop_limit(config.hop_limit);
  options.set_partition_key(config.partition_key);
  options.set_huge_pages(
      EnumOf<v1::Options::HugePages>(kHugePages, config.huge_pages.value_or(HugePages::kOff)));
  options.set_huge_page_bytes(config.huge_page_bytes);
  if (config.numa_node) options.set_numa_node(*config.numa_node);
  options.set_on_demand_paging(config.on_demand_paging);
  options.set_device_clock(config.device_clock);
  if (config.qpn) options.set_qpn(config.qpn->value());
  if (config.rkey) options.set_rkey(*config.rkey);
  options.set_icrc(EnumOf<v1::Options::Icrc>(kIcrcPolicies, config.icrc));
  options.set_segmentation_offload(config.segmentation_offload);
  DescribeFraming(config.framing, options);
}

}  // namespace

absl::StatusOr<EndpointConfig> ParseConfig(const v1::CreateEndpointRequest& request) {
  RDMAD_RETURN_IF_ERROR(CheckSizes(request));
  RDMAD_ASSIGN_OR_RETURN(const v1::CreateEndpointRequest whole, ApplyProfile(request));
  EndpointConfig config{.profile = whole.profile()};
  RDMAD_RETURN_IF_ERROR(ParseEnum("engine", whole.engine(), kEngines, config.engine));
  RDMAD_RETURN_IF_ERROR(ParseEnum("transport", whole.transport(), kTransports, config.transport));
  RDMAD_RETURN_IF_ERROR(ParseGid("address", whole.address(), config.place.address));
  RDMAD_RETURN_IF_ERROR(ParseGid("route_to", whole.route_to(), config.route_to));
  for (const std::string& text : whole.networks()) {
    const absl::StatusOr<Network> network = Network::Parse(text);
    if (!network.ok()) return WithContext("networks", network.status());
    config.networks.push_back(*network);
  }
  RDMAD_RETURN_IF_ERROR(ParseDestinations(whole, config));
  config.slot_bytes = whole.slot_bytes();
  if (whole.slot_count() != 0) config.slot_count = whole.slot_count();
  for (const std::string& reader : whole.readers()) {
    RDMAD_RETURN_IF_ERROR(CheckEndpointName("a reader", reader));
    config.readers.insert(reader);
  }
  for (const std::string& peer : whole.allowed_peers()) {
    if (peer.empty() || peer.size() > kLongestPeerName || Printable(peer) != peer) {
      return absl::InvalidArgumentError("allowed_peers has " + Quote(peer) +
                                        "; give a name as it is in the peer's certificate");
    }
    config.allowed_peers.insert(peer);
  }
  if (whole.has_region()) {
    RDMAD_ASSIGN_OR_RETURN(config.region, ParseRegion(whole.region()));
  }
  RDMAD_RETURN_IF_ERROR(ParseOptions(whole.options(), config));
  return Normalize(std::move(config));
}

void DescribeSettings(const EndpointStatus& status, v1::Endpoint& proto) {
  const EndpointConfig& config = status.config;
  proto.set_engine(EnumOf<v1::Endpoint::Engine>(kEngines, config.engine.value_or(Engine::kSoft)));
  proto.set_transport(EnumOf<v1::Endpoint::Transport>(kTransports, config.transport));
  for (const Destination& to : config.destinations) proto.add_destinations(to.ToString());
  for (const std::string& peer : config.allowed_peers) proto.add_allowed_peers(peer);
  proto.set_profile(config.profile);
  proto.set_slot_bytes(config.slot_bytes);
  proto.set_slot_count(config.slot_count.value_or(0));
  if (config.region) *proto.mutable_region() = DescribeRegion(status);
  DescribeOptions(config, *proto.mutable_options());
}

v1::Region DescribeRegion(const EndpointStatus& status) {
  const RegionConfig& region = *status.config.region;
  v1::Region proto;
  proto.set_name(region.name);
  proto.set_size_bytes(region.size_bytes);
  proto.set_page_bytes(region.page_bytes);
  proto.set_page_count(region.page_count);
  proto.set_remote_write(region.remote_write);
  proto.set_remote_read(region.remote_read);
  proto.set_local_write(region.local_write);
  proto.set_iova(region.iova.value_or(0));
  proto.set_path(status.region_path);
  return proto;
}

}  // namespace rdmad
