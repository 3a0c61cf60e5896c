#include "recording/hdf5/hdf5_format.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "base/files.h"
#include "base/status.h"
#include "recording/hdf5/hdf5_writer.h"
#include "recording/hdf5/join.h"
#include "recording/hdf5/nexus.h"

namespace rdmad::recording {
namespace {

std::optional<hdf5::Description> DescriptionIn(const Path& path) {
  absl::StatusOr<File> file = File::Open(path, File::Mode::kRead);
  if (!file.ok() || !hdf5::HasSignature(*file)) return std::nullopt;
  hdf5::Store store(std::make_shared<File>(*std::move(file)));
  auto found = hdf5::ReadDescription(store.OpenToRead(hdf5::Journal::IsLocked(path)), path);
  return found.ok() ? std::optional(*std::move(found)) : std::nullopt;
}

class Hdf5 final : public PartFormat {
 public:
  Path PathOf(const Path& recording, uint32_t part) const override {
    if (part == 0) return recording;
    return Path(recording).replace_filename(absl::StrFormat("%s_%06d%s", recording.stem().native(),
                                                            part, recording.extension().native()));
  }

  Path RecordingOf(const Path& part) const override {
    const std::string stem = part.stem();
    return Path(part).replace_filename(stem.substr(0, stem.rfind('_')) + part.extension().native());
  }

  std::set<uint32_t> PartsOf(const Path& recording) const override {
    std::set<uint32_t> parts;
    for (const Path& path :
         ListFolder(recording.has_parent_path() ? recording.parent_path() : ".")) {
      const std::string stem = path.stem();
      uint32_t part = 0;
      if (absl::SimpleAtoi(stem.substr(stem.rfind('_') + 1), &part) && part > 0 &&
          path.filename() == PathOf(recording, part).filename()) {
        parts.insert(part);
      }
    }
    return parts;
  }

  Path CompanionOf(const Path& part) const override { return hdf5::Journal::PathOf(part); }
  bool keeps_companions() const override { return false; }

  std::optional<IndexHeader> HeaderOf(const Path& part) const override {
    const std::optional<hdf5::Description> found = DescriptionIn(part);
    return found ? std::optional(found->header) : std::nullopt;
  }

  absl::Status CheckNotInUse(const Path& part) const override {
    // It may be one of Rogue's.
    RDMAD_RETURN_IF_ERROR(RogueFormat().CheckNotInUse(part));
    return hdf5::Journal::Open(part).status();
  }

  absl::StatusOr<std::unique_ptr<PartReader>> Read(const Path& part, bool read_payloads,
                                                   Findings& findings) const override {
    return hdf5::Hdf5Reader::Open(part, read_payloads, findings);
  }

  absl::StatusOr<std::unique_ptr<PartWriter>> Create(const Path& part, const IndexHeader& header,
                                                     const Contents& contents,
                                                     Disk& disk) const override {
    return hdf5::Hdf5Writer::Create(part, {header, contents}, disk);
  }

  absl::StatusOr<std::unique_ptr<PartWriter>> Reopen(const Path& part, Disk& disk) const override {
    return hdf5::Hdf5Writer::Reopen(part, disk);
  }

  absl::Status Join(const Path& recording) const override {
    std::map<uint32_t, Path> parts;
    for (const uint32_t part : PartsOf(recording)) parts[part] = PathOf(recording, part);
    return parts.empty() || Exists(recording) ? absl::OkStatus()
                                              : hdf5::JoinParts(recording, parts);
  }

  std::optional<Joined> JoinedIn(const Path& recording) const override {
    const std::optional<hdf5::Description> found = DescriptionIn(recording);
    return found ? found->joined : std::nullopt;
  }
};

}  // namespace

const PartFormat& Hdf5Format() {
  static const Hdf5 format;
  return format;
}

bool IsNamedAsHdf5(const Path& path) {
  const std::string ending = absl::AsciiStrToLower(path.extension().native());
  return ending == ".h5" || ending == ".hdf5" || ending == ".nxs";
}

const PartFormat& FormatOfExisting(const Path& path) {
  const auto is_hdf5 = [](const Path& part) {
    const absl::StatusOr<File> file = File::Open(part, File::Mode::kRead);
    return (file.ok() && hdf5::HasSignature(*file)) || Exists(hdf5::Journal::PathOf(part));
  };
  if (Exists(path)) {
    const bool is_unborn = IsNamedAsHdf5(path) && !Exists(IndexPath(path)) && [&] {
      std::error_code error;
      return file_size(path, error) == 0;
    }();
    return is_hdf5(path) || is_unborn ? Hdf5Format() : RogueFormat();
  }
  if (!FindParts(path).empty()) return RogueFormat();
  const std::set<uint32_t> parts = Hdf5Format().PartsOf(path);
  const bool has_parts = !parts.empty() && is_hdf5(Hdf5Format().PathOf(path, *parts.begin()));
  return has_parts || IsNamedAsHdf5(path) ? Hdf5Format() : RogueFormat();
}

}  // namespace rdmad::recording
