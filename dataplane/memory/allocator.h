#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "dataplane/memory/shared_folder.h"
#include "dataplane/page_policy.h"

namespace rdmad {

// Makes pre-faulted memory for slots and regions, shared or private. Thread-safe.
class Allocator {
 public:
  struct Allocation {
    // Null if it is private.
    std::unique_ptr<SharedFile> file;
    // With huge pages it may be longer than was asked for.
    Mapping mapping;
    PageReport pages;
  };

  struct Config {
    // Without it, memory is private.
    std::optional<std::filesystem::path> shm_dir;
    // Of the files. By default this process's.
    std::optional<gid_t> group;
    uint64_t most_bytes = UINT64_MAX;
    // See Dataplane::Config.
    std::string name;
  };

  static absl::StatusOr<std::unique_ptr<Allocator>> Create(const Config& config);

  // `id` names its file.
  absl::StatusOr<Allocation> Allocate(size_t bytes, const PagePolicy& policy, uint64_t id,
                                      SharedFolder::Use use);

  // The next four are for one that has a name.

  bool is_named() const { return is_named_; }
  // Maps a file that an earlier process has left in the folder. It starts out as kept.
  absl::StatusOr<Allocation> Adopt(const std::filesystem::path& path, SharedFolder::Use use);
  // Moves it to a new file of the same name, and returns the mapping of the old one.
  absl::StatusOr<Mapping> Renew(Allocation& allocation, SharedFolder::Use use);
  // Leaves the file for the next process, and writes it again if it has been removed.
  absl::Status Keep(SharedFile& file, std::span<const std::byte> content, SharedFolder::Use use);

  // If it has been removed.
  absl::Status MakeFolderAgain();
  // Counts memory from elsewhere towards the limit.
  absl::StatusOr<Quota::Share> Charge(uint64_t bytes);
  // The one for ordinary pages, unless memory is private.
  std::optional<std::filesystem::path> folder() {
    const std::lock_guard lock(mutex_);
    return folders_.empty() ? std::nullopt : std::optional(folders_.at(0)->path());
  }
  // What a device's endpoint can take without need, and still leave half of every limit free.
  uint64_t SpareBytes();
  const Quota& quota() const { return quota_; }

 private:
  explicit Allocator(const Config& config)
      : group_(config.group),
        is_named_(config.shm_dir && !config.name.empty()),
        quota_(config.most_bytes) {}

  // `choice` has no notes.
  absl::StatusOr<Allocation> AllocateExactly(size_t bytes, const PageReport& choice, uint64_t id,
                                             SharedFolder::Use use);
  absl::StatusOr<SharedFolder*> FolderFor(uint64_t huge_page_bytes);

  const std::optional<gid_t> group_;
  const bool is_named_;
  Quota quota_;
  std::mutex keep_mutex_;
  std::mutex mutex_;
  // By the size of their huge pages, and made when first needed. Empty if memory is private.
  std::map<uint64_t, std::unique_ptr<SharedFolder>> folders_;
};

}  // namespace rdmad
