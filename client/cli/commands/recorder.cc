#include "client/cli/commands/recorder.h"

#include <algorithm>
#include <iostream>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/output/format.h"
#include "rpc/conversions.h"

namespace rdmad::cli {
namespace {

constexpr std::chrono::milliseconds kProgressInterval{250};

recording::Entry EntryFor(const FrameHandle& frame) {
  recording::Entry entry{
      .record = {.sequence = frame->sequence,
                 .time_ns = frame->receive_time_ns,
                 .immediate = frame->immediate.value_or(0),
                 .channel = static_cast<uint16_t>(frame->channel),
                 .integrity = static_cast<uint8_t>(frame->integrity),
                 .flags = frame->immediate ? recording::IndexRecord::kHasImmediate : uint8_t{},
                 .tail = {.kind = static_cast<uint8_t>(frame->kind)}},
      .payload = frame.payload()};
  if (frame->source) entry.record.set_source(frame->source->AsSource());
  if (frame->metadata != nullptr) entry.record.set_metadata(MetadataOf(*frame->metadata));
  if (frame->image != nullptr) entry.image_record = frame->image->record();
  return entry;
}

}  // namespace

absl::Status Recorder::Run(const Limits& limits, const Interrupt& interrupt) {
  absl::Status outcome = Follow(limits, interrupt);
  const absl::Status closed = subscription_.Close();
  // Releases that a daemon has missed are made good by the next --resume.
  if (sink_.frame_count() < limits.count || !absl::IsUnavailable(closed)) outcome.Update(closed);
  PrintSummary(outcome);
  return outcome.ok() ? losses_.Verdict() : outcome;
}

absl::Status Recorder::Follow(const Limits& limits, const Interrupt& interrupt) {
  const Clock::time_point stop_at =
      start_ + std::min<Clock::duration>(limits.duration, Subscription::kForever);
  for (auto now = start_;
       now < stop_at && !interrupt.happened() && sink_.frame_count() < limits.count;
       now = Clock::now()) {
    ShowProgress(now);
    absl::StatusOr<Subscription::Batch> batch = subscription_.NextBatch(
        limits.count - sink_.frame_count(), std::min<Clock::duration>(kReadTimeout, stop_at - now));
    if (!batch.ok()) return OutcomeOf(batch.status());
    daemon_.Look(subscription_);
    WarnOfStalls(batch->events);
    if (!batch->frames.empty() || !batch->events.empty()) RDMAD_RETURN_IF_ERROR(Write(*batch));
    if (!batch->frames.empty()) {
      silence_.NoteFrame(now);
    } else if (!subscription_.is_daemon_away()) {
      silence_.Look(now);
    }
  }
  return absl::OkStatus();
}

absl::Status Recorder::Write(Subscription::Batch& batch) {
  std::vector<FrameHandle>& frames = batch.frames;
  const uint64_t end_before = sink_.end_sequence();
  if (!frames.empty() && sink_.frame_count() > 0 && frames.front()->sequence > end_before) {
    losses_.AddMissing(frames.front()->sequence - end_before);
    std::cerr << absl::StrFormat(
        "warning: frames %d to %d are missing, because they came while no named reader "
        "(--reader) was keeping them\n",
        end_before, frames.front()->sequence - 1);
  }
  for (const Event& event : batch.events) losses_.Add(event);
  entries_.clear();
  for (const FrameHandle& frame : frames) entries_.push_back(EntryFor(frame));
  absl::Status written = sink_.Append(entries_, batch.events, [&] {
    // Pages are copies, with their integrity as it was after the copying.
    return frames.front()->kind == v1::Frame::PAGE || frames.front().intact()
               ? absl::OkStatus()
               : absl::AbortedError("the reader was deleted, or another client has taken it over");
  });
  for (FrameHandle& frame : frames) {
    if (frame->sequence >= sink_.end_sequence()) break;
    if (frame->sequence >= end_before) {
      ++frames_;
      bytes_ += frame.payload().size();
      losses_.AddDamaged(frame->integrity == v1::Frame::DAMAGED);
    }
    frame.Release();
  }
  // Before the other handles go, so that a named reader keeps what was not written.
  if (!written.ok()) subscription_.Close().IgnoreError();
  return written;
}

void Recorder::ShowProgress(Clock::time_point now) {
  if (!is_terminal_ || now < shown_at_ + kProgressInterval) return;
  std::cerr << absl::StrFormat(
      "\r\033[K%d frames, %s, %.0f s: %s%s", frames_, FormatBytes(bytes_),
      std::chrono::duration<double>(now - start_).count(),
      FormatRate(frames_ - shown_frames_, bytes_ - shown_bytes_, now - shown_at_),
      losses_.lost_count() > 0 ? absl::StrFormat("; %d lost", losses_.lost_count()) : "");
  shown_at_ = now;
  shown_frames_ = frames_;
  shown_bytes_ = bytes_;
}

void Recorder::PrintSummary(const absl::Status& outcome) const {
  if (shown_at_ != start_) std::cerr << "\r\033[K";
  const std::chrono::duration<double> elapsed = Clock::now() - start_;
  const EndpointLosses since_created =
      EndpointLosses::Report(session_, name_, subscription_.attachment().endpoint_id(), outcome);
  if (session_.json) {
    Json summary;
    summary["frameCount"] = frames_;
    summary["byteCount"] = bytes_;
    summary["missingCount"] = losses_.missing_count();
    summary["damagedCount"] = losses_.damaged_count();
    summary["droppedPacketCount"] = since_created.dropped_packets;
    summary["counterMissingCount"] = since_created.skipped_counts;
    summary["totalFrameCount"] = sink_.frame_count();
    summary["seconds"] = Seconds(elapsed);
    losses_.AddTo(summary);
    std::cout << summary.dump() << std::endl;
    return;
  }
  const auto if_any = [](uint64_t count, const char* what) {
    return count > 0 ? absl::StrFormat(", %d %s", count, what) : "";
  };
  std::cout << absl::StrFormat(
                   "recorded %d frames, %s, in %.1f s; %d missing%s%s; the recording has %d frames",
                   frames_, FormatBytes(bytes_), elapsed.count(), losses_.missing_count(),
                   if_any(losses_.lost_count() - losses_.missing_count(), "lost"),
                   if_any(losses_.damaged_count(), "damaged"), sink_.frame_count())
            << std::endl;
}

}  // namespace rdmad::cli
