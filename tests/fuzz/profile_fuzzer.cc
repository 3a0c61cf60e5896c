// A user's profile, as far as the plan that is made of it.
#include "base/status.h"
#include "dataplane/images/plan.h"
#include "profiles/formats.h"
#include "profiles/profiles.h"
#include "tests/fuzz/require.h"

namespace rdmad {
namespace {

absl::Status Describe(std::string_view text) {
  v1::CreateEndpointRequest request;
  request.set_profile("f");
  request.set_profile_text(std::string(text));
  request.add_destinations("127.0.0.1:1");
  RDMAD_ASSIGN_OR_RETURN(const profiles::Applied applied, profiles::Apply(request));
  RDMAD_ASSIGN_OR_RETURN(const ArrayFormat array,
                         profiles::ParseArray(applied.request.dtype(), applied.request.shape()));
  RDMAD_ASSIGN_OR_RETURN(const ImageFormat format, profiles::ParseImage(applied.request.image()));
  RDMAD_ASSIGN_OR_RETURN(const images::Plan plan, images::Plan::Of(format, array));
  uint32_t end = 0;
  for (const auto [offset, bytes] : plan.places) {
    Require(offset == end && bytes > 0);
    end += bytes;
  }
  Require(end == plan.image_bytes);
  return absl::OkStatus();
}

}  // namespace
}  // namespace rdmad

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  rdmad::RequirePrintable(rdmad::Describe({data, size}));
  return 0;
}
