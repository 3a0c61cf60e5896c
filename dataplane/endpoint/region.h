#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "dataplane/engines/engine.h"
#include "dataplane/memory/allocator.h"
#include "dataplane/region_config.h"

namespace rdmad {

// A region's memory, which lasts as long as an endpoint has it. Thread-safe.
class Region {
 public:
  // The region as one device knows it. Endpoints there share it, and it must be destroyed while
  // the last of them still has the device open.
  struct Binding {
    MemoryAccess access;
    std::unique_ptr<ProtectionDomain> domain;
    std::unique_ptr<Registration> registration;
  };

  Region(RegionConfig config, Allocator::Allocation memory);

  static SharedFolder::Use UseOf(const RegionConfig& config) {
    return config.local_write ? SharedFolder::Use::kRegionThatClientsWrite
                              : SharedFolder::Use::kRegion;
  }

  const RegionConfig& config() const { return config_; }
  const PageReport& pages() const { return pages_; }
  // Null unless it is shared with other processes.
  SharedFile* file() const { return file_.get(); }
  std::span<std::byte> bytes() const { return memory_->bytes().first(config_.size_bytes); }
  // For readers, which may outlive the region.
  const std::shared_ptr<const Mapping>& memory() const { return memory_; }

  // Its file is kept for as long as an endpoint that has it is not wholly back, and so for good if
  // one fails.
  void BeginAdoption() {
    const std::lock_guard lock(mutex_);
    file_->set_kept(++adoptions_ > 0);
  }
  void EndAdoption() {
    const std::lock_guard lock(mutex_);
    file_->set_kept(--adoptions_ > 0);
  }

  // Registers it with `device`, unless a binding with that `key` exists. Of `access` only on_demand
  // and rkey count.
  absl::StatusOr<std::shared_ptr<Binding>> Bind(const std::string& key, Device& device,
                                                MemoryAccess access);

 private:
  const RegionConfig config_;
  const PageReport pages_;
  const std::shared_ptr<const Mapping> memory_;
  const std::unique_ptr<SharedFile> file_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<Binding>> bindings_;
  int adoptions_ = 0;
};

// The regions by name. Thread-safe.
class RegionPool {
 public:
  explicit RegionPool(Allocator& allocator) : allocator_(allocator) {}

  // The region that `config`, from RegionOf, names, or a new one for the endpoint `id`.
  absl::StatusOr<std::shared_ptr<Region>> Acquire(const RegionConfig& config,
                                                  const PagePolicy& policy, uint64_t id);
  // The one that an earlier process has left at `path`.
  absl::StatusOr<std::shared_ptr<Region>> Adopt(const RegionConfig& config,
                                                const std::filesystem::path& path,
                                                std::optional<uint32_t> numa_node);
  // If there is one of that name, its file stays for good.
  void Keep(const std::string& name);

 private:
  absl::StatusOr<std::shared_ptr<Region>> Make(const RegionConfig& config, const PagePolicy& policy,
                                               uint64_t id);

  Allocator& allocator_;
  // Held while a named region is made, so that those who ask at once get the same.
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<Region>> named_;
};

}  // namespace rdmad
