#include "rpc/conversions.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"

namespace rdmad {
namespace {

constexpr size_t kLongestName = 63;

// Overwrites what `proto` gives of the four fields that the one-line form stands for.
absl::Status ReadIdentity(const std::string& field, const v1::Address& proto, Address& address) {
  if (proto.has_qpn()) {
    RDMAD_ASSIGN_OR_RETURN(address.qpn, Qpn::Check(field + ".qpn", proto.qpn()));
  }
  if (proto.has_psn()) {
    RDMAD_ASSIGN_OR_RETURN(address.psn, Psn::Check(field + ".psn", proto.psn()));
  }
  if (!proto.gid().empty()) {
    const absl::StatusOr<Gid> gid = Gid::Parse(proto.gid());
    if (!gid.ok()) return InField(field + ".gid", gid.status());
    address.gid = *gid;
  }
  RDMAD_RETURN_IF_ERROR(CheckRange(field + ".lid", proto.lid(), 0, UINT16_MAX));
  if (proto.lid() != 0) address.lid = proto.lid();
  return absl::OkStatus();
}

absl::StatusOr<Address> ParseIdentity(const std::string& field, const v1::Address& proto,
                                      TransportType transport) {
  Address address;
  if (proto.text().empty()) {
    RDMAD_RETURN_IF_ERROR(ReadIdentity(field, proto, address));
    if (!proto.has_qpn() || (!proto.has_psn() && transport == TransportType::kReliable)) {
      return InvalidField(field,
                          absl::StrFormat("%s.%s is missing; give %s, even if it is 0", field,
                                          proto.has_qpn() ? "psn" : "qpn",
                                          proto.has_qpn() ? "the first PSN that the peer sends"
                                                          : "the peer's queue pair number"));
    }
    return address;
  }
  const absl::StatusOr<Address> from_text = Address::FromText(proto.text());
  if (!from_text.ok()) return InField(field + ".text", from_text.status());
  address = *from_text;
  RDMAD_RETURN_IF_ERROR(ReadIdentity(field, proto, address));
  if (address != *from_text) {
    return InvalidField(
        field + ".text",
        absl::StrFormat("%s.text is %s, but the other fields make it %s; give one or the other",
                        field, from_text->ToText(), address.ToText()));
  }
  return address;
}

}  // namespace

v1::Address ToProto(const Address& address) {
  v1::Address proto;
  proto.set_qpn(address.qpn.value());
  proto.set_psn(address.psn.value());
  if (!address.gid.IsZero()) proto.set_gid(address.gid.ToString());
  proto.set_lid(address.lid);
  proto.set_mtu_bytes(address.mtu_bytes.value_or(0));
  proto.set_text(address.ToText());
  proto.set_max_message_bytes(address.max_message_bytes.value_or(0));
  proto.set_udp_port(address.udp_port);
  if (address.rkey) {
    proto.set_rkey(*address.rkey);
    proto.set_iova(address.iova);
    proto.set_region_bytes(address.region_bytes.value_or(0));
  }
  return proto;
}

absl::StatusOr<Address> ParseAddress(std::string_view field, const v1::Address& proto,
                                     TransportType transport) {
  const std::string prefix(field);
  RDMAD_ASSIGN_OR_RETURN(Address address, ParseIdentity(prefix, proto, transport));
  if (address.gid.IsZero() && address.lid == 0) {
    return InvalidField(
        prefix + ".gid",
        absl::StrFormat("%s.gid is missing or all zeros; give the peer's IP address or GID, or on "
                        "InfiniBand its lid",
                        field));
  }
  RDMAD_RETURN_IF_ERROR(CheckRange(prefix + ".udp_port", proto.udp_port(), 0, UINT16_MAX));
  if (proto.udp_port() != 0) address.udp_port = proto.udp_port();
  if (proto.mtu_bytes() != 0) {
    RDMAD_RETURN_IF_ERROR(CheckMtu(prefix + ".mtu_bytes", proto.mtu_bytes()));
    address.mtu_bytes = proto.mtu_bytes();
  }
  if (proto.max_message_bytes() != 0) address.max_message_bytes = proto.max_message_bytes();
  if (!proto.has_rkey() && (proto.has_iova() || proto.region_bytes() != 0)) {
    return InvalidField(
        field,
        absl::StrFormat("%s.rkey is missing, though the rest of a region is given; give that too",
                        field));
  }
  if (proto.has_rkey()) address.rkey = proto.rkey();
  address.iova = proto.iova();
  if (proto.region_bytes() != 0) address.region_bytes = proto.region_bytes();
  return address;
}

v1::FrameMetadata ToProto(const FrameMetadata& metadata) {
  v1::FrameMetadata proto;
  proto.set_flags(metadata.flags);
  proto.set_psn(metadata.psn);
  proto.set_crc(metadata.crc);
  proto.set_seconds(metadata.seconds);
  proto.set_nanoseconds(metadata.nanoseconds);
  proto.set_written_bytes(metadata.written_bytes);
  proto.set_frame_number(metadata.frame_number);
  return proto;
}

FrameMetadata MetadataOf(const v1::FrameMetadata& proto) {
  return {proto.seconds(), proto.written_bytes(), proto.nanoseconds(), proto.flags(),
          proto.psn(),     proto.crc(),           proto.frame_number()};
}

ImageRecordLayout RecordLayoutOf(const v1::Layout& layout) {
  return {static_cast<uint32_t>(layout.header_fields_size()), layout.packet_count(),
          layout.header_bytes()};
}

v1::ImageInfo ImageInfoOf(const v1::Layout& layout, const std::byte* record) {
  const ImageRecord image(RecordLayoutOf(layout), record);
  v1::ImageInfo proto;
  proto.set_frame_number(image.frame_number());
  proto.set_packet_mask(image.mask().data(), image.mask().size());
  proto.set_raw_header(image.header().data(), image.header().size());
  for (int i = 0; i < layout.header_fields_size(); ++i)
    (*proto.mutable_header())[layout.header_fields(i)] = image.field(i);
  return proto;
}

v1::Event ToProto(const Event& event) {
  v1::Event proto;
  proto.set_kind(static_cast<v1::Event::Kind>(event.kind));
  proto.set_sequence(event.sequence);
  *proto.mutable_time() = google::protobuf::util::TimeUtil::NanosecondsToTimestamp(event.time_ns);
  proto.set_lost_count(event.lost_count);
  proto.set_certainty(static_cast<v1::Event::Certainty>(event.certainty));
  proto.set_repeat_count(event.repeat_count);
  proto.set_reason(Printable(event.reason));
  proto.set_text(Printable(event.text));
  return proto;
}

Event EventOf(const v1::Event& proto) {
  return {.kind = static_cast<EventKind>(proto.kind()),
          .sequence = proto.sequence(),
          .time_ns = google::protobuf::util::TimeUtil::TimestampToNanoseconds(proto.time()),
          .lost_count = proto.lost_count(),
          .certainty = static_cast<Certainty>(proto.certainty()),
          .repeat_count = proto.repeat_count(),
          .reason = Printable(proto.reason()),
          .text = Printable(proto.text())};
}

uint64_t FreeSlots(const v1::Endpoint& endpoint) {
  uint64_t held = 0;
  for (const v1::Reader& reader : endpoint.readers()) {
    if (reader.kind() != v1::Reader::LOSSY) held = std::max(held, reader.pending_count());
  }
  return endpoint.slot_count() - std::min<uint64_t>(held, endpoint.slot_count());
}

absl::Status CheckEndpointName(std::string_view field, std::string_view name) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == '-';
  };
  if (!name.empty() && name.size() <= kLongestName && absl::ascii_isalnum(name.front()) &&
      std::ranges::all_of(name, allowed)) {
    return absl::OkStatus();
  }
  return InvalidField(
      field,
      absl::StrFormat("%s is %s; give 1 to %d letters, digits, '_', '.' and '-', starting with a "
                      "letter or digit",
                      field, Quote(name), kLongestName));
}

}  // namespace rdmad
