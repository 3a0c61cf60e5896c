#include "dataplane/reader.h"

#include <algorithm>

#include "absl/base/dynamic_annotations.h"
#include "absl/strings/str_format.h"
#include "dataplane/base/text.h"
#include "dataplane/frames/reader_ledger.h"

namespace rdmad {
namespace {

void AppendBytes(std::span<const std::byte> bytes, std::string& to) {
  to.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

}  // namespace

Reader::Reader(std::shared_ptr<ReaderLedger> ledger, Options options)
    : ledger_(std::move(ledger)), log_(ledger_->log()), options_(std::move(options)) {
  const bool named = !options_.name.empty();
  options_.lossless |= named;
  // Half for a lossless one, so that one batch can arrive while another is held.
  const size_t room = options_.lossless ? log_.window() / 2 : log_.layout().slot_count;
  options_.max_batch_frames = std::max<size_t>(1, std::min(options_.max_batch_frames, room));

  const std::lock_guard lock(ledger_->mutex_);
  if (named) account_ = ledger_->Find(options_.name);
  if (account_ != nullptr) {
    ledger_->Evict(*account_, absl::AbortedError(absl::StrFormat(
                                  "another client has attached as reader %s, and goes on from its "
                                  "first unreleased frame; give each client a name of its own",
                                  Quote(options_.name))));
  } else {
    const ReaderKind unnamed = options_.lossless ? ReaderKind::kLossless : ReaderKind::kLossy;
    account_ = &ledger_->Open(named ? ReaderKind::kNamed : unnamed, options_.name);
    is_new_ = named;
  }
  account_->reader = this;
  account_->stats.client = options_.client;
  name_ = account_->stats.name;
  first_sequence_ = next_ = account_->settled;
}

Reader::~Reader() {
  const std::lock_guard lock(ledger_->mutex_);
  if (account_ == nullptr) return;
  account_->reader = nullptr;
  if (account_->stats.kind != ReaderKind::kNamed) ledger_->Remove(*account_);
}

std::span<const std::byte> Reader::PayloadOf(const Frame& frame) const {
  return log_.PayloadOf(frame);
}

bool Reader::StillHolds(const Delivery& delivery) const {
  if (delivery.frame.kind != FrameKind::kPage) return log_.trailer().StillHolds(delivery.sequence);
  return log_.page_table().Look({delivery.sequence, delivery.frame.offset}) ==
         PageState::kUntouched;
}

absl::StatusOr<Reader::Batch> Reader::Read() {
  const std::lock_guard lock(ledger_->mutex_);
  if (account_ == nullptr) return evicted_;
  Batch batch;
  Skip(std::max(next_, log_.oldest()), batch);
  const uint64_t begin = next_;
  const bool overtaken = !Fill(batch);
  if (next_ > begin) {
    ledger_->seen_.Add(begin, next_);
    ledger_->seen_.CountBefore(log_.oldest());
  } else if (overtaken) {
    // Starting again from the very oldest frame would lose the same race again.
    const uint64_t oldest = log_.oldest();
    Skip(oldest + (log_.end() - oldest) / 2, batch);
  }

  if (options_.lossless) {
    Settle(account_->settled);
  } else {
    account_->stats.missed += batch.missed;
    account_->stats.delivered += batch.frames.size();
    account_->stats.filtered += next_ - account_->settled - batch.missed - batch.frames.size();
    account_->settled = next_;
  }
  batch.end_sequence = next_;
  return batch;
}

void Reader::Skip(uint64_t sequence, Batch& batch) {
  batch.missed += sequence - next_;
  next_ = sequence;
}

// A lossy reader's copies race with the worker, or with a device, on purpose. Those that lost are
// thrown away, so the race detector is told to look away.
bool Reader::Fill(Batch& batch) {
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

Reader::Appended Reader::Append(Frame frame, Batch& batch) {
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

PageState Reader::TakePage(Frame& frame, const FrameMetadata& metadata, Batch& batch) {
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

void Reader::ReleaseBefore(uint64_t sequence) {
  const std::lock_guard lock(ledger_->mutex_);
  if (account_ == nullptr) return;
  if (sequence > next_) {
    ++account_->stats.ignored_releases;
  } else if (sequence > account_->settled) {
    Settle(sequence);
  }
}

// Goes on past `sequence` over frames that the filter kept from the client, who cannot release
// them.
void Reader::Settle(uint64_t sequence) {
  uint64_t& settled = account_->settled;
  const uint64_t before = settled;
  if (options_.channels.all()) {
    account_->stats.delivered += sequence - settled;
    settled = sequence;
  }
  for (; settled < next_; ++settled) {
    const bool wanted = options_.channels[log_.entry(settled).channel];
    if (wanted && settled >= sequence) break;
    ++(wanted ? account_->stats.delivered : account_->stats.filtered);
  }
  CountOverwritten();
  if (settled > before) ledger_->UpdateHold();
}

bool Reader::holds_frames() const {
  const std::lock_guard lock(ledger_->mutex_);
  return account_ != nullptr && account_->settled < next_;
}

void Reader::ReportOverwritten(uint64_t count) {
  const std::lock_guard lock(ledger_->mutex_);
  if (account_ == nullptr) return;
  const uint64_t given = account_->stats.delivered + next_ - account_->settled;
  overwritten_ = std::min(overwritten_ + std::min(count, given), given);
  CountOverwritten();
}

void Reader::CountOverwritten() {
  const uint64_t count = std::min(overwritten_, account_->stats.delivered);
  overwritten_ -= count;
  account_->stats.delivered -= count;
  account_->stats.missed += count;
}

bool Reader::PrepareToWait(uint64_t frames) {
  const std::lock_guard lock(ledger_->mutex_);
  return log_.WakeAt(next_ + frames);
}

std::optional<absl::Status> Reader::ending() const {
  const std::lock_guard lock(ledger_->mutex_);
  return account_ != nullptr && next_ == log_.end() ? ledger_->end_ : std::nullopt;
}

void Reader::Evict(absl::Status why) {
  account_ = nullptr;
  evicted_ = std::move(why);
}

}  // namespace rdmad
