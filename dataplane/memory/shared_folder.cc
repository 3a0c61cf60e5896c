#include "dataplane/memory/shared_folder.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <thread>

#include "absl/strings/str_format.h"
#include "base/copy.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "state/files.h"

namespace rdmad {
namespace {

namespace fs = std::filesystem;

// mkdtemp replaces the Xs. The prefix is long so that it matches no folder that a person named.
constexpr std::string_view kFolderPrefix = "rdmad-memory-";
constexpr std::string_view kFolderSuffix = "XXXXXX";
constexpr std::string_view kSocketExtension = ".socket";
// A daemon takes up to 2 s to stop, and a look at the folder locks it for a moment.
constexpr int kLockAttempts = 150;
constexpr std::chrono::milliseconds kLockPause{20};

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
void RemoveFolder(const fs::path& folder, bool keeps_memory = false) {
  for (const fs::path& file : ListFolder(folder)) {
    const bool is_memory = file.extension() == state::kSlots || file.extension() == state::kRegion;
    if ((is_memory && !keeps_memory) || file.extension() == kSocketExtension ||
        file.extension() == state::kUnfinished) {
      unlink(file.c_str());
    }
  }
  if (!keeps_memory) rmdir(folder.c_str());
}

absl::Status NoRoom(const fs::path& parent, size_t bytes, uint64_t free_bytes) {
  return absl::ResourceExhaustedError(absl::StrFormat(
      "%s of shared memory is needed, but %s has %s free, %s too little; ask for less, enlarge it "
      "(mount -o remount,size=...; Docker: --shm-size), or give rdmad another --shm-dir",
      FormatBytes(bytes), Quote(parent.native()), FormatBytes(free_bytes),
      FormatBytes(bytes - free_bytes)));
}

absl::Status CheckRoom(const fs::path& folder, size_t bytes) {
  struct statfs space {};
  statfs(folder.c_str(), &space);
  // Huge pages are set aside, and taking too many simply fails.
  if (space.f_type == HUGETLBFS_MAGIC) return absl::OkStatus();
  // A tmpfs without a limit reports no blocks at all.
  const uint64_t free_bytes = space.f_bavail * space.f_bsize;
  if (space.f_blocks > 0 && bytes > free_bytes)
    return NoRoom(folder.parent_path(), bytes, free_bytes);
  return CheckMemoryAvailable(bytes);
}

absl::Status CannotMakeFolder(const fs::path& parent) {
  const int error = errno;
  return SystemError(error, "cannot make a shared-memory folder in " + Quote(parent.native()),
                     "name a folder on tmpfs that this user may write to");
}

// Makes it if need be.
absl::StatusOr<UniqueFd> LockFolder(const fs::path& folder) {
  for (int attempts_left = kLockAttempts; attempts_left > 0; --attempts_left) {
    if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) {
      return absl::FailedPreconditionError(CannotMakeFolder(folder.parent_path()).message());
    }
    if (UniqueFd lock = TryLock(folder); lock.valid()) return lock;
    const int error = errno;
    struct stat info {};
    if (lstat(folder.c_str(), &info) == 0 && (info.st_uid != geteuid() || !S_ISDIR(info.st_mode))) {
      return absl::PermissionDeniedError(
          absl::StrFormat("\"%s\" is not this user's folder, but belongs to user %d",
                          Printable(folder.native()), info.st_uid));
    }
    if (error == EMFILE || error == ENFILE || error == ENOMEM) {
      return SystemError(error, "cannot open " + Quote(folder.native()));
    }
    std::this_thread::sleep_for(kLockPause);
  }
  return absl::AlreadyExistsError(
      absl::StrFormat("another rdmad is running on \"%s\"", Printable(folder.native())));
}

}  // namespace

SharedFile::~SharedFile() {
  if (is_kept_) return;
  unlink(path_.c_str());
  unlink(link_.c_str());
}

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
                                                                   std::optional<gid_t> group,
                                                                   const std::string& name) {
  Sweep(parent);
  // Absolute, since readers in other processes are given it.
  std::error_code ignored;
  std::string path = fs::absolute(parent, ignored) /
                     (name.empty() ? absl::StrFormat("%s%s", kFolderPrefix, kFolderSuffix) : name);
  if (name.empty() && mkdtemp(path.data()) == nullptr) return CannotMakeFolder(parent);
  // Another process's sweep can take a new folder before it is locked.
  absl::StatusOr<UniqueFd> lock = LockFolder(path);
  if (!lock.ok()) {
    if (absl::IsResourceExhausted(lock.status())) rmdir(path.c_str());
    return lock.status();
  }
  RemoveFolder(path, /*keeps_memory=*/true);
  std::unique_ptr<SharedFolder> folder(
      new SharedFolder(path, *std::move(lock), group, !name.empty()));
  RDMAD_RETURN_IF_ERROR(folder->OpenToGroup(folder->lock_, 0750));
  return folder;
}

SharedFolder::~SharedFolder() {
  RemoveFolder(path_, is_named_);
  rmdir(path_.c_str());
}

absl::Status SharedFolder::MakeAgain() {
  const std::lock_guard lock(mutex_);
  if (struct stat info{};
      fstat(lock_.get(), &info) == 0 && info.st_nlink > 0 && state::Exists(path_)) {
    return absl::OkStatus();
  }
  std::error_code ignored;
  fs::create_directories(path_.parent_path(), ignored);
  RDMAD_ASSIGN_OR_RETURN(lock_, LockFolder(path_));
  return OpenToGroup(lock_, 0750);
}

absl::Status SharedFolder::OpenToGroup(const UniqueFd& file, Use use) const {
  return OpenToGroup(file, use == Use::kRegionThatClientsWrite ? 0660 : 0640);
}

absl::Status SharedFolder::OpenToGroup(const UniqueFd& file, mode_t mode) const {
  if ((!group_ || fchown(file.get(), -1, *group_) == 0) && fchmod(file.get(), mode) == 0) {
    return absl::OkStatus();
  }
  return SystemError(errno, "cannot open shared memory to its group",
                     "make this user a member of that");
}

absl::StatusOr<SharedFolder::Allocation> SharedFolder::Allocate(size_t bytes, uint64_t id,
                                                                Use use) {
  RDMAD_RETURN_IF_ERROR(MakeAgain());
  return AllocateAt(state::FileOf(path_, id, use == Use::kSlots ? state::kSlots : state::kRegion),
                    bytes, use);
}

absl::StatusOr<Mapping> SharedFolder::Replace(const fs::path& path,
                                              std::span<const std::byte> content, Use use) {
  RDMAD_ASSIGN_OR_RETURN(
      Allocation made,
      AllocateAt(path.native() + std::string(state::kUnfinished), content.size(), use));
  CopyAll(content, made.mapping.bytes().begin());
  if (rename(made.file->path().c_str(), path.c_str()) == 0) return std::move(made.mapping);
  const int error = errno;
  return SystemError(error, "cannot replace " + Quote(path.native()));
}

absl::StatusOr<SharedFolder::Allocation> SharedFolder::AllocateAt(const fs::path& path,
                                                                  size_t bytes, Use use) {
  std::unique_lock lock(mutex_);
  RDMAD_RETURN_IF_ERROR(CheckRoom(path.parent_path(), bytes));
  const std::string what = absl::StrFormat("cannot allocate %s in %s", FormatBytes(bytes),
                                           Quote(path.parent_path().native()));
  const UniqueFd fd(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!fd.valid()) return SystemError(errno, what);
  auto file = std::make_unique<SharedFile>(path);
  RDMAD_RETURN_IF_ERROR(OpenToGroup(fd, use));
  if (const int error = posix_fallocate(fd.get(), 0, static_cast<off_t>(bytes))) {
    return SystemError(error, what, "ask for less, or free some shared memory");
  }
  lock.unlock();
  RDMAD_ASSIGN_OR_RETURN(Mapping mapping, Mapping::OfFile(fd.get(), bytes));
  return Allocation{std::move(file), std::move(mapping)};
}

}  // namespace rdmad
