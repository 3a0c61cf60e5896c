#include "server/messages/profiles.h"

#include <google/protobuf/text_format.h>

#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"

namespace rdmad {
namespace {

struct Profile {
  const char* name;
  // A CreateEndpointRequest.
  const char* preset;
};

// docs/senders.md gives the reasons.
constexpr std::array kProfiles = {
    Profile{"holoscan", R"pb(
              transport: UC
              region { remote_write: true }
              options {
                packet_bytes: 1408
                channel_bits: "none"
                page_bits: "11:0"
                metadata: HOLOSCAN
              })pb"},
    Profile{"surf", R"pb(
              transport: RC
              slot_bytes: 9000
              slot_count: 256
              options { mtu_bytes: 4096 channel_bits: "7:0" counter_bits: "31:8" })pb"},
};

}  // namespace

absl::StatusOr<v1::CreateEndpointRequest> ApplyProfile(const v1::CreateEndpointRequest& request) {
  if (request.profile().empty()) return request;
  for (const Profile& profile : kProfiles) {
    if (!absl::EqualsIgnoreCase(request.profile(), profile.name)) continue;
    v1::CreateEndpointRequest merged;
    if (!google::protobuf::TextFormat::ParseFromString(profile.preset, &merged)) {
      return absl::InternalError(absl::StrFormat("profile %s is malformed", profile.name));
    }
    // Older firmware has its PSN above bit 7, and the newer has nothing there with so few pages.
    if (const uint32_t pages = request.region().page_count();
        pages > 0 && pages <= 256 && !merged.options().page_bits().empty()) {
      merged.mutable_options()->set_page_bits("7:0");
    }
    merged.MergeFrom(request);
    merged.set_profile(profile.name);
    return merged;
  }
  return InvalidField(
      "profile", absl::StrFormat(
                     "there is no profile %s; give %s, or leave it out", Quote(request.profile()),
                     absl::StrJoin(kProfiles, " or ", [](std::string* out, const Profile& profile) {
                       out->append(profile.name);
                     })));
}

}  // namespace rdmad
