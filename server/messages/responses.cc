#include "server/messages/responses.h"

#include "absl/strings/str_format.h"
#include "base/text.h"
#include "rpc/conversions.h"
#include "server/messages/endpoint_settings.h"

namespace rdmad {
namespace {

v1::Endpoint::State ToProto(EndpointState state) {
  switch (state) {
    case EndpointState::kReset:
      return v1::Endpoint::RESET;
    case EndpointState::kInit:
      return v1::Endpoint::INIT;
    case EndpointState::kReadyToReceive:
      return v1::Endpoint::RTR;
    case EndpointState::kReadyToSend:
      return v1::Endpoint::RTS;
    case EndpointState::kError:
      return v1::Endpoint::ERROR;
    case EndpointState::kStopped:
      return v1::Endpoint::STOPPED;
    case EndpointState::kDeleted:
      return v1::Endpoint::DELETED;
  }
  return v1::Endpoint::STATE_UNSPECIFIED;
}

v1::Endpoint::Clock ClockOf(const EndpointStatus& status) {
  if (!status.has_device_clock) return v1::Endpoint::HOST;
  return status.settings.engine == Engine::kVerbs ? v1::Endpoint::DEVICE : v1::Endpoint::KERNEL;
}

v1::Reader::Kind ToProto(ReaderKind kind) {
  switch (kind) {
    case ReaderKind::kLossy:
      return v1::Reader::LOSSY;
    case ReaderKind::kLossless:
      return v1::Reader::LOSSLESS;
    case ReaderKind::kNamed:
      return v1::Reader::NAMED;
  }
  return v1::Reader::KIND_UNSPECIFIED;
}

v1::Port::State ToProto(verbs::PortState state) {
  switch (state) {
    case verbs::PortState::kDown:
      return v1::Port::DOWN;
    case verbs::PortState::kInit:
      return v1::Port::INIT;
    case verbs::PortState::kArmed:
      return v1::Port::ARMED;
    case verbs::PortState::kActive:
      return v1::Port::ACTIVE;
  }
  return v1::Port::STATE_UNSPECIFIED;
}

v1::GidEntry::Type ToProto(verbs::GidType type) {
  switch (type) {
    case verbs::GidType::kInfiniBand:
      return v1::GidEntry::INFINIBAND;
    case verbs::GidType::kRoceV1:
      return v1::GidEntry::ROCE_V1;
    case verbs::GidType::kRoceV2:
      return v1::GidEntry::ROCE_V2;
  }
  return v1::GidEntry::TYPE_UNSPECIFIED;
}

v1::Port ToProto(const verbs::PortInfo& port) {
  v1::Port proto;
  proto.set_number(port.number);
  proto.set_state(ToProto(port.state));
  proto.set_link_layer(port.infiniband ? v1::Port::INFINIBAND : v1::Port::ETHERNET);
  proto.set_mtu_bytes(port.mtu_bytes);
  proto.set_lid(port.lid);
  proto.set_max_message_bytes(port.max_message_bytes);
  for (const verbs::GidEntry& entry : port.gids) {
    v1::GidEntry& gid = *proto.add_gids();
    gid.set_index(entry.index);
    gid.set_gid(entry.gid.ToString());
    gid.set_type(ToProto(entry.type));
    gid.set_interface(Printable(entry.interface));
  }
  if (!port.gids.empty()) proto.set_interface(proto.gids(0).interface());
  return proto;
}

}  // namespace

v1::Endpoint ToProto(const std::string& name, const EndpointStatus& status) {
  v1::Endpoint proto;
  proto.set_name(name);
  proto.set_state(ToProto(status.state));
  DescribeSettings(status, proto);
  proto.set_engine_reason(status.engine_reason);
  proto.set_clock(ClockOf(status));
  for (const std::string& note : status.notes) proto.add_notes(note);
  if (status.former_qpn) {
    proto.add_notes(
        absl::StrFormat("the QPN has changed from %d to %d, since this device cannot use a queue "
                        "pair again; the peer must be told",
                        status.former_qpn->value(), status.local.qpn.value()));
  }
  proto.set_id(status.id);
  proto.set_generation(status.generation);
  proto.set_first_sequence(status.first_sequence);
  if (status.config.captures_udp()) {
    proto.mutable_local()->set_gid(status.local.gid.ToString());
  } else {
    *proto.mutable_local() = ToProto(status.local);
  }
  if (status.remote) {
    *proto.mutable_remote() = ToProto(*status.remote);
    if (!status.remote->mtu_bytes) {
      proto.add_notes(absl::StrFormat(
          "the remote address gave no MTU, so ours, %d, is used; the peer must use the same",
          status.path_mtu_bytes));
    }
  }
  proto.set_path_mtu_bytes(status.path_mtu_bytes);
  proto.set_max_send_bytes(status.max_send_bytes());
  proto.set_error(std::string(status.error.message()));
  return proto;
}

v1::Stats ToProto(const EndpointStats& stats) {
  v1::Stats proto;
  proto.set_frame_count(stats.frame_count);
  proto.set_byte_count(stats.byte_count);
  proto.set_unread_count(stats.unread_count);
  proto.set_sent_count(stats.sent_count);
  proto.set_sent_byte_count(stats.sent_byte_count);
  const EngineCounters& engine = stats.engine;
  for (const auto& [drop, count] : engine.drops) {
    (*proto.mutable_drops())[std::string(ReasonOf(drop).name)] = count;
  }
  if (engine.offloaded_packets) proto.set_offloaded_packet_count(*engine.offloaded_packets);
  if (engine.retransmitted_packets) {
    proto.set_retransmitted_packet_count(*engine.retransmitted_packets);
  }
  if (engine.rnr_naks_sent) proto.set_rnr_nak_sent_count(*engine.rnr_naks_sent);
  if (engine.rnr_naks_received) proto.set_rnr_nak_received_count(*engine.rnr_naks_received);
  proto.set_read_byte_count(stats.read_byte_count);
  if (engine.bytes_written) proto.set_peer_written_byte_count(*engine.bytes_written);
  if (engine.bytes_read) proto.set_peer_read_byte_count(*engine.bytes_read);
  if (engine.psn_mismatch) {
    proto.set_expected_psn(engine.psn_mismatch->first.value());
    proto.set_seen_psn(engine.psn_mismatch->second.value());
  }
  proto.mutable_destination_frame_counts()->Add(stats.destination_frames.begin(),
                                                stats.destination_frames.end());
  for (const std::string& name : engine.joined_on) proto.add_joined_interfaces(Printable(name));
  if (stats.image) {
    v1::ImageStats& image = *proto.mutable_image();
    image.set_packet_count(stats.image->packets);
    image.set_missing_packet_count(stats.image->missing_packets);
    image.set_ignored_packet_count(stats.image->ignored_packets);
    image.set_restart_count(stats.image->restarts);
    image.set_uncopied_packet_count(stats.image->uncopied_packets);
  }
  const FramingStats& framing = stats.framing;
  proto.set_damaged_count(framing.damaged);
  if (framing.reused_pages) proto.set_reused_page_count(*framing.reused_pages);
  if (framing.counter) {
    proto.set_counter_gap_count(framing.counter->gaps);
    proto.set_counter_missing_count(framing.counter->missing);
    proto.set_counter_backward_count(framing.counter->backward_steps);
  }
  return proto;
}

v1::Device ToProto(const verbs::DeviceInfo& device) {
  v1::Device proto;
  proto.set_name(Printable(device.name));
  if (!device.error.ok()) {
    proto.set_error(std::string(device.error.message()));
    return proto;
  }
  const auto quarter = [&](int index) { return static_cast<uint16_t>(device.guid >> 16 * index); };
  proto.set_guid(
      absl::StrFormat("%04x:%04x:%04x:%04x", quarter(3), quarter(2), quarter(1), quarter(0)));
  v1::Device::Limits& limits = *proto.mutable_limits();
  limits.set_queue_pair_count(device.limits.queue_pairs);
  limits.set_queue_depth(device.limits.queue_depth);
  limits.set_completion_queue_depth(device.limits.completion_queue_entries);
  limits.set_region_bytes(device.limits.region_bytes);
  for (const verbs::PortInfo& port : device.ports) *proto.add_ports() = ToProto(port);
  return proto;
}

v1::Reader ToProto(const ReaderStats& reader) {
  v1::Reader proto;
  proto.set_name(reader.name);
  proto.set_kind(ToProto(reader.kind));
  proto.set_attached(reader.attached);
  proto.set_client(Printable(reader.client));
  proto.set_start_sequence(reader.start_sequence);
  proto.set_delivered_count(reader.delivered);
  proto.set_filtered_count(reader.filtered);
  proto.set_missed_count(reader.missed);
  proto.set_pending_count(reader.pending);
  proto.set_ignored_release_count(reader.ignored_releases);
  proto.set_blocking(reader.blocking);
  if (!reader.group) return proto;
  proto.mutable_group()->set_repeated_count(reader.group->repeated);
  for (const MemberStats& stats : reader.group->members) {
    v1::Group::Member& member = *proto.mutable_group()->add_members();
    member.set_name(stats.name);
    member.set_client(Printable(stats.client));
    member.set_delivered_count(stats.delivered);
    member.set_held_count(stats.held);
  }
  return proto;
}

}  // namespace rdmad
