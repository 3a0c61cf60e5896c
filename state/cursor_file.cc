#include "state/cursor_file.h"

#include <algorithm>
#include <cstring>

#include "base/status.h"

namespace rdmad::state {
namespace {

// The file is a Preamble, a u64 for `has_unnamed`, and these. Each one's Identity is sealed.
struct CursorEntry {
  struct Identity {
    std::array<char, 63> name{};
    uint8_t is_group = 0;
    uint64_t start_sequence = 0;
  };

  static CursorEntry Of(const KeptReader& reader) {
    CursorEntry entry{
        {.is_group = reader.is_group, .start_sequence = reader.start_sequence},
        {reader.released, ~reader.released, reader.filtered, reader.missed, reader.lost_earlier}};
    reader.name.copy(entry.identity.name.data(), entry.identity.name.size());
    return entry;
  }

  Identity identity;
  struct Numbers {
    // It stands twice, and the lower counts. So neither a crash nor a spoilt byte skips a frame.
    uint64_t released = 0;
    uint64_t released_inverted = 0;
    uint64_t filtered = 0;
    uint64_t missed = 0;
    uint64_t lost_earlier = 0;
  } numbers;
};

static_assert(sizeof(Preamble) == 16 && sizeof(CursorEntry) == 112);

constexpr size_t kFirstEntryOffset = sizeof(Preamble) + sizeof(uint64_t);

}  // namespace

absl::StatusOr<Cursors> CursorFile::Read(const Path& path) {
  Preamble preamble;
  RDMAD_ASSIGN_OR_RETURN(const std::string content, Preamble::ReadPast(path, preamble));
  if (content.size() % sizeof(CursorEntry) != sizeof(uint64_t))
    return Corrupt(path, "it is cut short");
  Cursors cursors{.has_unnamed = content[0] != 0};
  std::string sealed;
  for (size_t offset = sizeof(uint64_t); offset < content.size(); offset += sizeof(CursorEntry)) {
    CursorEntry entry;
    std::memcpy(&entry, &content[offset], sizeof(entry));
    const auto& [identity, numbers] = entry;
    sealed += BytesOf(identity);
    cursors.named.push_back({{identity.name.begin(), std::ranges::find(identity.name, '\0')},
                             identity.start_sequence,
                             std::min(numbers.released, ~numbers.released_inverted),
                             numbers.filtered,
                             numbers.missed,
                             numbers.lost_earlier,
                             identity.is_group != 0});
  }
  if (preamble.seal != Preamble::For(sealed).seal) return Corrupt(path, "it fails its checksum");
  return cursors;
}

absl::StatusOr<std::unique_ptr<CursorFile>> CursorFile::Write(const Path& path,
                                                              const Cursors& cursors) {
  std::string sealed;
  std::string content(BytesOf(uint64_t{cursors.has_unnamed}));
  for (const KeptReader& reader : cursors.named) {
    const CursorEntry entry = CursorEntry::Of(reader);
    sealed += BytesOf(entry.identity);
    content += BytesOf(entry);
  }
  RDMAD_RETURN_IF_ERROR(Replace(path, std::string(BytesOf(Preamble::For(sealed))) + content));
  RDMAD_ASSIGN_OR_RETURN(auto file, Mapped::Open(path, /*writable=*/true));
  return std::unique_ptr<CursorFile>(new CursorFile(std::move(file)));
}

void CursorFile::Update(size_t place, const KeptReader& reader) {
  reinterpret_cast<CursorEntry*>(&file_->bytes()[kFirstEntryOffset])[place].numbers =
      CursorEntry::Of(reader).numbers;
}

void CursorFile::SetHasUnnamed(bool has_unnamed) {
  file_->bytes()[sizeof(Preamble)] = static_cast<std::byte>(has_unnamed);
}

}  // namespace rdmad::state
