#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "rdmad/v1/state.pb.h"
#include "state/files.h"

namespace rdmad {

// An endpoint's settings, as the next daemon is to find them. Thread-safe.
class SettingsFile {
 public:
  using Edit = std::function<absl::Status(v1::KeptEndpoint&)>;

  // Until this, there is no file, and the other methods do nothing.
  void Open(state::Path path, v1::KeptEndpoint kept);
  // Writes what `edit` makes of them, if that is new. Edits run one at a time, so that the last to
  // look at the endpoint is the last to write.
  absl::Status Update(const Edit& edit);
  // If the last write has failed, or with `anew`.
  absl::Status Retry(bool anew);
  // No later edit counts.
  void Freeze();
  void Remove();

 private:
  absl::Status Write();

  std::mutex mutex_;
  state::Path path_;
  v1::KeptEndpoint kept_;
  bool is_behind_ = true;
  bool is_frozen_ = false;
};

}  // namespace rdmad
