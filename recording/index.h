// Finding and opening the files of a recording. Each data file has its index beside it, with ".idx"
// added to its name. A rotated recording FILE is the parts FILE.1, FILE.2 and so on, as in Rogue.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "recording/file.h"
#include "recording/format.h"

namespace rdmad::recording {

Path IndexPath(const Path& data);
// Part 0 is `recording` itself.
Path PartPath(const Path& recording, uint32_t part);
// The numbers of the parts whose data file exists.
std::set<uint32_t> FindParts(const Path& recording);

// Nothing if it is cut short or corrupt. Fails for a version that this release does not know.
absl::StatusOr<std::optional<IndexHeader>> ReadIndexHeader(const File& index);
// Nothing if it is corrupt.
absl::StatusOr<std::optional<IndexRecord>> ReadIndexRecord(const File& index, uint64_t number);

// Safe to print.
std::string EndpointNameOf(const IndexHeader& header);

}  // namespace rdmad::recording
