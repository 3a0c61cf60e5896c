#include "dataplane/reader.h"

#include "dataplane/readers/cursor.h"

namespace rdmad {

Reader::Reader(std::shared_ptr<ReaderLedger> ledger, Options options)
    : cursor_(std::make_unique<Cursor>(std::move(ledger), std::move(options))) {}

Reader::~Reader() = default;

const std::string& Reader::name() const { return cursor_->name(); }
bool Reader::lossless() const { return cursor_->lossless(); }
uint64_t Reader::first_sequence() const { return cursor_->first_sequence(); }
bool Reader::is_new() const { return cursor_->is_new(); }
uint64_t Reader::window() const { return cursor_->log().window(); }
uint64_t Reader::end_sequence() const { return cursor_->log().end(); }

Reader::Layout Reader::layout() const {
  const FrameLog& log = cursor_->log();
  return {.slot_count = log.layout().slot_count,
          .trailer_offset = log.layout().total_bytes(),
          .page_count = log.pages().count,
          .pages_are_held = log.pages().are_held,
          .page_crc_mask = log.pages().crc_mask};
}

std::span<const std::byte> Reader::PayloadOf(const Frame& frame) const {
  return cursor_->log().PayloadOf(frame);
}

bool Reader::StillHolds(const Delivery& delivery) const {
  if (delivery.frame.kind != FrameKind::kPage)
    return cursor_->log().trailer().StillHolds(delivery.sequence);
  return cursor_->log().page_table().Look({delivery.sequence, delivery.frame.offset}) ==
         PageState::kUntouched;
}

absl::StatusOr<Reader::Batch> Reader::Read() { return cursor_->Read(); }
void Reader::ReleaseBefore(uint64_t sequence) { cursor_->ReleaseBefore(sequence); }
bool Reader::holds_frames() const { return cursor_->holds_frames(); }
void Reader::ReportOverwritten(uint64_t count) { cursor_->ReportOverwritten(count); }
bool Reader::PrepareToWait(uint64_t frames) { return cursor_->PrepareToWait(frames); }
std::optional<absl::Status> Reader::ending() const { return cursor_->ending(); }

}  // namespace rdmad
