#include "client/cli/commands/file_flags.h"

#include <iostream>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/output/format.h"
#include "client/cli/support/flags.h"
#include "config/setting.h"
#include "profiles/formats.h"

namespace rdmad::cli {

void FileFlags::Declare(std::vector<Flag>& flags) {
  flags.insert(
      flags.end(),
      {Switch("--overwrite", "Replace the file if it exists", [this] { overwrite = true; }),
       BytesFlag("--rotate", "Write parts, each with at most this size of frames", {1, INT64_MAX},
                 [this](auto n) { rotate_bytes = n; }),
       Switch("--compress", "For HDF5: bit-shuffle and LZ4, which hdf5plugin reads",
              [this] { compress = true; }),
       {.name = "--metadata",
        .value_name = "KEY=VALUE",
        .help = "For HDF5: goes under /entry/metadata; may be repeated",
        .set = [this](const std::string& pair) { return metadata.Add(pair); },
        .repeatable = true},
       PathFlag("--metadata-file", "A line for each of those; it is read as each run begins",
                [this](auto& path) { metadata.set_path(path); }),
       TextFlag("--dtype", "TYPE", "What the frames are arrays of (default: the endpoint's)",
                [this](auto& name) { array.set_dtype(name); }),
       {"--shape", "ROWSxCOLUMNS", "Those arrays' lengths, like 512x1024",
        [this](const std::string& text) { return config::ApplySetting("shape=" + text, array); }}});
}

bool FileFlags::are_for_hdf5() const { return compress || !metadata.empty(); }

absl::StatusOr<std::string> FileFlags::LayoutJson(v1::Layout layout) const {
  if (!array.dtype().empty() || !array.shape().empty()) {
    RDMAD_ASSIGN_OR_RETURN(
        const ArrayFormat given,
        profiles::ParseArray(array.dtype().empty() ? layout.dtype() : array.dtype(),
                             array.shape().empty() ? layout.shape() : array.shape()));
    layout.set_dtype(given.dtype);
    layout.mutable_shape()->Assign(given.shape.begin(), given.shape.end());
  }
  return layout.ByteSizeLong() > 0 ? FormatJson(layout) : "";
}

void ReportCut(const recording::PartWriter::Cut& cut) {
  if (cut.lost_frames > 0) {
    std::cerr << absl::StrFormat(
        "warning: the last %d frames were cut short or corrupt, and are lost\n", cut.lost_frames);
  }
  if (cut.saved_as) {
    std::cerr << absl::StrFormat(
        "warning: the last %s did not match the index, and the daemon no longer has those frames; "
        "they are now in the plain Rogue file %s\n",
        FormatBytes(cut.bytes), recording::QuotePath(*cut.saved_as));
  } else if (cut.bytes > 0) {
    std::cerr << "note: cut a torn tail of " + FormatBytes(cut.bytes) + "\n";
  }
}

}  // namespace rdmad::cli
