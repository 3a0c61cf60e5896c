#include "dataplane/readers/cursor.h"

#include <algorithm>

#include "absl/base/dynamic_annotations.h"

namespace rdmad {
namespace {

void AppendBytes(std::span<const std::byte> bytes, std::string& to) {
  to.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

}  // namespace

Reader::Cursor::Cursor(std::shared_ptr<ReaderLedger> ledger, Options options)
    : ledger_(std::move(ledger)), log_(ledger_->log()), options_(std::move(options)) {
  const bool named = !options_.name.empty();
  options_.lossless |= named;
  // Half for a lossless one, so that one batch can arrive while another is held.
  const size_t room = options_.lossless ? log_.window() / 2 : log_.layout().slot_count;
  options_.max_batch_frames = std::max<size_t>(1, std::min(options_.max_batch_frames, room));

  const auto lock = ledger_->Lock();
  const ReaderKind unnamed = options_.lossless ? ReaderKind::kLossless : ReaderKind::kLossy;
  is_new_ =
      ledger_->Attach(attachment_, named ? ReaderKind::kNamed : unnamed, options_.name) && named;
  account()->stats.client = options_.client;
  name_ = account()->stats.name;
  first_sequence_ = next_ = account()->settled;
}

Reader::Cursor::~Cursor() {
  const auto lock = ledger_->Lock();
  ledger_->Detach(attachment_);
}

absl::StatusOr<Reader::Batch> Reader::Cursor::Read() {
  const auto lock = ledger_->Lock();
  if (account() == nullptr) return attachment_.evicted;
  Batch batch;
  Skip(std::max(next_, log_.oldest()), batch);
  const uint64_t begin = next_;
  const bool overtaken = !Fill(batch);
  if (next_ > begin) {
    ledger_->NoteSeen(begin, next_);
  } else if (overtaken) {
    // Starting again from the very oldest frame would lose the same race again.
    const uint64_t oldest = log_.oldest();
    Skip(oldest + (log_.end() - oldest) / 2, batch);
  }

  if (options_.lossless) {
    Settle(account()->settled);
  } else {
    account()->stats.missed += batch.missed;
    account()->stats.delivered += batch.frames.size();
    account()->stats.filtered += next_ - account()->settled - batch.missed - batch.frames.size();
    account()->settled = next_;
  }
  batch.end_sequence = next_;
  return batch;
}

void Reader::Cursor::Skip(uint64_t sequence, Batch& batch) {
  batch.missed += sequence - next_;
  next_ = sequence;
}

// A lossy reader's copies race with the worker, or with a device, on purpose. Those that lost are
// thrown away, so the race detector is told to look away.
bool Reader::Cursor::Fill(Batch& batch) {
  const uint64_t end = std::min(log_.end(), next_ + options_.max_batch_frames);
  batch.frames.reserve(end - next_);
  if (log_.layout().for_datagrams) batch.sources.reserve(end - next_);
  for (; next_ < end; ++next_) {
    ABSL_ANNOTATE_IGNORE_READS_BEGIN();
    const Frame frame = log_.entry(next_);
    ABSL_ANNOTATE_IGNORE_READS_END();
    if (!log_.trailer().StillHolds(next_)) return false;
    if (!options_.channels[frame.channel]) continue;
    const bool full = options_.copy_payloads &&
                      batch.payloads.size() + frame.payload_length() > options_.max_batch_bytes;
    if (!batch.frames.empty() && (full || frame.kind != batch.frames.back().frame.kind)) break;
    const Appended appended = Append(frame, batch);
    if (appended == Appended::kRetired) return false;
    if (appended == Appended::kYes) continue;
    // What is missed comes before a batch's frames.
    if (!batch.frames.empty()) break;
    ++batch.missed;
  }
  return true;
}

Reader::Cursor::Appended Reader::Cursor::Append(Frame frame, Batch& batch) {
  const bool is_page = frame.kind == FrameKind::kPage;
  const bool has_metadata = is_page && log_.pages().has_metadata;
  const bool has_source = log_.layout().for_datagrams;
  const size_t copied = batch.payloads.size();
  ABSL_ANNOTATE_IGNORE_READS_BEGIN();
  const FrameMetadata metadata = has_metadata ? log_.metadata(next_) : FrameMetadata();
  const UdpAddress source = has_source ? log_.source(next_) : UdpAddress();
  if (options_.copy_payloads && !is_page) AppendBytes(log_.PayloadOf(frame), batch.payloads);
  const bool is_lost = is_page && TakePage(frame, metadata, batch) == PageState::kOverwritten;
  ABSL_ANNOTATE_IGNORE_READS_END();
  if ((options_.copy_payloads || has_metadata || has_source) && !log_.trailer().StillHolds(next_)) {
    batch.payloads.resize(copied);
    return Appended::kRetired;
  }
  if (is_lost && options_.copy_payloads) {
    lapped_ = true;
    batch.payloads.resize(copied);
    if (!options_.lossless) return Appended::kPageReused;
    frame.length = 0;
  }
  if (has_metadata) batch.metadata.push_back(metadata);
  if (has_source) batch.sources.push_back(source);
  batch.frames.push_back({next_, frame});
  return Appended::kYes;
}

PageState Reader::Cursor::TakePage(Frame& frame, const FrameMetadata& metadata, Batch& batch) {
  const PageTable& table = log_.page_table();
  const PageTable::Page page{next_, frame.offset, frame.integrity, metadata.crc,
                             metadata.written_bytes};
  PageState state = PageState::kOverwritten;
  if (!options_.copy_payloads) {
    state = table.Look(page);
  } else if (!table.IsLost(page, lapped_ || !options_.lossless)) {
    AppendBytes(log_.PayloadOf(frame), batch.payloads);
    state = table.Check(page, std::as_bytes(std::span(batch.payloads)).last(frame.length));
  }
  frame.overwritten = state >= PageState::kDoubted;
  frame.integrity = IntegrityAfter(state, frame.integrity);
  return state;
}

void Reader::Cursor::ReleaseBefore(uint64_t sequence) {
  const auto lock = ledger_->Lock();
  if (account() == nullptr) return;
  if (sequence > next_) {
    ++account()->stats.ignored_releases;
  } else if (sequence > account()->settled) {
    Settle(sequence);
  }
}

// Goes on past `sequence` over frames that the filter kept from the client, who cannot release
// them.
void Reader::Cursor::Settle(uint64_t sequence) {
  uint64_t& settled = account()->settled;
  const uint64_t before = settled;
  if (options_.channels.all()) {
    account()->stats.delivered += sequence - settled;
    settled = sequence;
  }
  for (; settled < next_; ++settled) {
    const bool wanted = options_.channels[log_.entry(settled).channel];
    if (wanted && settled >= sequence) break;
    ++(wanted ? account()->stats.delivered : account()->stats.filtered);
  }
  CountOverwritten();
  if (settled > before) ledger_->UpdateHold();
}

bool Reader::Cursor::holds_frames() const {
  const auto lock = ledger_->Lock();
  return account() != nullptr && account()->settled < next_;
}

void Reader::Cursor::ReportOverwritten(uint64_t count) {
  const auto lock = ledger_->Lock();
  if (account() == nullptr) return;
  const uint64_t given = account()->stats.delivered + next_ - account()->settled;
  overwritten_ = std::min(overwritten_ + std::min(count, given), given);
  CountOverwritten();
}

void Reader::Cursor::CountOverwritten() {
  const uint64_t count = std::min(overwritten_, account()->stats.delivered);
  overwritten_ -= count;
  account()->stats.delivered -= count;
  account()->stats.missed += count;
}

bool Reader::Cursor::PrepareToWait(uint64_t frames) {
  const auto lock = ledger_->Lock();
  return log_.WakeAt(next_ + frames);
}

std::optional<absl::Status> Reader::Cursor::ending() const {
  const auto lock = ledger_->Lock();
  return account() != nullptr && next_ == log_.end() ? ledger_->ending() : std::nullopt;
}

}  // namespace rdmad
