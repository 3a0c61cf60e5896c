#include "dataplane/reader.h"

#include <mutex>

#include "base/status.h"
#include "dataplane/readers/reader_ledger.h"

namespace rdmad {

// What a Reader is made of: a reader of the ring like any other process's, with its cursor here.
struct Reader::Cursor {
  Cursor(std::shared_ptr<ReaderLedger> shared_ledger, Options wanted)
      : ledger(std::move(shared_ledger)), options(std::move(wanted)), reader(Attach()) {}
  Cursor(const Cursor&) = delete;
  ~Cursor() { ledger->Detach(attachment); }

  ring::Reader Attach() {
    ledger->Attach(attachment, options);
    if (attachment.name.empty()) cursor.dismissed = 1;
    return {ledger->log().view(), *attachment.cursor, attachment.terms, attachment.name};
  }

  ring::Cursor cursor;
  const std::shared_ptr<ReaderLedger> ledger;
  const Options options;
  ReaderAttachment attachment{.cursor = &cursor};
  // For all but releases, which no copying may delay.
  std::mutex mutex;
  ring::Reader reader;
  ring::CheckedReader checked{reader, ledger->log().payloads()};
};

Reader::Reader(std::shared_ptr<ReaderLedger> ledger, Options options)
    : cursor_(std::make_unique<Cursor>(std::move(ledger), std::move(options))) {}

Reader::~Reader() = default;

const std::string& Reader::name() const { return cursor_->attachment.name; }
const std::string& Reader::member_name() const { return cursor_->attachment.member_name; }
absl::Status Reader::status() const { return cursor_->ledger->Follow(cursor_->attachment, false); }
void Reader::Hear(Word word) { cursor_->ledger->Hear(cursor_->attachment, word); }
const ring::Terms& Reader::terms() const { return cursor_->reader.terms(); }
bool Reader::is_new() const { return terms().is_new && !cursor_->options.name.empty(); }
uint64_t Reader::window() const { return cursor_->ledger->log().window(); }
uint64_t Reader::end_sequence() const { return cursor_->ledger->log().end(); }

Reader::Layout Reader::LayoutOf(const ReaderLedger& ledger) {
  const FrameLog& log = ledger.log();
  return {.slot_count = log.layout().slot_count,
          .trailer_offset = log.layout().total_bytes(),
          .page_count = log.pages().count,
          .pages_are_held = log.pages().are_held,
          .page_crc_mask = log.pages().crc_mask};
}

std::vector<Event> Reader::LatestEvents(const ReaderLedger& ledger, uint64_t count) {
  return ring::EventReader::Latest(ledger.log().view(), count);
}

std::span<const std::byte> Reader::PayloadOf(const Frame& frame) const {
  return cursor_->ledger->log().PayloadOf(frame);
}

bool Reader::StillHolds(const Delivery& delivery) const {
  const ring::Payloads& payloads = cursor_->ledger->log().payloads();
  if (delivery.frame.kind != FrameKind::kPage) return payloads.StillHolds(delivery.sequence);
  return payloads.page_table().Look({delivery.sequence, delivery.frame.offset}) ==
         PageState::kUntouched;
}

absl::StatusOr<Reader::Batch> Reader::Read() {
  Cursor& self = *cursor_;
  const std::lock_guard lock(self.mutex);
  ring::Batch read;
  Batch batch;
  if (self.reader.is_dismissed()) return self.ledger->Follow(self.attachment, false);
  const uint64_t before = self.reader.next();
  if (self.options.copy_payloads) {
    self.checked.ReadCopies(read, self.options.max_batch_frames, self.options.max_batch_bytes,
                            false, batch.payloads);
  } else {
    self.checked.Read(read, self.options.max_batch_frames, false);
  }
  // Frames that it has filtered or missed are released for the caller.
  const bool has_released =
      lossless() && !terms().place && read.end_sequence - before != read.rows.size();
  RDMAD_RETURN_IF_ERROR(self.ledger->Follow(self.attachment, has_released));
  batch.missed = read.missed;
  batch.frames = std::move(read.rows);
  batch.metadata = std::move(read.metadata);
  batch.sources.reserve(read.sources.size());
  for (const DatagramSource& source : read.sources) batch.sources.push_back(UdpAddress::Of(source));
  batch.image_records = std::move(read.image_records);
  batch.events = std::move(read.events);
  batch.end_sequence = read.end_sequence;
  batch.is_repeat = read.is_repeat;
  return batch;
}

void Reader::ReleaseBefore(uint64_t sequence) {
  Cursor& self = *cursor_;
  const uint64_t before = self.attachment.cursor->released;
  if (!self.reader.ReleaseBefore(sequence))
    return self.ledger->CountIgnoredRelease(self.attachment);
  if (sequence > before) self.ledger->Follow(self.attachment, true).IgnoreError();
}

bool Reader::holds_frames() const {
  return !cursor_->reader.is_dismissed() && cursor_->reader.holds_frames();
}

void Reader::ReportOverwritten(uint64_t count) { cursor_->reader.NoteMissed(count); }

bool Reader::PrepareToWait(uint64_t frames) {
  const std::lock_guard lock(cursor_->mutex);
  return cursor_->reader.PrepareToWait(frames, ring::Cursor::kOnFutex);
}

std::optional<absl::Status> Reader::ending() const {
  const std::lock_guard lock(cursor_->mutex);
  std::optional<absl::Status> why = cursor_->ledger->EndingFor(cursor_->attachment);
  return why && cursor_->reader.is_at_end() ? why : std::nullopt;
}

}  // namespace rdmad
