// Between the API's descriptions of frames and the data plane's.
#pragma once

#include "absl/status/statusor.h"
#include "dataplane/image_format.h"
#include "dataplane/metadata_format.h"
#include "rdmad/v1/image.pb.h"

namespace rdmad::profiles {

absl::StatusOr<ArrayFormat> ParseArray(const std::string& dtype,
                                       const google::protobuf::RepeatedField<uint64_t>& shape);

// Only the data plane says whether it is sound.
absl::StatusOr<ImageFormat> ParseImage(const v1::Image& proto);
v1::Image ToProto(const ImageFormat& format);

MetadataFormat ParseMetadata(const v1::MetadataLayout& proto);
v1::MetadataLayout ToProto(const MetadataFormat& format);
// That of the `holoscan` profile.
const MetadataFormat& HoloscanMetadata();

}  // namespace rdmad::profiles
