#pragma once

#include <map>
#include <memory>
#include <optional>

#include "state/cursor_file.h"
#include "state/kept_ring.h"

namespace rdmad::state {

// The frames that wait in the files of an endpoint that no daemon has, as far as those tell. It
// needs none of the endpoint's settings, and changes nothing.
struct Pending {
  static Pending Of(const Path& folder, uint64_t id);

  // Of the reader that has the most.
  uint64_t count() const { return end - first; }
  bool is_surely_none() const { return fault.ok() && count() == 0; }

  // Why they cannot be read.
  absl::Status fault;
  // If the readers' places are lost, all that the slots have counts.
  uint64_t first = 0;
  uint64_t end = 0;
  std::map<std::string, uint64_t> by_reader;
  // These two are set if it has its slots.
  std::unique_ptr<Mapped> file;
  std::optional<KeptRing> ring;
};

}  // namespace rdmad::state
