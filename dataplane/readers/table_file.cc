#include "dataplane/readers/table_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <string>

#include "base/status.h"

namespace rdmad {
namespace {

using ring::DealTable;

struct flock LockOf(uint32_t seat) {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = seat, .l_len = 1};
}

absl::Status NoTable(int error) {
  return SystemError(error, "cannot make a place in the group's table",
                     error == ENOSPC ? "free some shared memory" : "");
}

}  // namespace

absl::StatusOr<std::unique_ptr<TableFile>> TableFile::Create(const state::Path& path,
                                                             const ring::Shape& shape) {
  if (!path.empty()) RDMAD_RETURN_IF_ERROR(state::RemoveFile(path));
  UniqueFd file(path.empty() ? memfd_create("rdmad-group", MFD_CLOEXEC)
                             : open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file.valid() || ftruncate(file.get(), DealTable::BytesFor(shape)) != 0)
    return NoTable(errno);
  if (const int error = posix_fallocate(file.get(), 0, DealTable::SeatOffset(shape, 0))) {
    return NoTable(error);
  }
  std::unique_ptr<TableFile> table = Map(std::move(file), shape);
  if (table == nullptr) return NoTable(errno);
  return table;
}

std::unique_ptr<TableFile> TableFile::Find(const state::Path& path, const ring::Shape& shape) {
  UniqueFd file(open(path.c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat info {};
  if (!file.valid() || fstat(file.get(), &info) != 0 ||
      static_cast<size_t>(info.st_size) != DealTable::BytesFor(shape)) {
    return nullptr;
  }
  auto magic = DealTable::Head().magic;
  const bool is_table = read(file.get(), magic.data(), magic.size()) == std::ssize(magic) &&
                        magic == DealTable::Head().magic;
  return is_table ? Map(std::move(file), shape) : nullptr;
}

std::unique_ptr<TableFile> TableFile::Map(UniqueFd file, const ring::Shape& shape) {
  void* const memory =
      mmap(nullptr, DealTable::BytesFor(shape), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) return nullptr;
  return std::unique_ptr<TableFile>(
      new TableFile(std::move(file), static_cast<std::byte*>(memory), shape));
}

TableFile::~TableFile() { munmap(memory_, DealTable::BytesFor(shape_)); }

absl::StatusOr<UniqueFd> TableFile::Reserve(uint32_t seat) const {
  // Opened anew, since a duplicate would share its locks.
  UniqueFd own(open(("/proc/self/fd/" + std::to_string(file_.get())).c_str(), O_RDWR | O_CLOEXEC));
  if (!own.valid()) return NoTable(errno);
  struct flock lock = LockOf(seat);
  if (fcntl(own.get(), F_OFD_SETLK, &lock) != 0) {
    if (errno == EAGAIN || errno == EACCES) return UniqueFd();
    return NoTable(errno);
  }
  const int error =
      posix_fallocate(own.get(), DealTable::SeatOffset(shape_, seat), sizeof(ring::Seat));
  if (error != 0) return NoTable(error);
  return own;
}

bool TableFile::IsInUse(uint32_t seat) const {
  struct flock lock = LockOf(seat);
  return fcntl(file_.get(), F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

}  // namespace rdmad
