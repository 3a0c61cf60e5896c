#include "server/endpoints/settings_file.h"

#include "base/status.h"

namespace rdmad {

void SettingsFile::Open(state::Path path, v1::KeptEndpoint kept) {
  const std::lock_guard lock(mutex_);
  path_ = std::move(path);
  kept_ = std::move(kept);
}

absl::Status SettingsFile::Update(const Edit& edit) {
  const std::lock_guard lock(mutex_);
  if (path_.empty() || is_frozen_) return absl::OkStatus();
  const std::string before = kept_.SerializeAsString();
  RDMAD_RETURN_IF_ERROR(edit(kept_));
  return is_behind_ || kept_.SerializeAsString() != before ? Write() : absl::OkStatus();
}

absl::Status SettingsFile::Retry(bool anew) {
  const std::lock_guard lock(mutex_);
  return !path_.empty() && (is_behind_ || anew) ? Write() : absl::OkStatus();
}

void SettingsFile::Freeze() {
  const std::lock_guard lock(mutex_);
  is_frozen_ = true;
}

void SettingsFile::Remove() {
  const std::lock_guard lock(mutex_);
  if (!path_.empty()) state::RemoveFile(std::exchange(path_, {})).IgnoreError();
}

absl::Status SettingsFile::Write() {
  absl::Status written = state::WriteSealed(path_, kept_.SerializeAsString());
  is_behind_ = !written.ok();
  return written;
}

}  // namespace rdmad
