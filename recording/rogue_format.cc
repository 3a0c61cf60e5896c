#include "base/status.h"
#include "recording/part_format.h"
#include "recording/pcap_reader.h"
#include "recording/rogue_reader.h"
#include "recording/rogue_writer.h"

namespace rdmad::recording {
namespace {

// The index of a link like "latest.dat" is beside the file that it points to.
Path FollowToIndex(const Path& data) {
  std::error_code error;
  const Path target = std::filesystem::canonical(data, error);
  return !Exists(IndexPath(data)) && !error && Exists(IndexPath(target)) ? target : data;
}

// Rogue's format has no magic, so any other file would pass for a damaged recording.
absl::Status CheckIsNoOtherFormat(const Path& path) {
  if (!Exists(path) || Exists(IndexPath(path))) return absl::OkStatus();
  if (IsPcap(path)) {
    return absl::InvalidArgumentError(
        QuotePath(path) + " is a packet capture and no recording; read it with capinfos or tshark");
  }
  for (const char* ending : {".gz", ".bz2", ".xz", ".zst", ".lz4", ".zip"}) {
    if (path.extension() != ending) continue;
    return absl::InvalidArgumentError(QuotePath(path) +
                                      " is named as a compressed file; unpack it first");
  }
  return absl::OkStatus();
}

class Rogue final : public PartFormat {
 public:
  Path PathOf(const Path& recording, uint32_t part) const override {
    return PartPath(recording, part);
  }
  Path RecordingOf(const Path& part) const override { return Path(part).replace_extension(); }
  std::set<uint32_t> PartsOf(const Path& recording) const override { return FindParts(recording); }
  Path CompanionOf(const Path& part) const override { return IndexPath(part); }
  bool keeps_companions() const override { return true; }

  std::optional<IndexHeader> HeaderOf(const Path& part) const override {
    const absl::StatusOr<File> index = File::Open(IndexPath(part), File::Mode::kRead);
    return index.ok() ? ReadIndexHeader(*index).value_or(std::nullopt) : std::nullopt;
  }

  absl::Status CheckNotInUse(const Path& part) const override {
    RDMAD_ASSIGN_OR_RETURN(const File data, File::Open(part, File::Mode::kUpdate));
    return data.Lock();
  }

  absl::StatusOr<std::unique_ptr<PartReader>> Read(const Path& part, bool read_payloads,
                                                   Findings& findings) const override {
    RDMAD_RETURN_IF_ERROR(CheckIsNoOtherFormat(part));
    return RogueReader::Open(FollowToIndex(part), read_payloads, findings);
  }

  absl::StatusOr<std::unique_ptr<PartWriter>> Create(const Path& part, const IndexHeader& header,
                                                     const Contents& contents,
                                                     Disk& disk) const override {
    return RogueWriter::Create(part, header, contents.layout, disk);
  }

  absl::StatusOr<std::unique_ptr<PartWriter>> Reopen(const Path& part, Disk& disk) const override {
    return RogueWriter::Reopen(part, disk);
  }

  absl::Status Join(const Path& /*recording*/) const override { return absl::OkStatus(); }
  std::optional<Joined> JoinedIn(const Path& /*recording*/) const override { return std::nullopt; }
};

}  // namespace

const PartFormat& RogueFormat() {
  static const Rogue format;
  return format;
}

}  // namespace rdmad::recording
