#pragma once

#include "base/status.h"
#include "client/cli/support/command.h"
#include "config/profile_file.h"
#include "config/setting.h"
#include "rdmad/v1/control.pb.h"

namespace rdmad::cli {

// These two fill in `request`, which must outlive them.

inline Flag ProfileFlag(std::string help, v1::CreateEndpointRequest* request) {
  return {"--profile", "NAME|FILE", std::move(help), [=](const std::string& name) {
            if (name.empty())
              return absl::InvalidArgumentError("it is empty; give a name or a file");
            request->set_profile(name);
            return config::LoadProfileFile(*request);
          }};
}

inline Flag SetFlag(v1::CreateEndpointRequest* request) {
  return {.name = "--set",
          .value_name = "KEY=VALUE",
          .help =
              "A parameter of the profile, like modules=2, or any setting, like image.fill=0; may "
              "be repeated",
          .set = [=](const std::string& text) { return config::ApplySetting(text, *request); },
          .repeatable = true};
}

}  // namespace rdmad::cli
