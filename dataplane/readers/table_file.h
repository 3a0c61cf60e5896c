#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "base/unique_fd.h"
#include "ring/deal_table.h"
#include "state/files.h"

namespace rdmad {

// The file of a group's table. A seat is in use for as long as a byte of it is locked, which lasts
// until its member has unmapped the file or died, whatever happens to the daemon.
class TableFile {
 public:
  // With an empty path it has no name. Seats take memory only once they are reserved.
  static absl::StatusOr<std::unique_ptr<TableFile>> Create(const state::Path& path,
                                                           const ring::Shape& shape);
  // Null unless a table for such a ring is there.
  static std::unique_ptr<TableFile> Find(const state::Path& path, const ring::Shape& shape);
  TableFile(const TableFile&) = delete;
  ~TableFile();

  std::byte* memory() const { return memory_; }
  // A descriptor of the file that has the seat's lock, or an invalid one if that is in use.
  absl::StatusOr<UniqueFd> Reserve(uint32_t seat) const;
  bool IsInUse(uint32_t seat) const;

 private:
  static std::unique_ptr<TableFile> Map(UniqueFd file, const ring::Shape& shape);
  TableFile(UniqueFd file, std::byte* memory, const ring::Shape& shape)
      : file_(std::move(file)), memory_(memory), shape_(shape) {}

  const UniqueFd file_;
  std::byte* const memory_;
  const ring::Shape shape_;
};

}  // namespace rdmad
