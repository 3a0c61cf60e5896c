// Reads a profile: a part of a create request in YAML, with parameters.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "config/expression.h"
#include "config/origins.h"
#include "rdmad/v1/control.pb.h"

namespace rdmad::config {

inline constexpr size_t kLongestProfileBytes = 64 << 10;

struct ProfileSummary {
  std::string about;
  // Empty if it has met no real sender.
  std::string tried_with;
  std::vector<std::string> parameters;
};

struct Profile {
  v1::CreateEndpointRequest preset;
  Origins origins;
};

// `name` is what errors call the text.
absl::StatusOr<ProfileSummary> SummarizeProfile(const std::string& text, std::string_view name);
// `facts` are what its expressions may use besides its parameters.
absl::StatusOr<Profile> ParseProfile(const std::string& text, std::string_view name,
                                     const Values& parameters, Values facts);

bool NamesProfileFile(std::string_view profile);
// If the request's profile is a file, puts its text in the request. A relative path starts from
// `folder`.
absl::Status LoadProfileFile(v1::CreateEndpointRequest& request,
                             const std::filesystem::path& folder = {});

}  // namespace rdmad::config
