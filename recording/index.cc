#include "recording/index.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "base/copy.h"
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
  if (header.version >= 1 && header.version <= kVersion) return header;
  return absl::UnimplementedError(absl::StrFormat(
      "%s has format version %d, and this release knows up to %d; use a newer rdmactl",
      QuotePath(index.path()), header.version, kVersion));
}

absl::Status WriteIndexHeader(const File& index, IndexHeader header, std::string_view layout) {
  header.seal = SealOf(header);
  std::vector<std::byte> bytes(IndexLayout().OffsetOf(EntriesOfLayout(layout)));
  CopyAll(BytesOf(header), bytes.begin());
  for (uint64_t place = 0; !layout.empty(); ++place) {
    TextRecord text{.tail = {.kind = EntryTail::kLayoutText}};
    layout.remove_prefix(layout.copy(text.words.data(), text.words.size()));
    text.tail.seal = SealOf(text);
    CopyAll(BytesOf(text), &bytes[IndexLayout().OffsetOf(place)]);
  }
  return index.Write(0, std::span(bytes));
}

IndexLayout GuessLayout(const File& index) {
  constexpr uint64_t kPlacesTried = 64;
  for (uint64_t place = 0; place < kPlacesTried; ++place) {
    if (ReadIndexRecord(index, {}, place).value_or(std::nullopt)) return {};
  }
  return {1};
}

std::optional<IndexRecord> Upgraded(const Format1Record& old, uint64_t place) {
  if (old.seal != SealOf(old)) return std::nullopt;
  IndexRecord record{.tail = {.number = place}};
  CopyAll(old.frame, BytesOf(record).begin());
  record.flags &= IndexRecord::kHasImmediate | IndexRecord::kHasMarkedHeader;
  record.tail.seal = SealOf(record);
  return record;
}

absl::StatusOr<std::optional<IndexRecord>> ReadIndexRecord(const File& index, IndexLayout layout,
                                                           uint64_t place) {
  std::optional<IndexRecord> record = IndexRecord();
  if (layout.version == 1) {
    Format1Record old;
    RDMAD_RETURN_IF_ERROR(index.Read(layout.OffsetOf(place), BytesOf(old)));
    record = Upgraded(old, place);
  } else {
    RDMAD_RETURN_IF_ERROR(index.Read(layout.OffsetOf(place), BytesOf(*record)));
    if (record->tail.seal != SealOf(*record)) record.reset();
  }
  if (record && record->is_frame() &&
      (record->offset < sizeof(RogueHeader) || record->offset > INT64_MAX)) {
    record.reset();
  }
  return record;
}

void AppendEvent(const Event& event, uint64_t number, std::vector<IndexRecord>& entries) {
  const std::string words = (event.reason + '\0' + event.text).substr(0, kMostEventWordBytes);
  size_t used = 0;
  const auto add = [&](auto entry, uint8_t kind) {
    used += words.copy(entry.words.data(), entry.words.size(), used);
    entry.tail = {.number = number, .kind = kind};
    entry.tail.seal = SealOf(entry);
    entries.push_back(std::bit_cast<IndexRecord>(entry));
  };
  add(EventRecord{event.sequence, event.time_ns, event.lost_count, event.repeat_count,
                  static_cast<uint8_t>(event.kind), static_cast<uint8_t>(event.certainty),
                  static_cast<uint16_t>(words.size())},
      EntryTail::kEvent);
  while (used < words.size()) add(TextRecord(), EntryTail::kEventText);
}

absl::StatusOr<RecordedEvent> ReadEvent(const File& index, const IndexRecord& first, uint64_t place,
                                        uint64_t count) {
  const auto head = std::bit_cast<EventRecord>(first);
  std::string words(head.words.begin(), head.words.end());
  uint64_t end = place + 1;
  for (; words.size() < head.word_bytes && end < count; ++end) {
    RDMAD_ASSIGN_OR_RETURN(const auto more, ReadIndexRecord(index, {}, end));
    if (!more || more->tail.kind != EntryTail::kEventText) break;
    const auto text = std::bit_cast<TextRecord>(*more);
    words.append(text.words.begin(), text.words.end());
  }
  const bool is_whole = words.size() >= head.word_bytes;
  if (is_whole) words.resize(head.word_bytes);
  const size_t reason_bytes = std::min(words.find('\0'), words.size());
  return RecordedEvent{{static_cast<EventKind>(head.kind), head.sequence, head.time_ns,
                        head.lost_count, static_cast<Certainty>(head.certainty), head.repeat_count,
                        Printable(words.substr(0, reason_bytes)),
                        Printable(words.substr(std::min(reason_bytes + 1, words.size())))},
                       is_whole,
                       end};
}

std::string EndpointNameOf(const IndexHeader& header) {
  const auto& name = header.endpoint_name;
  return Printable(std::string(name.begin(), std::ranges::find(name, '\0')));
}

}  // namespace rdmad::recording
