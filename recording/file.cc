#include "recording/file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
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

// Takes so many bytes off the front.
std::span<iovec> Advance(std::span<iovec> pieces, size_t bytes) {
  for (; !pieces.empty() && bytes >= pieces.front().iov_len; pieces = pieces.subspan(1)) {
    bytes -= pieces.front().iov_len;
  }
  if (bytes > 0) {
    iovec& cut = pieces.front();
    cut = {static_cast<std::byte*>(cut.iov_base) + bytes, cut.iov_len - bytes};
  }
  return pieces;
}

}  // namespace

absl::Status RemoveFile(const Path& path) {
  if (unlink(path.c_str()) == 0 || errno == ENOENT) return absl::OkStatus();
  const int error = errno;
  return SystemError(error, "cannot remove " + QuotePath(path), "name another file");
}

bool Exists(const Path& path) {
  struct stat info {};
  return lstat(path.c_str(), &info) == 0;
}

std::string QuotePath(const Path& path) { return '"' + Printable(path.native()) + '"'; }

absl::StatusOr<File> File::Open(const Path& path, Mode mode) {
  const int access = mode == Mode::kRead             ? O_RDONLY
                     : mode == Mode::kUpdate         ? O_RDWR
                     : mode == Mode::kUpdateOrCreate ? O_RDWR | O_CREAT | O_NOFOLLOW
                                                     : O_RDWR | O_CREAT | O_EXCL;
  // Not blocking, or a FIFO would never get as far as being refused.
  File file(path, UniqueFd(open(path.c_str(), access | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666)));
  struct stat info {};
  if (!file.fd_.valid() || fstat(file.fd_.get(), &info) != 0) {
    return file.Failure((access & O_CREAT) != 0 ? "create" : "open");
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
    pieces = Advance(pieces, wrote);
  }
  return absl::OkStatus();
}

absl::Status File::Write(uint64_t offset, std::span<const std::byte> bytes) const {
  iovec piece{const_cast<std::byte*>(bytes.data()), bytes.size()};
  return Write(offset, std::span(&piece, 1));
}

void File::AllowDirect() {
  // On tmpfs the cache is the file.
  if (struct statfs kind{}; fstatfs(fd_.get(), &kind) != 0 || kind.f_type == TMPFS_MAGIC) return;
  direct_ = UniqueFd(open(absl::StrFormat("/proc/self/fd/%d", fd_.get()).c_str(),
                          O_WRONLY | O_DIRECT | O_CLOEXEC));
}

absl::Status File::WriteAround(uint64_t offset, std::span<iovec> pieces) const {
  // Less is not worth a wait for the disk.
  constexpr size_t kLeastDirectBytes = 64 << 10;
  size_t bytes = 0;
  for (const iovec& piece : pieces) bytes += piece.iov_len;
  if (!direct_.valid() || bytes < kLeastDirectBytes) return Write(offset, pieces);

  const size_t head = -offset % kPageBytes;
  const size_t tail = (offset + bytes) % kPageBytes;
  const std::span first(static_cast<const std::byte*>(pieces.front().iov_base), head);
  if (head > 0) RDMAD_RETURN_IF_ERROR(Write(offset, first));
  pieces = Advance(pieces, head);
  pieces.back().iov_len -= tail;
  const ssize_t wrote =
      std::max<ssize_t>(pwritev(direct_.get(), pieces.data(), static_cast<int>(pieces.size()),
                                static_cast<off_t>(offset + head)),
                        0);
  pieces.back().iov_len += tail;
  // With the tail goes whatever was refused, which either works this way or tells why not.
  return Write(offset + head + wrote, Advance(pieces, wrote));
}

absl::Status File::Reserve(uint64_t offset, uint64_t bytes) const {
  const bool is_done =
      fallocate(fd_.get(), 0, static_cast<off_t>(offset), static_cast<off_t>(bytes)) == 0;
  return is_done || errno == EOPNOTSUPP ? absl::OkStatus() : Failure("write");
}

absl::Status File::Truncate(uint64_t size) const {
  return ftruncate(fd_.get(), static_cast<off_t>(size)) == 0 ? absl::OkStatus() : Failure("resize");
}

absl::Status File::Sync() const {
  if (fdatasync(fd_.get()) != 0) return Failure("sync");
  posix_fadvise(fd_.get(), 0, 0, POSIX_FADV_DONTNEED);
  return absl::OkStatus();
}

absl::Status File::SyncFolder() const {
  const Path folder = path_.has_parent_path() ? path_.parent_path() : ".";
  const UniqueFd fd(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // A folder may be for writing alone, and some file systems have nothing to sync.
  const bool is_done = fd.valid() ? fsync(fd.get()) == 0 || errno == EINVAL : errno == EACCES;
  return is_done ? absl::OkStatus() : Failure("sync the folder of");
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

bool File::IsTakenByAnother() const {
  if (flock(fd_.get(), LOCK_SH | LOCK_NB) != 0) return errno == EWOULDBLOCK;
  flock(fd_.get(), LOCK_UN);
  return false;
}

bool File::IsLinked() const {
  struct stat own {};
  struct stat named {};
  return fstat(fd_.get(), &own) == 0 && stat(path_.c_str(), &named) == 0 &&
         own.st_dev == named.st_dev && own.st_ino == named.st_ino;
}

absl::Status File::Failure(std::string_view verb) const {
  const int error = errno;
  return SystemError(error, absl::StrFormat("cannot %s %s", verb, QuotePath(path_)),
                     CureFor(error));
}

}  // namespace rdmad::recording
