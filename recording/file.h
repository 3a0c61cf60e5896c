#pragma once

#include <sys/uio.h>

#include <filesystem>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "base/unique_fd.h"

namespace rdmad::recording {

using Path = std::filesystem::path;

// Whether anything has that name, if only a broken link.
bool Exists(const Path& path);
// A whole path, safe to put in a message.
std::string QuotePath(const Path& path);

// An open regular file. Its errors name it.
class File {
 public:
  enum class Mode { kRead, kUpdate, kCreate, kUpdateOrCreate };

  // What bypasses the page cache is aligned to this, in the file and in memory.
  static constexpr size_t kPageBytes = 4096;

  // kCreate never opens a file that exists.
  static absl::StatusOr<File> Open(const Path& path, Mode mode);

  const Path& path() const { return path_; }
  absl::StatusOr<uint64_t> Size() const;

  // Both do all or fail. Write uses up `pieces`.
  absl::Status Read(uint64_t offset, std::span<std::byte> bytes) const;
  absl::Status Write(uint64_t offset, std::span<iovec> pieces) const;
  absl::Status Write(uint64_t offset, std::span<const std::byte> bytes) const;
  // Lets WriteAround bypass the page cache, if the file system can.
  void AllowDirect();
  // As Write, for pieces that lie in their pages as they will in the file's, and meet at pages'
  // ends. Only a page that is written in part goes through the cache.
  absl::Status WriteAround(uint64_t offset, std::span<iovec> pieces) const;
  // So that a write there cannot find the disk full.
  absl::Status Reserve(uint64_t offset, uint64_t bytes) const;
  absl::Status Truncate(uint64_t size) const;
  // It also frees the page cache of what is then on the disk.
  absl::Status Sync() const;
  // Makes the file's name durable.
  absl::Status SyncFolder() const;

  // Says that a recorder is at work, until the file is closed or the process dies.
  absl::Status Lock() const;
  bool LockedByAnother() const;
  // Whether a program that uses flock has it to itself.
  bool IsTakenByAnother() const;
  // Whether its path still leads to it.
  bool IsLinked() const;

 private:
  File(Path path, UniqueFd fd) : path_(std::move(path)), fd_(std::move(fd)) {}
  absl::Status Failure(std::string_view verb) const;

  Path path_;
  UniqueFd fd_;
  UniqueFd direct_;
};

// It is no failure if there is none.
absl::Status RemoveFile(const Path& path);

}  // namespace rdmad::recording
