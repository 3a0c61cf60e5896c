#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "dataplane/endpoint_settings.h"

namespace rdmad {

// An endpoint that an earlier Dataplane of the same name has left, as its last status had it.
struct Adoption {
  uint64_t id = 0;
  SlotSizes slots;
  // The name of its region's file, without the folder, or empty.
  std::string region_file;
  std::optional<uint32_t> numa_node;
  std::string engine_reason;
  // Its last, whose counter is followed if it goes on.
  std::optional<Gid> peer;
  bool is_stopped = false;
  // Whether frames may be lost of which their sender was not told.
  bool may_have_lost = false;
};

}  // namespace rdmad
