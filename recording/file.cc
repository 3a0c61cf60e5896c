#include "recording/file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <climits>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"

namespace rdmad::recording {
namespace {

std::string_view CureFor(int error) {
  switch (error) {
    case ENOSPC:
    case EDQUOT:
      return "make room on that disk, and go on with --resume, or for pcap in another file";
    case EFBIG:
      return "raise the limit on file size (ulimit -f), or record with --rotate";
    case ENOENT:
      return "check the path";
    case EACCES:
    case EROFS:
      return "check the permissions of the file and its folder";
    default:
      return "";
  }
}

}  // namespace

bool Exists(const Path& path) {
  struct stat info {};
  return lstat(path.c_str(), &info) == 0;
}

std::string QuotePath(const Path& path) { return '"' + Printable(path.native()) + '"'; }

absl::StatusOr<File> File::Open(const Path& path, Mode mode) {
  const int access = mode == Mode::kRead     ? O_RDONLY
                     : mode == Mode::kUpdate ? O_RDWR
                                             : O_RDWR | O_CREAT | O_EXCL;
  // Not blocking, or a FIFO would never get as far as being refused.
  File file(path, UniqueFd(open(path.c_str(), access | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666)));
  struct stat info {};
  if (!file.fd_.valid() || fstat(file.fd_.get(), &info) != 0) {
    return file.Failure(mode == Mode::kCreate ? "create" : "open");
  }
  if (!S_ISREG(info.st_mode)) {
    return absl::InvalidArgumentError(QuotePath(path) + " is not a regular file; name one that is");
  }
  return file;
}

absl::StatusOr<uint64_t> File::Size() const {
  struct stat info {};
  if (fstat(fd_.get(), &info) != 0) return Failure("examine");
  return info.st_size;
}

absl::Status File::Read(uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t got = pread(fd_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) return Failure(absl::StrFormat("read at offset %d of", offset));
    if (got == 0) {
      return absl::AbortedError(absl::StrFormat(
          "%s was cut at offset %d while it was read; try again", QuotePath(path_), offset));
    }
    offset += got;
    bytes = bytes.subspan(got);
  }
  return absl::OkStatus();
}

absl::Status File::Write(uint64_t offset, std::span<iovec> pieces) const {
  while (!pieces.empty()) {
    const ssize_t wrote =
        pwritev(fd_.get(), pieces.data(), std::min<size_t>(pieces.size(), IOV_MAX),
                static_cast<off_t>(offset));
    if (wrote < 0 && errno == EINTR) continue;
    if (wrote < 0) return Failure("write");
    offset += wrote;
    size_t left = wrote;
    for (; !pieces.empty() && left >= pieces.front().iov_len; pieces = pieces.subspan(1)) {
      left -= pieces.front().iov_len;
    }
    if (left > 0) {
      iovec& cut = pieces.front();
      cut = {static_cast<std::byte*>(cut.iov_base) + left, cut.iov_len - left};
    }
  }
  return absl::OkStatus();
}

absl::Status File::Write(uint64_t offset, std::span<std::byte> bytes) const {
  iovec piece{bytes.data(), bytes.size()};
  return Write(offset, std::span(&piece, 1));
}

absl::Status File::Truncate(uint64_t size) const {
  return ftruncate(fd_.get(), static_cast<off_t>(size)) == 0 ? absl::OkStatus() : Failure("cut");
}

absl::Status File::Sync() const {
  return fdatasync(fd_.get()) == 0 ? absl::OkStatus() : Failure("sync");
}

absl::Status File::SyncFolder() const {
  const Path folder = path_.has_parent_path() ? path_.parent_path() : ".";
  const UniqueFd fd(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return fd.valid() && fsync(fd.get()) == 0 ? absl::OkStatus() : Failure("sync the folder of");
}

// Unlike flock, this kind of lock can be asked about without taking it.
absl::Status File::Lock() const {
  struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (fcntl(fd_.get(), F_OFD_SETLK, &lock) == 0) return absl::OkStatus();
  if (errno != EAGAIN && errno != EACCES) return Failure("lock");
  return absl::FailedPreconditionError("another recorder is writing " + QuotePath(path_) +
                                       "; stop it first, or name another file");
}

bool File::LockedByAnother() const {
  struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
  return fcntl(fd_.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

absl::Status File::Failure(std::string_view verb) const {
  const int error = errno;
  return SystemError(error, absl::StrFormat("cannot %s %s", verb, QuotePath(path_)),
                     CureFor(error));
}

}  // namespace rdmad::recording
