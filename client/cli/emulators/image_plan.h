#pragma once

#include "base/status.h"
#include "dataplane/images/plan.h"
#include "profiles/formats.h"
#include "rdmad/v1/endpoint.pb.h"

namespace rdmad::cli {

// For one that has an image.
inline absl::StatusOr<images::Plan> ImagePlanOf(const v1::Endpoint& endpoint) {
  RDMAD_ASSIGN_OR_RETURN(const ArrayFormat array, profiles::ParseArray(endpoint.layout().dtype(),
                                                                       endpoint.layout().shape()));
  RDMAD_ASSIGN_OR_RETURN(const ImageFormat format, profiles::ParseImage(endpoint.image()));
  return images::Plan::Of(format, array);
}

}  // namespace rdmad::cli
