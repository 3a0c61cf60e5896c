#pragma once

#include <memory>
#include <optional>
#include <set>

#include "recording/part_reader.h"
#include "recording/part_writer.h"

namespace rdmad::recording {

// What the formats differ in. Reader and Writer have the rest: rotation, resuming, and what may be
// replaced.
class PartFormat {
 public:
  // The parts that one file shows as a whole.
  struct Joined {
    uint32_t first_part = 0;
    uint32_t last_part = 0;
  };

  virtual ~PartFormat() = default;

  // Part 0 is `recording` itself.
  virtual Path PathOf(const Path& recording, uint32_t part) const = 0;
  // The other way, for a part that is not 0.
  virtual Path RecordingOf(const Path& part) const = 0;
  // The numbers of the parts that exist.
  virtual std::set<uint32_t> PartsOf(const Path& recording) const = 0;
  // The file that lies beside a part, and is of no use without it.
  virtual Path CompanionOf(const Path& part) const = 0;
  // Whether one that is left alone shows that a part is missing.
  virtual bool keeps_companions() const = 0;
  // Whether its recorder ended before the part was closed and on the disk, where a format shows it.
  bool IsUnfinished(const Path& part) const {
    return !keeps_companions() && Exists(part) && Exists(CompanionOf(part));
  }
  // Nothing if that is no part of this format.
  virtual std::optional<IndexHeader> HeaderOf(const Path& part) const = 0;
  virtual absl::Status CheckNotInUse(const Path& part) const = 0;

  // Without `read_payloads`, they are neither given nor checked.
  virtual absl::StatusOr<std::unique_ptr<PartReader>> Read(const Path& part, bool read_payloads,
                                                           Findings& findings) const = 0;
  virtual absl::StatusOr<std::unique_ptr<PartWriter>> Create(const Path& part,
                                                             const IndexHeader& header,
                                                             const Contents& contents,
                                                             Disk& disk) const = 0;
  // Changes nothing. Null if a crash left the part without a header, and so without frames.
  virtual absl::StatusOr<std::unique_ptr<PartWriter>> Reopen(const Path& part,
                                                             Disk& disk) const = 0;
  // Makes `recording` show the parts as one, if the format can.
  virtual absl::Status Join(const Path& recording) const = 0;
  // Nothing unless `recording` is such a file.
  virtual std::optional<Joined> JoinedIn(const Path& recording) const = 0;
};

const PartFormat& RogueFormat();

}  // namespace rdmad::recording
