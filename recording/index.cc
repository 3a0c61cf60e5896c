#include "recording/index.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"

namespace rdmad::recording {

Path IndexPath(const Path& data) { return data.native() + ".idx"; }

Path PartPath(const Path& recording, uint32_t part) {
  return part == 0 ? recording : Path(absl::StrFormat("%s.%d", recording.native(), part));
}

std::set<uint32_t> FindParts(const Path& recording) {
  std::set<uint32_t> parts;
  std::error_code error;
  const Path folder = recording.has_parent_path() ? recording.parent_path() : ".";
  for (std::filesystem::directory_iterator it(folder, error), end; !error && it != end;
       it.increment(error)) {
    const std::string name = it->path().filename();
    uint32_t part = 0;
    if (absl::SimpleAtoi(name.substr(name.rfind('.') + 1), &part) && part > 0 &&
        name == PartPath(recording, part).filename()) {
      parts.insert(part);
    }
  }
  return parts;
}

absl::StatusOr<std::optional<IndexHeader>> ReadIndexHeader(const File& index) {
  RDMAD_ASSIGN_OR_RETURN(const uint64_t size, index.Size());
  IndexHeader header;
  if (size < sizeof(header)) return std::nullopt;
  RDMAD_RETURN_IF_ERROR(index.Read(0, BytesOf(header)));
  // Every version keeps the magic, the version and the seal where they are.
  if (header.magic != kMagic || header.seal != SealOf(header)) return std::nullopt;
  if (header.version == kVersion) return header;
  return absl::UnimplementedError(
      absl::StrFormat("%s has format version %d, and this release knows %d; use a newer rdmactl",
                      QuotePath(index.path()), header.version, kVersion));
}

absl::StatusOr<std::optional<IndexRecord>> ReadIndexRecord(const File& index, uint64_t number) {
  IndexRecord record;
  RDMAD_RETURN_IF_ERROR(index.Read(OffsetOfRecord(number), BytesOf(record)));
  if (record.seal != SealOf(record) || record.offset < sizeof(RogueHeader) ||
      record.offset > INT64_MAX) {
    return std::nullopt;
  }
  return record;
}

std::string EndpointNameOf(const IndexHeader& header) {
  const auto& name = header.endpoint_name;
  return Printable(std::string(name.begin(), std::ranges::find(name, '\0')));
}

}  // namespace rdmad::recording
