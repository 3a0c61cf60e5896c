#include "dataplane/memory/allocator.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "absl/strings/str_format.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "dataplane/memory/huge_pages.h"
#include "dataplane/memory/locked_memory.h"
#include "dataplane/memory/numa.h"
#include "state/files.h"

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

// Frees the huge pages under `mount` that `folder` has had, and no longer links to.
void SweepUnlinked(const std::filesystem::path& mount, const std::filesystem::path& folder) {
  const std::filesystem::path pages = mount / state::HugePageFolderName(folder);
  for (const std::filesystem::path& file : ListFolder(pages)) {
    if (!state::Exists(folder / file.filename())) unlink(file.c_str());
  }
  rmdir(pages.c_str());
}

absl::Status LinkTo(const SharedFile& file) {
  if (symlink(file.path().c_str(), file.link().c_str()) == 0) return absl::OkStatus();
  const int error = errno;
  return SystemError(error, "cannot make the link " + Quote(file.link().native()));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Allocator>> Allocator::Create(const Config& config) {
  std::unique_ptr<Allocator> allocator(new Allocator(config));
  if (!config.shm_dir) return allocator;
  const std::string name =
      config.name.empty() ? "" : state::Folder::NameFor(geteuid(), config.name);
  RDMAD_ASSIGN_OR_RETURN(allocator->folders_[0],
                         SharedFolder::Create(*config.shm_dir, config.group, name));
  for (const uint64_t size : {kSmallHugePageBytes, kLargeHugePageBytes}) {
    for (const auto& mount : FindHugePageMounts(size)) {
      SharedFolder::Sweep(mount);
      if (!name.empty()) SweepUnlinked(mount, allocator->folders_[0]->path());
    }
  }
  return allocator;
}

absl::StatusOr<Allocator::Allocation> Allocator::Allocate(size_t bytes, const PagePolicy& policy,
                                                          uint64_t id, SharedFolder::Use use) {
  absl::Status first_failure;
  absl::Status last_failure;
  for (const PageReport& choice : ChoicesOf(policy)) {
    absl::StatusOr<Allocation> allocation = AllocateExactly(bytes, choice, id, use);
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
                                                                 uint64_t id,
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
    RDMAD_ASSIGN_OR_RETURN(SharedFolder::Allocation shared, folder->Allocate(size, id, use));
    allocation.file = std::move(shared.file);
    allocation.mapping = std::move(shared.mapping);
    return absl::OkStatus();
  };
  const absl::Status allocated = node ? WithPagesFrom(*node, allocate) : allocate();
  if (huge != 0 && absl::IsResourceExhausted(allocated)) return TooFewHugePages(huge, size, node);
  RDMAD_RETURN_IF_ERROR(allocated);
  if (node) RDMAD_RETURN_IF_ERROR(BindToNumaNode(allocation.mapping.bytes(), *node));
  if (is_named_ && huge != 0) {
    allocation.file->set_link(*this->folder() / allocation.file->path().filename());
    RDMAD_RETURN_IF_ERROR(LinkTo(*allocation.file));
  }
  allocation.mapping.Carry(std::move(charge));
  return allocation;
}

absl::StatusOr<Allocator::Allocation> Allocator::Adopt(const std::filesystem::path& path,
                                                       SharedFolder::Use use) {
  const std::string named = '"' + Printable(path.native()) + '"';
  const UniqueFd fd(open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  struct stat info {};
  struct statfs system {};
  if (!fd.valid() || fstat(fd.get(), &info) != 0 || fstatfs(fd.get(), &system) != 0) {
    return SystemError(errno, "cannot open " + named);
  }
  if (info.st_uid != geteuid()) {
    return absl::PermissionDeniedError(
        absl::StrFormat("%s belongs to user %d", named, info.st_uid));
  }
  if (!S_ISREG(info.st_mode) || info.st_size == 0) return state::Corrupt(path, "it is empty");
  RDMAD_ASSIGN_OR_RETURN(Quota::Share charge, Charge(info.st_size));
  RDMAD_ASSIGN_OR_RETURN(SharedFolder* const own, FolderFor(0));
  RDMAD_RETURN_IF_ERROR(own->OpenToGroup(fd, use));
  // A copy that somebody has put back may have holes.
  const int error =
      info.st_blocks * 512 < info.st_size ? posix_fallocate(fd.get(), 0, info.st_size) : 0;
  if (error != 0) return SystemError(error, "cannot allocate " + named, "free some shared memory");

  Allocation allocation;
  RDMAD_ASSIGN_OR_RETURN(allocation.mapping, Mapping::OfFile(fd.get(), info.st_size));
  allocation.mapping.Carry(std::move(charge));
  if (system.f_type == HUGETLBFS_MAGIC) allocation.pages.huge_page_bytes = system.f_bsize;
  std::error_code not_a_link;
  const std::filesystem::path target = std::filesystem::read_symlink(path, not_a_link);
  allocation.file = std::make_unique<SharedFile>(not_a_link ? path : target);
  allocation.file->set_link(path);
  allocation.file->set_kept(true);
  return allocation;
}

absl::StatusOr<Mapping> Allocator::Renew(Allocation& allocation, SharedFolder::Use use) {
  RDMAD_ASSIGN_OR_RETURN(SharedFolder* const own, FolderFor(0));
  const std::span<const std::byte> content = allocation.mapping.bytes();
  Mapping fresh;
  const auto copy = [&]() -> absl::Status {
    RDMAD_ASSIGN_OR_RETURN(fresh, own->Replace(allocation.file->path(), content, use));
    return absl::OkStatus();
  };
  const std::optional<uint32_t> node = allocation.pages.numa_node;
  RDMAD_RETURN_IF_ERROR(node ? WithPagesFrom(*node, copy) : copy());
  fresh.Carry(allocation.mapping.TakeCharge());
  return std::exchange(allocation.mapping, std::move(fresh));
}

absl::Status Allocator::Keep(SharedFile& file, std::span<const std::byte> content,
                             SharedFolder::Use use) {
  file.set_kept(true);
  RDMAD_ASSIGN_OR_RETURN(SharedFolder* const own, FolderFor(0));
  // Endpoints that share a region come at once.
  const std::lock_guard lock(keep_mutex_);
  if (state::Exists(file.link())) return absl::OkStatus();
  return state::Exists(file.path()) ? LinkTo(file)
                                    : own->Replace(file.link(), content, use).status();
}

absl::Status Allocator::MakeFolderAgain() {
  RDMAD_ASSIGN_OR_RETURN(SharedFolder* const own, FolderFor(0));
  return own != nullptr ? own->MakeAgain() : absl::OkStatus();
}

uint64_t Allocator::SpareBytes() {
  const auto spare = [](uint64_t limit, uint64_t used) { return std::max(limit / 2, used) - used; };
  const LockedMemory locked = LockedMemory::Read();
  const uint64_t bytes =
      std::min(spare(quota_.limit(), quota_.used()),
               spare(locked.limit_bytes.value_or(UINT64_MAX), locked.pinned_bytes));
  std::error_code error;
  const std::filesystem::space_info space = std::filesystem::space(folder().value_or(""), error);
  if (error || space.capacity == 0) return bytes;
  return std::min(bytes, spare(space.capacity, space.capacity - space.available));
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
    const std::string name = is_named_ ? state::HugePageFolderName(folders_[0]->path()) : "";
    RDMAD_ASSIGN_OR_RETURN(auto folder, SharedFolder::Create(mounts.front(), group_, name));
    folders_[huge_page_bytes] = std::move(folder);
  }
  return folders_[huge_page_bytes].get();
}

}  // namespace rdmad
