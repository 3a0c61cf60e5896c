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
// For the next batch, while the last is being written.
constexpr std::chrono::milliseconds kShortWait{1};

recording::Entry EntryFor(const FrameHandle& frame, const Numbering& numbering) {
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
  if (numbering.exists()) entry.frame_number = numbering.NumberOf(entry);
  return entry;
}

Event StartIsGone(uint64_t sequence) {
  return {.kind = EventKind::kDropped,
          .sequence = sequence,
          .certainty = Certainty::kUncounted,
          .reason = "not_kept",
          .text =
              "the endpoint does not keep frames from that far back; create it with a larger "
              "--history-bytes or --history-time"};
}

}  // namespace

absl::Status Recorder::Run(const Interrupt& interrupt) {
  absl::Status outcome = Follow(interrupt);
  outcome.Update(FinishWriting());
  const bool has_all = CountWanted() == 0;
  // Before the other handles go, so that a named reader keeps what was not written.
  const absl::Status closed = subscription_.Close();
  // Releases that a daemon has missed are made good by the next --resume.
  if (!has_all || !absl::IsUnavailable(closed)) outcome.Update(closed);
  if (files_.sink() != nullptr) outcome.Update(EndRun());
  outcome.Update(files_.AwaitDisk());
  // No run has followed them.
  for (const Event& event : files_.cutter().waiting_events()) {
    if (!has_all) all_.losses.Add(event);
  }
  PrintSummary(outcome);
  return outcome.ok() ? all_.losses.Verdict() : outcome;
}

uint64_t Recorder::CountWanted() const {
  if (ended_runs_ >= limits_.runs || (files_.sink() == nullptr && !files_.has_pattern())) return 0;
  const uint64_t count = files_.sink() != nullptr ? files_.sink()->frame_count() : 0;
  return std::min(limits_.count - std::min(limits_.count, count),
                  limits_.end_sequence - std::min(limits_.end_sequence, next_sequence_));
}

absl::Status Recorder::Follow(const Interrupt& interrupt) {
  if (subscription_.attachment().start_is_gone()) {
    Subscription::Batch gone{.events = {StartIsGone(next_sequence_)}};
    RDMAD_RETURN_IF_ERROR(Take(gone));
  }
  const Clock::time_point stop_at =
      start_ + std::min<Clock::duration>(limits_.duration, Subscription::kForever);
  Clock::time_point heard_at = start_;
  for (auto now = start_; now < stop_at && !interrupt.happened() && CountWanted() > 0;
       now = Clock::now()) {
    ShowProgress(now);
    absl::StatusOr<Subscription::Batch> batch = subscription_.NextBatch(
        CountWanted(),
        std::min<Clock::duration>(is_writing() ? kShortWait : kReadTimeout, stop_at - now));
    const bool has_stopped = absl::IsOutOfRange(batch.status());
    if (!has_stopped) {
      RDMAD_RETURN_IF_ERROR(batch.status());
      daemon_.Look(subscription_);
      WarnOfStalls(batch->events);
      const bool has_frames = !batch->frames.empty();
      if (has_frames || subscription_.is_daemon_away()) heard_at = Clock::now();
      if (!has_frames) RDMAD_RETURN_IF_ERROR(FinishWriting());
      if (has_frames || !batch->events.empty()) RDMAD_RETURN_IF_ERROR(Take(*batch));
      if (has_frames) {
        silence_.NoteFrame(now);
      } else if (!subscription_.is_daemon_away()) {
        silence_.Look(now);
      }
    }
    // `now` is from before the read, so that a pause of this process is no silence.
    if (has_stopped || (limits_.silence && now - heard_at >= *limits_.silence)) {
      for (const RunCutter::Piece& piece : files_.cutter().EndRun()) {
        RDMAD_RETURN_IF_ERROR(Write(piece));
      }
    }
    if (has_stopped) break;
  }
  return absl::OkStatus();
}

absl::Status Recorder::Take(Subscription::Batch& batch) {
  std::swap(earlier_, latest_);
  latest_.entries.clear();
  latest_.released = latest_.appended = 0;
  std::vector<FrameHandle>& frames = latest_.frames = std::move(batch.frames);
  if (!frames.empty()) next_sequence_ = frames.back()->sequence + 1;
  const std::optional<uint64_t> end_before = files_.end_sequence();
  // An earlier recorder has written these, and not released them.
  auto fresh = frames.begin();
  for (; fresh != frames.end() && (*fresh)->sequence < end_before; ++fresh) fresh->Release();
  frames.erase(frames.begin(), fresh);
  if (!frames.empty() && end_before && frames.front()->sequence > *end_before) {
    for (Tally* tally : {&all_, &run_})
      tally->losses.AddMissing(frames.front()->sequence - *end_before);
    std::cerr << absl::StrFormat(
        "warning: frames %d to %d are missing, because they came while no named reader "
        "(--reader) was keeping them\n",
        *end_before, frames.front()->sequence - 1);
  }
  for (const FrameHandle& frame : frames) {
    latest_.entries.push_back(EntryFor(frame, files_.cutter().numbering()));
  }
  absl::Status written;
  for (const RunCutter::Piece& piece : files_.cutter().Cut(latest_.entries, batch.events)) {
    if (written.ok() && ended_runs_ < limits_.runs) written = Write(piece);
  }
  // Its place is the next batch's.
  if (earlier_.released < earlier_.appended) written.Update(FinishWriting());
  return written;
}

absl::Status Recorder::Write(const RunCutter::Piece& piece) {
  if (files_.sink() == nullptr) RDMAD_RETURN_IF_ERROR(files_.OpenNext());
  const auto entries = std::span(latest_.entries).subspan(piece.begin, piece.end - piece.begin);
  absl::Status written = files_.sink()->Append(entries, piece.events, [&] {
    const FrameHandle& first = latest_.frames[piece.begin];
    // Pages are copies, with their integrity as it was after the copying.
    return first->kind == v1::Frame::PAGE || first.intact()
               ? absl::OkStatus()
               : absl::AbortedError("the reader was deleted, or another client has taken it over");
  });
  latest_.appended += entries.size();
  for (const Event& event : piece.events) {
    for (Tally* tally : {&all_, &run_}) tally->losses.Add(event);
  }
  if (limits_.sync || piece.ends_run) written.Update(FinishWriting());
  ReleaseWritten();
  return written.ok() && piece.ends_run ? EndRun() : written;
}

absl::Status Recorder::FinishWriting() {
  if (files_.sink() == nullptr) return absl::OkStatus();
  absl::Status written = limits_.sync ? files_.sink()->Sync() : files_.sink()->Flush();
  ReleaseWritten();
  return written;
}

void Recorder::ReleaseWritten() {
  const recording::Sink& sink = *files_.sink();
  const uint64_t end = limits_.sync ? sink.durable_sequence() : sink.written_sequence();
  const uint64_t array_bytes = sink.array_bytes();
  for (Held* held : {&earlier_, &latest_}) {
    for (; held->released < held->appended; ++held->released) {
      const recording::Entry& entry = held->entries[held->released];
      if (entry.record.sequence >= end) return;
      for (Tally* tally : {&all_, &run_}) {
        ++tally->frames;
        tally->bytes += entry.payload.size();
        tally->losses.AddWritten(entry, array_bytes);
      }
      held->frames[held->released].Release();
    }
  }
}

absl::Status Recorder::EndRun() {
  // A run that an earlier recorder has written whole is not one of this one's.
  if (!files_.has_pattern() || run_.frames > 0 || files_.sink()->frame_count() == 0) ++ended_runs_;
  absl::Status closed = files_.CloseRun();
  if (files_.has_pattern()) {
    PrintTally(run_, recording::QuotePath(files_.path()) + ": ", "",
               {{"path", Printable(files_.path().native())},
                {"totalFrameCount", files_.last_frame_count()}});
  }
  run_ = {};
  return closed;
}

void Recorder::ShowProgress(Clock::time_point now) {
  if (!is_terminal_ || now < shown_at_ + kProgressInterval) return;
  const uint64_t lost = all_.losses.lost_count();
  std::cerr << absl::StrFormat(
      "\r\033[K%d frames, %s, %.0f s: %s%s", all_.frames, FormatBytes(all_.bytes),
      std::chrono::duration<double>(now - start_).count(),
      FormatRate(all_.frames - shown_frames_, all_.bytes - shown_bytes_, now - shown_at_),
      lost > 0 ? absl::StrFormat("; %d lost", lost) : "");
  shown_at_ = now;
  shown_frames_ = all_.frames;
  shown_bytes_ = all_.bytes;
}

void Recorder::ClearProgress() const {
  if (shown_at_ != start_) std::cerr << "\r\033[K";
}

void Recorder::PrintTally(const Tally& tally, const std::string& lead, const std::string& trail,
                          Json summary) const {
  ClearProgress();
  const LossTally& losses = tally.losses;
  if (session_.json) {
    summary["frameCount"] = tally.frames;
    summary["byteCount"] = tally.bytes;
    summary["missingCount"] = losses.missing_count();
    summary["damagedCount"] = losses.damaged_count();
    losses.AddTo(summary);
    std::cout << summary.dump() << std::endl;
    return;
  }
  const auto if_any = [](uint64_t count, const char* what) {
    return count > 0 ? absl::StrFormat(", %d %s", count, what) : "";
  };
  const std::string time = summary.contains("seconds")
                               ? absl::StrFormat(", in %.1f s", summary["seconds"].get<double>())
                               : "";
  std::cout << absl::StrFormat("%s%d frames, %s%s; %d missing%s%s%s", lead, tally.frames,
                               FormatBytes(tally.bytes), time, losses.missing_count(),
                               if_any(losses.lost_count() - losses.missing_count(), "lost"),
                               if_any(losses.damaged_count(), "damaged"), trail)
            << std::endl;
}

void Recorder::PrintSummary(const absl::Status& outcome) const {
  ClearProgress();
  Json summary = {{"seconds", Seconds(Clock::now() - start_)}};
  const EndpointLosses since_created =
      EndpointLosses::Report(session_, name_, subscription_.attachment().endpoint_id(), outcome);
  summary["droppedPacketCount"] = since_created.dropped_packets;
  summary["counterMissingCount"] = since_created.skipped_counts;
  const bool has_runs = files_.has_pattern();
  const uint64_t count = has_runs ? ended_runs_ : files_.last_frame_count();
  summary[has_runs ? "runCount" : "totalFrameCount"] = count;
  PrintTally(all_, "recorded ",
             has_runs ? absl::StrFormat("; %d runs", count)
                      : absl::StrFormat("; the recording has %d frames", count),
             std::move(summary));
}

}  // namespace rdmad::cli
