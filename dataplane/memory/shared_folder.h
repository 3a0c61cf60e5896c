#pragma once

#include <sys/types.h>

#include <atomic>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "base/unique_fd.h"
#include "dataplane/memory/mapping.h"

namespace rdmad {

// The name of a shared-memory file, removed on destruction unless it is kept. Mappings of the file
// outlive it.
class SharedFile {
 public:
  explicit SharedFile(std::filesystem::path path) : path_(std::move(path)), link_(path_) {}
  SharedFile(const SharedFile&) = delete;
  ~SharedFile();

  const std::filesystem::path& path() const { return path_; }
  // Its name in the daemon's own folder, which is a link if it lies in another.
  const std::filesystem::path& link() const { return link_; }
  void set_link(std::filesystem::path link) { link_ = std::move(link); }
  void set_kept(bool is_kept) { is_kept_ = is_kept; }

 private:
  const std::filesystem::path path_;
  std::filesystem::path link_;
  std::atomic<bool> is_kept_ = false;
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

  // Removes the folders under `parent` that have no name of their own, and that nobody holds.
  static void Sweep(const std::filesystem::path& parent);
  // Sweeps, then makes one. `parent` is on tmpfs or hugetlbfs. Its files get `group`.
  //
  // One with a `name` may exist, and keeps the files that are left in it. It is ALREADY_EXISTS if
  // another process holds it, and PERMISSION_DENIED if it is another user's.
  static absl::StatusOr<std::unique_ptr<SharedFolder>> Create(const std::filesystem::path& parent,
                                                              std::optional<gid_t> group = {},
                                                              const std::string& name = "");
  ~SharedFolder();

  const std::filesystem::path& path() const { return path_; }
  // If it has been removed.
  absl::Status MakeAgain();

  // A group-readable file that is named by `id`. All of its pages are allocated now, so that a full
  // file system is an error here and not SIGBUS later.
  absl::StatusOr<Allocation> Allocate(size_t bytes, uint64_t id, Use use = Use::kSlots);
  // Puts a new file with `content` in the place of `path`, which need not be in this folder.
  absl::StatusOr<Mapping> Replace(const std::filesystem::path& path,
                                  std::span<const std::byte> content, Use use);
  absl::Status OpenToGroup(const UniqueFd& file, Use use) const;

 private:
  SharedFolder(std::filesystem::path path, UniqueFd lock, std::optional<gid_t> group, bool is_named)
      : path_(std::move(path)), group_(group), is_named_(is_named), lock_(std::move(lock)) {}

  absl::Status OpenToGroup(const UniqueFd& file, mode_t mode) const;
  absl::StatusOr<Allocation> AllocateAt(const std::filesystem::path& path, size_t bytes, Use use);

  const std::filesystem::path path_;
  const std::optional<gid_t> group_;
  const bool is_named_;
  // Held from the check for room until it is taken, so that two calls cannot count on the same.
  std::mutex mutex_;
  UniqueFd lock_;
};

}  // namespace rdmad
