#pragma once

#include <optional>
#include <string>

#include "client/cli/commands/loss_tally.h"
#include "rdmad/v1/state.pb.h"
#include "state/pending.h"

namespace rdmad::cli {

// An endpoint whose files are there, and that no running daemon has.
struct Leftover {
  static Leftover Of(const state::Folder& folder, uint64_t id);

  // Writes its pending frames and their events as a new recording.
  absl::Status Save(const state::Path& path, LossTally& losses) const;

  state::Folder folder;
  uint64_t id = 0;
  // Safe to print, and as a file's name. Its id, if the settings are lost.
  std::string name;
  std::optional<v1::KeptEndpoint> settings;
  state::Pending pending;
  uint64_t memory_bytes = 0;
  // Why it has not come back, or cannot. Safe to print.
  std::string problem;
};

}  // namespace rdmad::cli
