#include "dataplane/memory/allocator.h"

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "dataplane/memory/huge_pages.h"
#include "dataplane/memory/numa.h"

namespace rdmad {
namespace {

// Best first.
std::vector<PageReport> ChoicesOf(const PagePolicy& policy) {
  std::vector<uint64_t> sizes;
  if (policy.huge_pages != HugePages::kOff) sizes.push_back(policy.huge_page_bytes);
  if (policy.huge_pages == HugePages::kPreferred && policy.huge_page_bytes > kSmallHugePageBytes) {
    sizes.push_back(kSmallHugePageBytes);
  }
  if (policy.huge_pages != HugePages::kRequired) sizes.push_back(0);

  std::vector<PageReport> choices;
  for (const uint64_t size : sizes) {
    choices.push_back({size, policy.numa_node});
    if (policy.numa_node && policy.may_leave_node) choices.push_back({size, std::nullopt});
  }
  return choices;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Allocator>> Allocator::Create(const Config& config) {
  std::unique_ptr<Allocator> allocator(new Allocator(config));
  if (!config.shm_dir) return allocator;
  RDMAD_ASSIGN_OR_RETURN(allocator->folders_[0],
                         SharedFolder::Create(*config.shm_dir, config.group));
  for (const uint64_t size : {kSmallHugePageBytes, kLargeHugePageBytes}) {
    for (const auto& mount : FindHugePageMounts(size)) SharedFolder::Sweep(mount);
  }
  return allocator;
}

absl::StatusOr<Allocator::Allocation> Allocator::Allocate(size_t bytes, const PagePolicy& policy,
                                                          SharedFolder::Use use) {
  absl::Status first_failure;
  absl::Status last_failure;
  for (const PageReport& choice : ChoicesOf(policy)) {
    absl::StatusOr<Allocation> allocation = AllocateExactly(bytes, choice, use);
    if (!allocation.ok()) {
      first_failure.Update(last_failure = allocation.status());
      continue;
    }
    std::vector<std::string>& notes = allocation->pages.notes;
    if (policy.huge_pages != HugePages::kOff && choice.huge_page_bytes != policy.huge_page_bytes) {
      notes.push_back(absl::StrFormat(
          "fell back to %s pages: %s",
          choice.huge_page_bytes == 0 ? "ordinary" : FormatBytes(choice.huge_page_bytes),
          first_failure.message()));
    }
    if (choice.numa_node != policy.numa_node) {
      notes.push_back(absl::StrFormat("the memory is not bound to the NIC's NUMA node: %s",
                                      last_failure.message()));
    }
    return allocation;
  }
  return last_failure;
}

absl::StatusOr<Allocator::Allocation> Allocator::AllocateExactly(size_t bytes,
                                                                 const PageReport& choice,
                                                                 SharedFolder::Use use) {
  const uint64_t huge = choice.huge_page_bytes;
  const std::optional<uint32_t> node = choice.numa_node;
  if (node) RDMAD_RETURN_IF_ERROR(CheckNumaNode(*node, huge == 0 ? bytes : 0));
  RDMAD_ASSIGN_OR_RETURN(SharedFolder* const folder, FolderFor(huge));
  const size_t size = huge == 0 ? bytes : (bytes + huge - 1) / huge * huge;
  RDMAD_ASSIGN_OR_RETURN(Quota::Share charge, Charge(size));

  Allocation allocation{.pages = choice};
  const auto allocate = [&]() -> absl::Status {
    if (folder == nullptr) {
      RDMAD_ASSIGN_OR_RETURN(allocation.mapping, Mapping::Anonymous(size, huge));
      return absl::OkStatus();
    }
    RDMAD_ASSIGN_OR_RETURN(SharedFolder::Allocation shared, folder->Allocate(size, use));
    allocation.file = std::move(shared.file);
    allocation.mapping = std::move(shared.mapping);
    return absl::OkStatus();
  };
  const absl::Status allocated = node ? WithPagesFrom(*node, allocate) : allocate();
  if (huge != 0 && absl::IsResourceExhausted(allocated)) return TooFewHugePages(huge, size, node);
  RDMAD_RETURN_IF_ERROR(allocated);
  if (node) RDMAD_RETURN_IF_ERROR(BindToNumaNode(allocation.mapping.bytes(), *node));
  allocation.mapping.Carry(std::move(charge));
  return allocation;
}

absl::StatusOr<Quota::Share> Allocator::Charge(uint64_t bytes) {
  if (std::optional<Quota::Share> share = quota_.Take(bytes)) return *std::move(share);
  return absl::ResourceExhaustedError(absl::StrFormat(
      "%s of memory is needed, and %s of the limit of %s is in use; ask for less, delete "
      "endpoints, or raise rdmad's --max-memory",
      FormatBytes(bytes), FormatBytes(quota_.used()), FormatBytes(quota_.limit())));
}

absl::StatusOr<SharedFolder*> Allocator::FolderFor(uint64_t huge_page_bytes) {
  const std::lock_guard lock(mutex_);
  if (folders_.empty()) return nullptr;
  if (!folders_.contains(huge_page_bytes)) {
    const std::vector<std::filesystem::path> mounts = FindHugePageMounts(huge_page_bytes);
    if (mounts.empty()) return NoHugePageMount(huge_page_bytes);
    RDMAD_ASSIGN_OR_RETURN(auto folder, SharedFolder::Create(mounts.front(), group_));
    folders_[huge_page_bytes] = std::move(folder);
  }
  return folders_[huge_page_bytes].get();
}

}  // namespace rdmad
