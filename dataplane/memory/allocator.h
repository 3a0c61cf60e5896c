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
  };

  static absl::StatusOr<std::unique_ptr<Allocator>> Create(const Config& config);

  absl::StatusOr<Allocation> Allocate(size_t bytes, const PagePolicy& policy,
                                      SharedFolder::Use use);
  // Counts memory from elsewhere towards the limit.
  absl::StatusOr<Quota::Share> Charge(uint64_t bytes);
  // The one for ordinary pages, unless memory is private.
  std::optional<std::filesystem::path> folder() {
    const std::lock_guard lock(mutex_);
    return folders_.empty() ? std::nullopt : std::optional(folders_.at(0)->path());
  }
  const Quota& quota() const { return quota_; }

 private:
  explicit Allocator(const Config& config) : group_(config.group), quota_(config.most_bytes) {}

  // `choice` has no notes.
  absl::StatusOr<Allocation> AllocateExactly(size_t bytes, const PageReport& choice,
                                             SharedFolder::Use use);
  absl::StatusOr<SharedFolder*> FolderFor(uint64_t huge_page_bytes);

  const std::optional<gid_t> group_;
  Quota quota_;
  std::mutex mutex_;
  // By the size of their huge pages, and made when first needed. Empty if memory is private.
  std::map<uint64_t, std::unique_ptr<SharedFolder>> folders_;
};

}  // namespace rdmad
