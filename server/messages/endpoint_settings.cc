#include "server/messages/endpoint_settings.h"

#include <array>

#include "absl/strings/str_format.h"
#include "base/host.h"
#include "base/status.h"
#include "base/text.h"
#include "profiles/formats.h"
#include "profiles/profiles.h"
#include "rpc/conversions.h"
#include "server/messages/enums.h"
#include "server/messages/options.h"
#include "server/messages/request_sizes.h"

namespace rdmad {
namespace {

// That of a DNS name.
constexpr size_t kLongestPeerName = 255;

constexpr std::array kEngines = {Engine::kVerbs, Engine::kSoft};
constexpr std::array kTransports = {TransportType::kReliable, TransportType::kUnreliable,
                                    TransportType::kUdp};

std::string PathOf(const char* field, const google::protobuf::RepeatedPtrField<std::string>& list,
                   const std::string& entry) {
  return absl::StrFormat("%s[%d]", field,
                         std::find(list.begin(), list.end(), entry) - list.begin());
}

absl::StatusOr<Host> ParseHost(std::string_view field, const std::string& text) {
  if (text.empty()) return Host();
  absl::StatusOr<Host> host = Host::Parse(text);
  return host.ok() ? host : InField(field, host.status());
}

absl::Status ParseDestinations(const v1::CreateEndpointRequest& request, EndpointConfig& config) {
  for (const std::string& text : request.destinations()) {
    const absl::StatusOr<std::vector<Destination>> run = Destination::Parse(text);
    RDMAD_RETURN_IF_ERROR(
        AboutField(PathOf("destinations", request.destinations(), text), run.status()));
    config.destinations.insert(config.destinations.end(), run->begin(), run->end());
    // At once, since a small request can stand for very many.
    if (config.destinations.size() > Frame::kChannelCount) {
      return InvalidField("destinations",
                          absl::StrFormat("there are more than %d destinations, which is all that "
                                          "a channel can name; share them "
                                          "among several endpoints",
                                          Frame::kChannelCount));
    }
  }
  return absl::OkStatus();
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

absl::Status ParseFrames(const v1::CreateEndpointRequest& whole, EndpointConfig& config) {
  RDMAD_ASSIGN_OR_RETURN(config.array, profiles::ParseArray(whole.dtype(), whole.shape()));
  if (whole.has_image()) {
    RDMAD_ASSIGN_OR_RETURN(config.image, profiles::ParseImage(whole.image()));
  }
  Framing& framing = config.framing;
  if (whole.has_metadata_layout())
    framing.metadata = profiles::ParseMetadata(whole.metadata_layout());
  RDMAD_RETURN_IF_ERROR(ParseOptions(whole.options(), config));
  if (framing.metadata && !framing.frame_bytes && config.array.bytes() != 0) {
    framing.frame_bytes = config.array.bytes();
  }
  return absl::OkStatus();
}

// `whole` has what the profile adds to `request`.
absl::StatusOr<EndpointConfig> ParseWhole(const v1::CreateEndpointRequest& request,
                                          const v1::CreateEndpointRequest& whole) {
  RDMAD_RETURN_IF_ERROR(CheckSizes(whole));
  EndpointConfig config{.profile = whole.profile()};
  RDMAD_RETURN_IF_ERROR(ParseEnum("engine", whole.engine(), kEngines, config.engine));
  RDMAD_RETURN_IF_ERROR(ParseEnum("transport", whole.transport(), kTransports, config.transport));
  RDMAD_ASSIGN_OR_RETURN(const Host own, ParseHost("address", whole.address()));
  config.place = {.address = own.address, .name = own.name, .zone = own.zone};
  RDMAD_ASSIGN_OR_RETURN(const Host peer, ParseHost("route_to", whole.route_to()));
  config.route_to = peer.address;
  config.route_to_name = peer.name;
  for (const std::string& text : whole.networks()) {
    const absl::StatusOr<Network> network = Network::Parse(text);
    if (!network.ok()) {
      return AboutField(PathOf("networks", whole.networks(), text),
                        WithContext("networks", network.status()));
    }
    config.networks.push_back(*network);
  }
  RDMAD_RETURN_IF_ERROR(ParseDestinations(whole, config));
  config.slot_bytes = whole.slot_bytes();
  if (whole.slot_count() != 0) {
    (request.slot_count() != 0 ? config.slot_count : config.preset_slot_count) = whole.slot_count();
  }
  for (const std::string& reader : whole.readers()) {
    RDMAD_RETURN_IF_ERROR(AboutField(PathOf("readers", whole.readers(), reader),
                                     CheckEndpointName("a reader", reader)));
    config.readers.insert(reader);
  }
  for (const std::string& group : whole.groups()) {
    const std::string path = PathOf("groups", whole.groups(), group);
    RDMAD_RETURN_IF_ERROR(AboutField(path, CheckEndpointName("a group", group)));
    if (config.readers.contains(group)) {
      return AboutField(
          path, absl::InvalidArgumentError(
                    Quote(group) + " is both a reader and a group; give each a name of its own"));
    }
    config.groups.insert(group);
  }
  for (const std::string& peer : whole.allowed_peers()) {
    if (peer.empty() || peer.size() > kLongestPeerName || Printable(peer) != peer) {
      return InvalidField(
          PathOf("allowed_peers", whole.allowed_peers(), peer),
          "allowed_peers has " + Quote(peer) + "; give a name as it is in the peer's certificate");
    }
    config.allowed_peers.insert(peer);
  }
  if (whole.has_region()) {
    RDMAD_ASSIGN_OR_RETURN(config.region, ParseRegion(whole.region()));
  }
  RDMAD_RETURN_IF_ERROR(ParseFrames(whole, config));
  RDMAD_RETURN_IF_ERROR(CheckConfig(config));
  return config;
}

}  // namespace

absl::StatusOr<EndpointConfig> ParseConfig(const v1::CreateEndpointRequest& request) {
  RDMAD_RETURN_IF_ERROR(CheckSizes(request));
  RDMAD_ASSIGN_OR_RETURN(const profiles::Applied applied, profiles::Apply(request));
  absl::StatusOr<EndpointConfig> config = ParseWhole(request, applied.request);
  return config.ok() ? config : applied.Blame(config.status());
}

std::optional<v1::Layout> DescribeLayout(const EndpointStatus& status) {
  const EndpointConfig& config = status.config;
  const ArrayFormat& array = config.array;
  if (array.dtype.empty() && !config.image) return std::nullopt;
  v1::Layout layout;
  layout.set_dtype(array.dtype.empty() ? "uint8" : array.dtype);
  layout.mutable_shape()->Add(array.shape.begin(), array.shape.end());
  if (!status.settings.image) return layout;
  if (array.shape.empty()) layout.add_shape(status.settings.slots.bytes / array.element_bytes);
  layout.set_packet_count(status.settings.image->record.packet_count);
  layout.set_header_bytes(status.settings.image->record.header_bytes);
  for (const ImageFormat::Field& field : config.image->fields) layout.add_header_fields(field.name);
  return layout;
}

uint64_t HistoryCountOf(const EndpointStatus& status) {
  const EndpointSettings& settings = status.settings;
  const SlotSizes& slots = settings.slots;
  const uint64_t idle =
      slots.count - (settings.image ? settings.image->window : slots.receive_depth);
  const uint64_t asked = std::min(HistorySlots(status.config, slots.bytes), idle);
  return std::max<uint64_t>(asked + (idle - asked) * 2 / 3, 1);
}

void DescribeSettings(const EndpointStatus& status, v1::Endpoint& proto) {
  const EndpointConfig& config = status.config;
  const EndpointSettings& settings = status.settings;
  proto.set_engine(EnumOf<v1::Endpoint::Engine>(kEngines, settings.engine));
  proto.set_transport(EnumOf<v1::Endpoint::Transport>(kTransports, config.transport));
  for (const Destination& to : settings.destinations) proto.add_destinations(to.ToString());
  for (const std::string& peer : config.allowed_peers) proto.add_allowed_peers(peer);
  proto.set_profile(config.profile);
  proto.set_interface(Printable(settings.interface));
  proto.set_slot_bytes(settings.slots.bytes);
  proto.set_slot_count(settings.slots.count);
  proto.set_history_count(HistoryCountOf(status));
  if (settings.region) *proto.mutable_region() = DescribeRegion(status);
  *proto.mutable_options() = OptionsInForce(config, settings);
  if (std::optional<v1::Layout> layout = DescribeLayout(status))
    *proto.mutable_layout() = *std::move(layout);
  if (config.framing.metadata)
    *proto.mutable_metadata_layout() = profiles::ToProto(*config.framing.metadata);
  if (settings.image) {
    *proto.mutable_image() = profiles::ToProto(*config.image);
    proto.mutable_image()->set_window(settings.image->window);
  }
}

v1::Region DescribeRegion(const EndpointStatus& status) {
  const RegionConfig& region = status.settings.region.value();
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
