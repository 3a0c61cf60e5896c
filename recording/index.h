// Finding and opening the files of a recording. Each data file has its index beside it, with ".idx"
// added to its name. A rotated recording FILE is the parts FILE.1, FILE.2 and so on, as in Rogue.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "recording/file.h"
#include "recording/format.h"
#include "ring/event.h"

namespace rdmad::recording {

Path IndexPath(const Path& data);
// Part 0 is `recording` itself.
Path PartPath(const Path& recording, uint32_t part);
// The numbers of the parts whose data file exists.
std::set<uint32_t> FindParts(const Path& recording);

// Nothing if it is cut short or corrupt. Fails for a version that this release does not know.
absl::StatusOr<std::optional<IndexHeader>> ReadIndexHeader(const File& index);
absl::Status WriteIndexHeader(const File& index, IndexHeader header, std::string_view layout = {});
inline uint64_t EntriesOfLayout(std::string_view layout) {
  return (layout.size() + sizeof(TextRecord::words) - 1) / sizeof(TextRecord::words);
}
// For an index whose header is lost: the layout in which its first entries make sense.
IndexLayout GuessLayout(const File& index);
// The entry at `place`, as format 2 has it. Nothing if it is corrupt.
absl::StatusOr<std::optional<IndexRecord>> ReadIndexRecord(const File& index, IndexLayout layout,
                                                           uint64_t place);
// Nothing if it is corrupt.
std::optional<IndexRecord> Upgraded(const Format1Record& old, uint64_t place);

// `number` is that of the frames before it in its part.
void AppendEvent(const Event& event, uint64_t number, std::vector<IndexRecord>& entries);
struct RecordedEvent {
  Event event;
  // Otherwise its text is cut short.
  bool is_whole = false;
  // The place after its entries.
  uint64_t end = 0;
};
// `first` is its entry at `place`. The index has `count`.
absl::StatusOr<RecordedEvent> ReadEvent(const File& index, const IndexRecord& first, uint64_t place,
                                        uint64_t count);

// Safe to print.
std::string EndpointNameOf(const IndexHeader& header);

}  // namespace rdmad::recording
