#include "dataplane/reader.h"

#include <algorithm>

#include "absl/base/dynamic_annotations.h"
#include "absl/strings/str_format.h"
#include "dataplane/base/text.h"
#include "dataplane/frames/reader_ledger.h"

namespace rdmad {

Reader::Reader(std::shared_ptr<ReaderLedger> ledger, Options options)
    : ledger_(std::move(ledger)), log_(ledger_->log()), options_(std::move(options)) {
  const bool named = !options_.name.empty();
  options_.lossless |= named;
  // Half for a lossless one, so that one batch can arrive while another is held.
  const size_t room = log_.layout().slot_count / (options_.lossless ? 2 : 1);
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
  return delivery.frame.kind == FrameKind::kPage
             ? log_.MarkOf(delivery.frame).IsLatest(delivery.sequence)
             : log_.trailer().StillHolds(delivery.sequence);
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
  const bool needs_whole = options_.copy_payloads && !options_.lossless;
  const auto is_reused = [&] { return is_page && !log_.MarkOf(frame).IsLatest(next_); };
  // Asked before the copy too, so that a reader that is far behind catches up quickly.
  if (needs_whole && is_reused()) return Appended::kPageReused;

  const size_t copied = batch.payloads.size();
  ABSL_ANNOTATE_IGNORE_READS_BEGIN();
  const FrameMetadata metadata = has_metadata ? log_.metadata(next_) : FrameMetadata();
  const UdpAddress source = has_source ? log_.source(next_) : UdpAddress();
  if (options_.copy_payloads) {
    const std::span<const std::byte> payload = log_.PayloadOf(frame);
    batch.payloads.append(reinterpret_cast<const char*>(payload.data()), payload.size());
  }
  ABSL_ANNOTATE_IGNORE_READS_END();
  const bool retired =
      (options_.copy_payloads || has_metadata || has_source) && !log_.trailer().StillHolds(next_);
  frame.overwritten = is_reused();
  if (retired || (needs_whole && frame.overwritten)) {
    batch.payloads.resize(copied);
    return retired ? Appended::kRetired : Appended::kPageReused;
  }
  if (frame.overwritten) frame.integrity = Integrity::kDamaged;
  if (has_metadata) batch.metadata.push_back(metadata);
  if (has_source) batch.sources.push_back(source);
  batch.frames.push_back({next_, frame});
  return Appended::kYes;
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
  if (settled > before) ledger_->UpdateHold();
}

bool Reader::holds_frames() const {
  const std::lock_guard lock(ledger_->mutex_);
  return account_ != nullptr && account_->settled < next_;
}

void Reader::ReportOverwritten(uint64_t count) {
  const std::lock_guard lock(ledger_->mutex_);
  if (account_ == nullptr || options_.lossless) return;
  count = std::min(count, account_->stats.delivered);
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
