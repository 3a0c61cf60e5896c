// Between the API's messages and the data plane's types, for what daemon and clients both need.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "base/address.h"
#include "rdmad/v1/data.pb.h"
#include "rdmad/v1/endpoint.pb.h"
#include "rdmad/v1/reader.pb.h"
#include "ring/event.h"
#include "ring/frame.h"
#include "ring/image_record.h"

namespace rdmad {

v1::Address ToProto(const Address& address);
v1::FrameMetadata ToProto(const FrameMetadata& metadata);
FrameMetadata MetadataOf(const v1::FrameMetadata& proto);
ImageRecordLayout RecordLayoutOf(const v1::Layout& layout);
v1::ImageInfo ImageInfoOf(const v1::Layout& layout, const std::byte* record);
v1::Event ToProto(const Event& event);
Event EventOf(const v1::Event& proto);

// `field` is what errors call the address. UC needs no PSN.
absl::StatusOr<Address> ParseAddress(std::string_view field, const v1::Address& proto,
                                     TransportType transport = TransportType::kReliable);

// The slots that no lossless reader holds or has yet to read.
uint64_t FreeSlots(const v1::Endpoint& endpoint);

// Whether `name` can name an endpoint, reader or region. A name that passes is safe in logs and
// terminals.
absl::Status CheckEndpointName(std::string_view field, std::string_view name);

}  // namespace rdmad
