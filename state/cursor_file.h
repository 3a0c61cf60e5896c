#pragma once

#include <memory>
#include <string>
#include <vector>

#include "state/mapped.h"

namespace rdmad::state {

struct KeptReader {
  std::string name;
  uint64_t start_sequence = 0;
  // The frames below this are released. Of those, so many were filtered, and so many missed.
  uint64_t released = 0;
  uint64_t filtered = 0;
  uint64_t missed = 0;
  // See EventReader.
  uint64_t lost_earlier = 0;
  bool is_group = false;
};

struct Cursors {
  std::vector<KeptReader> named;
  // Whether a lossless reader without a name was attached, and so may still use the slots in place.
  bool has_unnamed = false;
};

// Where an endpoint's named readers are. It is mapped, so that noting a release costs no system
// call. For one thread at a time.
class CursorFile {
 public:
  static absl::StatusOr<Cursors> Read(const Path& path);
  // Replaces the file.
  static absl::StatusOr<std::unique_ptr<CursorFile>> Write(const Path& path,
                                                           const Cursors& cursors);

  // `place` is in Cursors::named. The name and the start stay.
  void Update(size_t place, const KeptReader& reader);
  void SetHasUnnamed(bool has_unnamed);

 private:
  explicit CursorFile(std::unique_ptr<Mapped> file) : file_(std::move(file)) {}

  const std::unique_ptr<Mapped> file_;
};

}  // namespace rdmad::state
