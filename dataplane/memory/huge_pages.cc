#include "dataplane/memory/huge_pages.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <memory>

#include "absl/strings/str_format.h"
#include "base/text.h"

namespace rdmad {

std::vector<std::filesystem::path> FindHugePageMounts(uint64_t page_bytes) {
  std::vector<std::filesystem::path> found;
  const std::unique_ptr<FILE, int (*)(FILE*)> mounts(setmntent("/proc/self/mounts", "re"),
                                                     endmntent);
  mntent entry{};
  std::array<char, 8192> text{};
  while (mounts != nullptr && getmntent_r(mounts.get(), &entry, text.data(), text.size())) {
    // A later mount may hide this one.
    struct statfs info {};
    if (entry.mnt_type == std::string_view("hugetlbfs") && statfs(entry.mnt_dir, &info) == 0 &&
        info.f_type == HUGETLBFS_MAGIC && static_cast<uint64_t>(info.f_bsize) == page_bytes &&
        faccessat(AT_FDCWD, entry.mnt_dir, W_OK | X_OK, AT_EACCESS) == 0) {
      found.emplace_back(entry.mnt_dir);
    }
  }
  return found;
}

std::string HugePageMountCommand(uint64_t page_bytes) {
  return absl::StrFormat("mount -t hugetlbfs -o pagesize=%dM,uid=%d none DIR", page_bytes >> 20,
                         geteuid());
}

HugePagePool HugePagePool::Read(uint64_t page_bytes, std::optional<uint32_t> node) {
  const std::string folder = absl::StrFormat(
      "%s/hugepages/hugepages-%dkB/",
      node ? absl::StrFormat("/sys/devices/system/node/node%d", *node) : "/sys/kernel/mm",
      page_bytes >> 10);
  HugePagePool pool{.control = folder + "nr_hugepages"};
  std::ifstream(pool.control) >> pool.reserved;
  std::ifstream(folder + "free_hugepages") >> pool.free;
  return pool;
}

absl::Status NoHugePageMount(uint64_t page_bytes) {
  return absl::FailedPreconditionError(absl::StrFormat(
      "this user may write to no hugetlbfs mount with pages of %s; make one with `%s`",
      FormatBytes(page_bytes), HugePageMountCommand(page_bytes)));
}

absl::Status TooFewHugePages(uint64_t page_bytes, uint64_t bytes, std::optional<uint32_t> node) {
  const HugePagePool pool = HugePagePool::Read(page_bytes, node);
  return absl::ResourceExhaustedError(
      absl::StrFormat("cannot get %d huge pages of %s, of which %d are free%s; reserve more in %s",
                      (bytes - 1) / page_bytes + 1, FormatBytes(page_bytes), pool.free,
                      node ? absl::StrFormat(" on NUMA node %d", *node) : "", pool.control));
}

}  // namespace rdmad
