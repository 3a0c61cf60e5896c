#include "ring/payloads.h"

#include "ring/racy.h"

namespace rdmad::ring {
namespace {

PageTable::Page PageAt(const Batch& batch, size_t index) {
  const Row& row = batch.rows[index];
  const FrameMetadata metadata = batch.metadata.empty() ? FrameMetadata() : batch.metadata[index];
  return {row.sequence, row.frame.offset, row.frame.integrity, metadata.crc,
          metadata.written_bytes};
}

void Mark(Frame& frame, PageState state) {
  frame.overwritten = state >= PageState::kDoubted;
  frame.integrity = IntegrityAfter(state, frame.integrity);
}

}  // namespace

Integrity Payloads::IntegrityInPlace(const Batch& batch, size_t index) const {
  const auto& [sequence, frame] = batch.rows[index];
  if (frame.kind == FrameKind::kPage) {
    return IntegrityAfter(table_.Check(PageAt(batch, index), Of(frame)), frame.integrity);
  }
  return frame.kind == FrameKind::kNotice || StillHolds(sequence) ? frame.integrity
                                                                  : Integrity::kDamaged;
}

void CheckedReader::Read(Batch& batch, size_t most_frames, bool flush) {
  reader_.Read(batch, most_frames, flush);
  if (batch.rows.empty() || batch.rows.front().frame.kind != FrameKind::kPage) return;
  for (size_t i = 0; i < batch.rows.size(); ++i) {
    Mark(batch.rows[i].frame, payloads_.page_table().Look(PageAt(batch, i)));
  }
}

void CheckedReader::ReadCopies(Batch& batch, size_t most_frames, size_t most_bytes, bool flush,
                               std::string& bytes) {
  bytes.clear();
  reader_.Peek(batch, most_frames);
  size_t begin = 0;
  size_t end = 0;
  for (; end < batch.rows.size(); ++end) {
    Frame& frame = batch.rows[end].frame;
    if (end > begin && bytes.size() + frame.payload_length() > most_bytes) break;
    if (Copy(batch, end, bytes)) continue;
    if (frame.kind == FrameKind::kPage && reader_.terms().is_lossless) {
      frame.length = 0;
    } else if (end == begin) {
      ++begin;
    } else {
      // What is missed comes before a batch's frames.
      break;
    }
  }
  reader_.Take(batch, begin, end, flush);
}

bool CheckedReader::Copy(Batch& batch, size_t index, std::string& bytes) {
  auto& [sequence, frame] = batch.rows[index];
  const PageTable& table = payloads_.page_table();
  const bool is_page = frame.kind == FrameKind::kPage;
  const PageTable::Page page = PageAt(batch, index);
  const size_t start = bytes.size();
  // Asked before the copy too, so that a reader that is far behind catches up quickly.
  bool is_there = is_page ? !table.IsLost(page, lapped_ || !reader_.terms().is_lossless)
                          : payloads_.StillHolds(sequence);
  if (is_there) {
    const std::span<const std::byte> payload = payloads_.Of(frame);
    ReadRacily(is_page || !reader_.terms().is_waited_for, [&] {
      bytes.append(reinterpret_cast<const char*>(payload.data()), payload.size());
    });
  }
  if (is_page) {
    const PageState state = is_there
                                ? table.Check(page, std::as_bytes(std::span(bytes)).subspan(start))
                                : PageState::kOverwritten;
    Mark(frame, state);
    is_there = state != PageState::kOverwritten;
    lapped_ |= !is_there;
  } else {
    is_there = is_there && payloads_.StillHolds(sequence);
  }
  if (!is_there) bytes.resize(start);
  return is_there;
}

}  // namespace rdmad::ring
