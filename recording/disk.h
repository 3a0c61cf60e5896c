#pragma once

#include <memory>

#include "base/status.h"
#include "recording/spool.h"
#include "recording/syncer.h"

namespace rdmad::recording {

// The threads that sinks write with. One sink after another shares them, so that none waits for the
// last one's end to reach the disk.
struct Disk {
  static absl::StatusOr<Disk> Start() {
    RDMAD_ASSIGN_OR_RETURN(auto spool, Spool::Start());
    RDMAD_ASSIGN_OR_RETURN(auto syncer, Syncer::Start());
    return Disk{std::move(spool), std::move(syncer)};
  }

  std::unique_ptr<Spool> spool;
  std::unique_ptr<Syncer> syncer;
};

}  // namespace rdmad::recording
