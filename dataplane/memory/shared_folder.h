#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>

#include "base/unique_fd.h"
#include "dataplane/memory/mapping.h"

namespace rdmad {

// The name of a shared-memory file, removed on destruction. Mappings of the file outlive it.
class SharedFile {
 public:
  explicit SharedFile(std::filesystem::path path) : path_(std::move(path)) {}
  SharedFile(const SharedFile&) = delete;
  ~SharedFile();

  const std::filesystem::path& path() const { return path_; }

 private:
  const std::filesystem::path path_;
};

// This process's own folder of shared-memory files. It holds a lock on the folder, which the kernel
// drops however the process ends; that is how the next one tells litter from a living neighbour.
// Thread-safe.
class SharedFolder {
 public:
  // It decides the file's extension and mode.
  enum class Use { kSlots, kRegion, kRegionThatClientsWrite };

  struct Allocation {
    std::unique_ptr<SharedFile> file;
    Mapping mapping;
  };

  // Removes the folders under `parent` that nobody holds.
  static void Sweep(const std::filesystem::path& parent);
  // Sweeps, then makes one. `parent` is on tmpfs or hugetlbfs. Its files get `group`.
  static absl::StatusOr<std::unique_ptr<SharedFolder>> Create(const std::filesystem::path& parent,
                                                              std::optional<gid_t> group = {});
  ~SharedFolder();

  const std::filesystem::path& path() const { return path_; }

  // A group-readable file under a name that is never used again. All of its pages are allocated
  // now, so that a full file system is an error here and not SIGBUS later.
  absl::StatusOr<Allocation> Allocate(size_t bytes, Use use = Use::kSlots);

 private:
  SharedFolder(std::filesystem::path path, UniqueFd lock, std::optional<gid_t> group)
      : path_(std::move(path)), lock_(std::move(lock)), group_(group) {}

  absl::Status OpenToGroup(const UniqueFd& file, mode_t mode) const;
  absl::Status CheckRoom(size_t bytes) const;

  const std::filesystem::path path_;
  const UniqueFd lock_;
  const std::optional<gid_t> group_;
  // Held from the check for room until it is taken, so that two calls cannot count on the same.
  std::mutex mutex_;
  uint64_t files_made_ = 0;
};

}  // namespace rdmad
