#include "state/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "base/crc32.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unique_fd.h"

namespace rdmad::state {
namespace {

constexpr std::string_view kFolderPrefix = "rdmad-state-";
constexpr std::string_view kHugePageFolderPrefix = "rdmad-pages-";
// Room for the cursors of far more readers than an endpoint can serve.
constexpr size_t kLargestFileBytes = 64 << 20;

uint32_t CrcOf(std::string_view text) { return Crc32(std::as_bytes(std::span(text))); }

std::string Named(const Path& path) { return '"' + Printable(path.native()) + '"'; }

}  // namespace

Path FileOf(const Path& folder, uint64_t id, std::string_view ending) {
  return folder / absl::StrFormat("%d%s", id, ending);
}

Path TableOf(const Path& cursors, std::string_view group) {
  return Path(cursors).replace_extension(absl::StrFormat(".%s%s", group, kGroup));
}

bool Exists(const Path& path) {
  struct stat info {};
  return lstat(path.c_str(), &info) == 0;
}

std::string Folder::NameFor(uid_t user, std::string_view daemon_name) {
  return absl::StrFormat("%s%d-%s", kFolderPrefix, user, daemon_name);
}

std::vector<Folder> Folder::FindAll(const Path& shm_dir) {
  std::vector<Folder> found;
  for (const Path& path : ListFolder(shm_dir)) {
    const std::string name = path.filename();
    const size_t dash = name.find('-', kFolderPrefix.size());
    struct stat info {};
    if (name.starts_with(kFolderPrefix) && dash != std::string::npos &&
        lstat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode)) {
      found.push_back({path, name.substr(dash + 1), info.st_uid});
    }
  }
  std::ranges::sort(found, {}, &Folder::path);
  return found;
}

bool Folder::IsInUse() const {
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return fd.valid() && flock(fd.get(), LOCK_SH | LOCK_NB) != 0;
}

std::string HugePageFolderName(const Path& folder) {
  // Containers that share a mount may each have a folder of the same path.
  struct stat info {};
  stat(folder.parent_path().c_str(), &info);
  return absl::StrFormat("%s%x-%08x", kHugePageFolderPrefix, info.st_dev, CrcOf(folder.native()));
}

std::set<uint64_t, std::greater<>> FindEndpoints(const Path& folder) {
  std::set<uint64_t, std::greater<>> ids;
  for (const Path& file : ListFolder(folder)) {
    uint64_t id = 0;
    if (file.extension() != kRegion && absl::SimpleAtoi(file.stem().native(), &id)) ids.insert(id);
  }
  return ids;
}

absl::Status RemoveFile(const Path& path) {
  std::error_code not_a_link;
  const Path target = std::filesystem::read_symlink(path, not_a_link);
  // Root may be clearing up after a user, whose link could lead anywhere.
  if (target.filename() == path.filename() &&
      target.parent_path().filename().native().starts_with(kHugePageFolderPrefix)) {
    unlink(target.c_str());
  }
  if (unlink(path.c_str()) == 0 || errno == ENOENT) return absl::OkStatus();
  const int error = errno;
  return SystemError(error, "cannot remove " + Named(path), "do it as the daemon's user, or root");
}

absl::Status RemoveEndpoint(const Path& folder, uint64_t id) {
  // Without its table a group only repeats frames, so these may go first.
  for (const Path& file : ListFolder(folder)) {
    if (file.extension() == kGroup && file.native().starts_with(FileOf(folder, id, ".").native())) {
      RDMAD_RETURN_IF_ERROR(RemoveFile(file));
    }
  }
  for (const std::string_view ending : {kSettings, kCursors, kSlots, kParked, kSetAside}) {
    RDMAD_RETURN_IF_ERROR(RemoveFile(FileOf(folder, id, ending)));
  }
  return absl::OkStatus();
}

absl::Status RemoveRegions(const Path& folder, const std::set<std::string>& wanted) {
  for (const Path& file : ListFolder(folder)) {
    if (file.extension() == kRegion && !wanted.contains(file.filename())) {
      RDMAD_RETURN_IF_ERROR(RemoveFile(file));
    }
  }
  return absl::OkStatus();
}

absl::Status Replace(const Path& path, std::string_view content) {
  const Path unfinished = path.native() + std::string(kUnfinished);
  const UniqueFd fd(
      open(unfinished.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600));
  struct stat folder {};
  // A short write sets none.
  if (fd.valid()) errno = ENOSPC;
  if (fd.valid() && write(fd.get(), content.data(), content.size()) == std::ssize(content) &&
      stat(path.parent_path().c_str(), &folder) == 0 && fchown(fd.get(), -1, folder.st_gid) == 0 &&
      fchmod(fd.get(), 0640) == 0 && rename(unfinished.c_str(), path.c_str()) == 0) {
    return absl::OkStatus();
  }
  const int error = errno;
  unlink(unfinished.c_str());
  return SystemError(error, "cannot write " + Named(path),
                     error == ENOSPC ? "free some shared memory" : "");
}

Preamble Preamble::For(std::string_view sealed) { return {.seal = CrcOf(sealed)}; }

absl::StatusOr<std::string> Preamble::ReadPast(const Path& path, Preamble& preamble) {
  std::error_code error;
  if (!Exists(path)) return absl::NotFoundError(Named(path) + " is missing");
  if (!std::filesystem::is_regular_file(path, error)) return Corrupt(path, "it is no plain file");
  RDMAD_ASSIGN_OR_RETURN(const std::string content, ReadSmallFile(path, kLargestFileBytes));
  if (content.size() < sizeof(preamble)) return Corrupt(path, "it is cut short");
  std::memcpy(&preamble, content.data(), sizeof(preamble));
  if (preamble.magic != Preamble().magic) return Corrupt(path, "it does not begin as rdmad's do");
  if (preamble.version == kVersion) return content.substr(sizeof(preamble));
  return absl::UnimplementedError(
      absl::StrFormat("%s has format version %d, and this release knows %d; use a newer one",
                      Named(path), preamble.version, kVersion));
}

absl::Status WriteSealed(const Path& path, std::string_view content) {
  return Replace(path, std::string(BytesOf(Preamble::For(content))).append(content));
}

absl::StatusOr<std::string> ReadSealed(const Path& path) {
  Preamble preamble;
  RDMAD_ASSIGN_OR_RETURN(std::string content, Preamble::ReadPast(path, preamble));
  if (preamble.seal != CrcOf(content)) return Corrupt(path, "it fails its checksum");
  return content;
}

absl::Status Corrupt(const Path& path, std::string_view what) {
  return absl::DataLossError(absl::StrFormat("%s is corrupt: %s", Named(path), what));
}

}  // namespace rdmad::state
