#include "dataplane/memory/shared_folder.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "absl/strings/str_format.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"

namespace rdmad {
namespace {

namespace fs = std::filesystem;

// mkdtemp replaces the Xs. The prefix is long so that it matches no folder that a person named.
constexpr std::string_view kFolderPrefix = "rdmad-memory-";
constexpr std::string_view kFolderSuffix = "XXXXXX";
constexpr std::string_view kSlotsExtension = ".slots";
constexpr std::string_view kRegionExtension = ".region";
constexpr std::string_view kSocketExtension = ".socket";

// Invalid if another process holds the lock, or the folder is not this user's or has been removed.
UniqueFd TryLock(const fs::path& folder) {
  UniqueFd fd(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat info {};
  if (!fd.valid() || flock(fd.get(), LOCK_EX | LOCK_NB) != 0 || fstat(fd.get(), &info) != 0 ||
      info.st_nlink == 0 || info.st_uid != geteuid()) {
    return {};
  }
  return fd;
}

// Leaves anything that it did not make, and then the folder too.
void RemoveFolder(const fs::path& folder) {
  for (const fs::path& file : ListFolder(folder)) {
    if (file.extension() == kSlotsExtension || file.extension() == kRegionExtension ||
        file.extension() == kSocketExtension) {
      unlink(file.c_str());
    }
  }
  rmdir(folder.c_str());
}

absl::Status NoRoom(const fs::path& parent, size_t bytes, uint64_t free_bytes) {
  return absl::ResourceExhaustedError(absl::StrFormat(
      "%s of shared memory is needed, but %s has %s free, %s too little; ask for less, enlarge it "
      "(mount -o remount,size=...; Docker: --shm-size), or give rdmad another --shm-dir",
      FormatBytes(bytes), Quote(parent.native()), FormatBytes(free_bytes),
      FormatBytes(bytes - free_bytes)));
}

}  // namespace

SharedFile::~SharedFile() { unlink(path_.c_str()); }

void SharedFolder::Sweep(const fs::path& parent) {
  for (const fs::path& folder : ListFolder(parent)) {
    const std::string name = folder.filename();
    if (!name.starts_with(kFolderPrefix) ||
        name.size() != kFolderPrefix.size() + kFolderSuffix.size()) {
      continue;
    }
    if (const UniqueFd lock = TryLock(folder); lock.valid()) RemoveFolder(folder);
  }
}

absl::StatusOr<std::unique_ptr<SharedFolder>> SharedFolder::Create(const fs::path& parent,
                                                                   std::optional<gid_t> group) {
  Sweep(parent);
  const std::string what = "cannot make a shared-memory folder in " + Quote(parent.native());
  // Another process's sweep can take the folder before it is locked.
  for (int attempts_left = 10; attempts_left > 0; --attempts_left) {
    // Absolute, since readers in other processes are given it.
    std::error_code ignored;
    std::string path =
        fs::absolute(parent, ignored) / absl::StrFormat("%s%s", kFolderPrefix, kFolderSuffix);
    if (mkdtemp(path.data()) == nullptr) {
      return SystemError(errno, what, "name a folder on tmpfs that this user may write to");
    }
    if (UniqueFd lock = TryLock(path); lock.valid()) {
      std::unique_ptr<SharedFolder> folder(new SharedFolder(path, std::move(lock), group));
      RDMAD_RETURN_IF_ERROR(folder->OpenToGroup(folder->lock_, 0750));
      return folder;
    }
    rmdir(path.c_str());
  }
  return absl::FailedPreconditionError(what + ": it cannot be locked; name a folder on tmpfs");
}

SharedFolder::~SharedFolder() { RemoveFolder(path_); }

absl::Status SharedFolder::OpenToGroup(const UniqueFd& file, mode_t mode) const {
  if ((!group_ || fchown(file.get(), -1, *group_) == 0) && fchmod(file.get(), mode) == 0) {
    return absl::OkStatus();
  }
  return SystemError(errno, "cannot open shared memory to its group",
                     "make this user a member of that");
}

absl::Status SharedFolder::CheckRoom(size_t bytes) const {
  struct statfs space {};
  fstatfs(lock_.get(), &space);
  // Huge pages are set aside, and taking too many simply fails.
  if (space.f_type == HUGETLBFS_MAGIC) return absl::OkStatus();
  // A tmpfs without a limit reports no blocks at all.
  const uint64_t free_bytes = space.f_bavail * space.f_bsize;
  if (space.f_blocks > 0 && bytes > free_bytes)
    return NoRoom(path_.parent_path(), bytes, free_bytes);
  return CheckMemoryAvailable(bytes);
}

absl::StatusOr<SharedFolder::Allocation> SharedFolder::Allocate(size_t bytes, Use use) {
  std::unique_lock lock(mutex_);
  RDMAD_RETURN_IF_ERROR(CheckRoom(bytes));

  const fs::path path =
      path_ / absl::StrFormat("%d%s", files_made_++,
                              use == Use::kSlots ? kSlotsExtension : kRegionExtension);
  const std::string what =
      absl::StrFormat("cannot allocate %s in %s", FormatBytes(bytes), Quote(path_.native()));
  const UniqueFd fd(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!fd.valid()) return SystemError(errno, what, "if the folder was removed, restart rdmad");
  auto file = std::make_unique<SharedFile>(path);
  const mode_t mode = use == Use::kRegionThatClientsWrite ? 0660 : 0640;
  RDMAD_RETURN_IF_ERROR(OpenToGroup(fd, mode));
  if (const int error = posix_fallocate(fd.get(), 0, static_cast<off_t>(bytes))) {
    return SystemError(error, what, "ask for less, or free some shared memory");
  }
  lock.unlock();
  RDMAD_ASSIGN_OR_RETURN(Mapping mapping, Mapping::OfFile(fd.get(), bytes));
  return Allocation{std::move(file), std::move(mapping)};
}

}  // namespace rdmad
