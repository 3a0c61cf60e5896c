#include "dataplane/endpoint/region.h"

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "dataplane/settings/region.h"
#include "state/files.h"

namespace rdmad {
namespace {

absl::Status SharedWithOther(const RegionConfig& region, std::string_view option) {
  return AboutField(
      absl::StrFormat("options.%s", option),
      absl::AlreadyExistsError(absl::StrFormat("region %s exists with another options.%s, which "
                                               "`rdmactl get` shows; give the same, or use "
                                               "another name",
                                               Quote(region.name), option)));
}

absl::Status CheckSamePages(const Region& existing, const PagePolicy& wanted) {
  if (wanted.huge_pages == HugePages::kRequired &&
      wanted.huge_page_bytes != existing.pages().huge_page_bytes) {
    return SharedWithOther(existing.config(), "huge_page_bytes");
  }
  if (wanted.numa_node && !wanted.may_leave_node &&
      wanted.numa_node != existing.pages().numa_node) {
    return SharedWithOther(existing.config(), "numa_node");
  }
  return absl::OkStatus();
}

}  // namespace

Region::Region(RegionConfig config, Allocator::Allocation memory)
    : config_(std::move(config)),
      pages_(std::move(memory.pages)),
      memory_(std::make_shared<Mapping>(std::move(memory.mapping))),
      file_(std::move(memory.file)) {}

absl::StatusOr<std::shared_ptr<Region::Binding>> Region::Bind(const std::string& key,
                                                              Device& device, MemoryAccess access) {
  const std::lock_guard lock(mutex_);
  if (std::shared_ptr<Binding> known = bindings_[key].lock()) {
    if (access.rkey && access.rkey != known->registration->rkey()) {
      return SharedWithOther(config_, "rkey");
    }
    if (access.on_demand != known->access.on_demand) {
      return SharedWithOther(config_, "on_demand_paging");
    }
    return known;
  }
  access.iova = config_.iova;
  access.remote_write = config_.remote_write;
  access.remote_read = config_.remote_read;
  auto binding = std::make_shared<Binding>(Binding{.access = access});
  RDMAD_ASSIGN_OR_RETURN(binding->domain, device.CreateDomain());
  RDMAD_ASSIGN_OR_RETURN(binding->registration, binding->domain->Register(bytes(), access));
  bindings_[key] = binding;
  return binding;
}

absl::StatusOr<std::shared_ptr<Region>> RegionPool::Acquire(const RegionConfig& config,
                                                            const PagePolicy& policy, uint64_t id) {
  if (config.name.empty()) return Make(config, policy, id);
  const std::lock_guard lock(mutex_);
  std::erase_if(named_, [](const auto& entry) { return entry.second.expired(); });
  if (std::shared_ptr<Region> existing = named_[config.name].lock()) {
    RDMAD_RETURN_IF_ERROR(CheckSameRegion(existing->config(), config));
    RDMAD_RETURN_IF_ERROR(CheckSamePages(*existing, policy));
    return existing;
  }
  if (config.size_bytes == 0) {
    return AboutField(
        "region.name",
        absl::NotFoundError(absl::StrFormat(
            "there is no region %s; give region.size_bytes to make it, or check the name",
            Quote(config.name))));
  }
  RDMAD_ASSIGN_OR_RETURN(std::shared_ptr<Region> made, Make(config, policy, id));
  named_[config.name] = made;
  return made;
}

absl::StatusOr<std::shared_ptr<Region>> RegionPool::Adopt(const RegionConfig& config,
                                                          const std::filesystem::path& path,
                                                          std::optional<uint32_t> numa_node) {
  const std::lock_guard lock(mutex_);
  if (std::shared_ptr<Region> existing = named_[config.name].lock()) {
    if (existing->file()->link() == path && existing->config() == config) return existing;
    return absl::AlreadyExistsError("there is another region " + Quote(config.name) + " now");
  }
  RDMAD_ASSIGN_OR_RETURN(Allocator::Allocation memory,
                         allocator_.Adopt(path, Region::UseOf(config)));
  if (memory.mapping.bytes().size() < config.size_bytes)
    return state::Corrupt(path, "it is cut short");
  memory.pages.numa_node = numa_node;
  auto region = std::make_shared<Region>(config, std::move(memory));
  if (!config.name.empty()) named_[config.name] = region;
  return region;
}

void RegionPool::Keep(const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (const std::shared_ptr<Region> region = named_[name].lock()) region->BeginAdoption();
}

absl::StatusOr<std::shared_ptr<Region>> RegionPool::Make(const RegionConfig& config,
                                                         const PagePolicy& policy, uint64_t id) {
  auto memory = allocator_.Allocate(config.size_bytes, policy, id, Region::UseOf(config));
  if (!memory.ok()) return WithContext("region", memory.status());
  return std::make_shared<Region>(config, *std::move(memory));
}

}  // namespace rdmad
