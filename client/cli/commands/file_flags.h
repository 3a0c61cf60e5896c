#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/cli/commands/metadata.h"
#include "client/cli/support/command.h"
#include "rdmad/v1/control.pb.h"
#include "recording/part_writer.h"

namespace rdmad::cli {

// What `record` and `convert` take for the files that they write.
struct FileFlags {
  // This must outlive them.
  void Declare(std::vector<Flag>& flags);
  bool are_for_hdf5() const;
  // `layout`, with the dtype and shape that were given, as JSON.
  absl::StatusOr<std::string> LayoutJson(v1::Layout layout) const;

  bool overwrite = false;
  std::optional<uint64_t> rotate_bytes;
  bool compress = false;
  RunMetadata metadata;
  // Has only those two.
  v1::CreateEndpointRequest array;
};

// Says on standard error what a resume has cut off.
void ReportCut(const recording::PartWriter::Cut& cut);

}  // namespace rdmad::cli
