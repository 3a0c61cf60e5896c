#pragma once

#include <string>

#include "client/cpp/client.h"

namespace rdmad::cli {

// An endpoint's newest frame for the page: a u32 with the length of its description as JSON, that
// description, and from the next multiple of 16 on its bytes. Empty if there is none, or the newest
// is the one whose "key" is `known`.
absl::StatusOr<std::string> FetchNewestFrame(const Client& client, const std::string& name,
                                             const std::string& known);

}  // namespace rdmad::cli
