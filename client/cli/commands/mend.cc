#include <iostream>
#include <memory>

#include "base/status.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/file_flags.h"
#include "client/cli/output/json.h"
#include "client/cli/support/flags.h"
#include "recording/hdf5/hdf5_format.h"
#include "recording/writer.h"

namespace rdmad::cli {
namespace {

absl::Status RunMend(const Session& session, const recording::Path& path) {
  const recording::PartFormat& format = recording::FormatOfExisting(path);
  if (&format != &recording::Hdf5Format() &&
      (recording::Exists(path) || !format.PartsOf(path).empty())) {
    return absl::InvalidArgumentError(
        recording::QuotePath(path) + " is not HDF5, so it is read as it is; see `rdmactl inspect`");
  }
  RDMAD_ASSIGN_OR_RETURN(recording::Disk disk, recording::Disk::Start());
  RDMAD_ASSIGN_OR_RETURN(const auto cut, recording::Writer::Mend(format, path, disk));
  ReportCut(cut);
  const char* const fate = recording::Exists(path) ? " is finished" : " was empty, and is removed";
  std::cout << (session.json ? Json{{"lostCount", cut.lost_frames}}.dump()
                             : recording::QuotePath(path) + fate)
            << "\n";
  return cut.lost_frames == 0 ? absl::OkStatus()
                              : Incomplete("its last frames had not reached the disk");
}

}  // namespace

Command MendCommand() {
  const auto path = std::make_shared<recording::Path>();
  return {
      "mend",
      "Finish an HDF5 recording whose recorder has died, so that any program opens it; needs no "
      "daemon",
      {FileArgument("As it was given to `record`", [=](auto& given) { *path = given; })},
      [=](const Session& session) { return RunMend(session, *path); }};
}

}  // namespace rdmad::cli
