#include "state/pending.h"

#include <algorithm>

#include "base/status.h"

namespace rdmad::state {
namespace {

absl::Status FindFrames(const Path& folder, uint64_t id, Pending& pending) {
  if (const Path parked = FileOf(folder, id, kParked); Exists(parked)) {
    RDMAD_ASSIGN_OR_RETURN(const ParkedRing ring, ParkedRing::Read(parked, id));
    pending.first = pending.end = ring.end();
    return absl::OkStatus();
  }
  const Path slots = FileOf(folder, id, kSlots);
  RDMAD_ASSIGN_OR_RETURN(pending.file, Mapped::Open(slots, /*writable=*/false));
  RDMAD_ASSIGN_OR_RETURN(pending.ring, KeptRing::Find(pending.file->bytes(), id, slots));
  pending.first = pending.ring->view.trailer->oldest.load();
  pending.end = pending.ring->view.header->end.load();
  return absl::OkStatus();
}

}  // namespace

Pending Pending::Of(const Path& folder, uint64_t id) {
  Pending pending;
  pending.fault = FindFrames(folder, id, pending);
  const absl::StatusOr<Cursors> cursors = CursorFile::Read(FileOf(folder, id, kCursors));
  if (!pending.fault.ok() || !cursors.ok()) return pending;
  const uint64_t oldest = std::exchange(pending.first, pending.end);
  for (const KeptReader& reader : cursors->named) {
    const uint64_t first =
        reader.released > pending.end ? oldest : std::max(reader.released, oldest);
    pending.by_reader[reader.name] = pending.end - first;
    pending.first = std::min(pending.first, first);
  }
  return pending;
}

}  // namespace rdmad::state
