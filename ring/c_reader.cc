#include "ring/c_reader.h"

#include <cstdio>
#include <cstring>

namespace rdmad::ring {
namespace {

static_assert(sizeof(rdmad_metadata) == sizeof(FrameMetadata) &&
              sizeof(rdmad_source) == sizeof(DatagramSource));
static_assert(offsetof(rdmad_frame, overwritten) - offsetof(rdmad_frame, offset) ==
              offsetof(Frame, overwritten));

void DescribeFrames(rdmad_reader& reader) {
  const Payloads& payloads = reader.attachments.current()->payloads();
  const std::vector<Row>& rows = reader.batch.rows;
  if (reader.frames.size() < rows.size()) reader.frames.resize(rows.size());
  const char* copy = reader.has_copies ? reader.copies.data() : nullptr;
  rdmad_frame* frame = reader.frames.data();
  const bool has_losses = !reader.lost.empty();
  for (const Row& row : rows) {
    frame->sequence = row.sequence;
    frame->lost_before = has_losses ? reader.lost.Take(row.sequence) : 0;
    std::memcpy(&frame->offset, &row.frame, sizeof(Frame));
    if (row.frame.kind == FrameKind::kNotice) {
      frame->data = nullptr;
    } else if (copy != nullptr) {
      frame->data = std::exchange(copy, copy + row.frame.length);
    } else {
      frame->data = payloads.Of(row.frame).data();
    }
    ++frame;
  }
}

void DescribeEvents(rdmad_reader& reader) {
  reader.events.clear();
  for (const Event& event : reader.batch.events) {
    reader.events.push_back({event.sequence, event.time_ns, event.lost_count, event.repeat_count,
                             event.reason.c_str(), event.text.c_str(),
                             static_cast<uint8_t>(event.kind),
                             static_cast<uint8_t>(event.certainty)});
  }
  reader.lost.Add(reader.batch.events, reader.batch.missed);
}

std::string Explain(Attachment::Outcome outcome, Lease* lease) {
  if (outcome == Attachment::Outcome::kInterrupted) return "the reader was interrupted";
  if (outcome == Attachment::Outcome::kForked) {
    return "a reader does not outlast a fork; open another in the child";
  }
  return lease != nullptr ? lease->WhyOver() : "the daemon has ended the reader";
}

void Release(rdmad_reader& reader, uint64_t before) {
  reader.attachments.Release(
      before, [](Attachment& attachment, uint64_t own) { attachment.ReleaseBefore(own); });
}

// While it has no daemon.
int Rejoin(rdmad_reader& reader, std::chrono::nanoseconds timeout) {
  using Outcome = Attachment::Outcome;
  constexpr std::chrono::milliseconds kLookAtInterrupt{100};
  const auto start = std::chrono::steady_clock::now();
  for (std::chrono::nanoseconds left = timeout; reader.error.empty();) {
    if (reader.process != getpid() || reader.is_interrupted) {
      reader.error =
          Explain(reader.is_interrupted ? Outcome::kInterrupted : Outcome::kForked, nullptr);
    } else if (auto next = reader.lease->Rejoin(
                   reader.attachments.point(),
                   std::min<std::chrono::nanoseconds>(left, kLookAtInterrupt), reader.error)) {
      Release(reader, reader.attachments.Resume(std::move(next)));
      if (reader.is_interrupted) reader.attachments.current()->Interrupt();
      break;
    } else if (left = timeout - (std::chrono::steady_clock::now() - start); left.count() <= 0) {
      break;
    }
  }
  return reader.error.empty() ? RDMAD_OK : RDMAD_ERROR;
}

template <typename To, typename From>
const To* ColumnOf(const std::vector<From>& column) {
  return column.empty() ? nullptr : reinterpret_cast<const To*>(column.data());
}

}  // namespace
}  // namespace rdmad::ring

using rdmad::ring::Attachment;

rdmad_reader* rdmad_ring_open(const char* ticket, char* error, size_t error_bytes) {
  rdmad::ring::Refusal refusal;
  if (std::unique_ptr<Attachment> attachment = Attachment::Open(ticket, nullptr, refusal)) {
    return new rdmad_reader{.attachments = {std::move(attachment), {}, false, false},
                            .in_place = true};
  }
  if (refusal.error != 0) refusal.what += std::string(": ") + std::strerror(refusal.error);
  std::snprintf(error, error_bytes, "%s", refusal.what.c_str());
  return nullptr;
}

void rdmad_ring_note_missed(rdmad_reader* reader, uint64_t count) {
  reader->attachments.current()->NoteMissed(count);
}

void rdmad_ring_keep_alive(rdmad_reader* reader) { reader->attachments.current()->KeepAlive(); }

int rdmad_ring_has_hung(const rdmad_reader* reader) {
  return reader->attachments.current()->has_hung();
}

void rdmad_ring_hang_up(rdmad_reader* reader) { reader->attachments.current()->HangUp(); }

void rdmad_reader_close(rdmad_reader* reader) {
  // gRPC is the parent's, and must be left alone.
  if (reader != nullptr && reader->process != getpid()) {
    static_cast<void>(reader->lease.release());  // NOLINT(bugprone-unused-return-value)
  }
  delete reader;
}

int rdmad_reader_read(rdmad_reader* reader, rdmad_batch* batch, size_t most_frames,
                      int64_t timeout_ns) {
  *batch = {};
  if (reader->attachments.HasHungInEarlierSeat()) reader->error = rdmad::ring::kHungInEarlierSeat;
  if (!reader->error.empty()) return RDMAD_ERROR;
  if (reader->attachments.current() == nullptr) {
    return rdmad::ring::Rejoin(*reader, std::chrono::nanoseconds(std::max<int64_t>(timeout_ns, 0)));
  }
  Attachment& attachment = *reader->attachments.current();
  reader->has_copies =
      !reader->in_place && (!attachment.terms().is_waited_for || attachment.payloads().has_pages());
  const rdmad::ring::Batch& read = reader->batch;
  const Attachment::Outcome outcome =
      attachment.Read(reader->batch, {.most_frames = most_frames,
                                      .timeout = std::chrono::nanoseconds(timeout_ns),
                                      .copies = reader->has_copies ? &reader->copies : nullptr});
  if (outcome != Attachment::Outcome::kRead) {
    reader->error = rdmad::ring::Explain(outcome, reader->lease.get());
    if (!reader->error.empty()) return RDMAD_ERROR;
    reader->batch.rows.clear();
    reader->attachments.Retire();
    return RDMAD_OK;
  }
  reader->attachments.Note(read);
  // A member's empty batch must release nothing, whatever other members have taken.
  batch->end_sequence = reader->turns != nullptr && read.rows.empty() ? 0 : read.end_sequence;
  if (reader->turns != nullptr && !read.rows.empty()) {
    reader->turns->Note(read.rows.front().sequence, read.end_sequence);
  }
  if (read.empty()) return read.is_last ? RDMAD_END : RDMAD_OK;
  rdmad::ring::DescribeEvents(*reader);
  rdmad::ring::DescribeFrames(*reader);
  *batch = {.frames = reader->frames.data(),
            .frame_count = read.rows.size(),
            .metadata = rdmad::ring::ColumnOf<rdmad_metadata>(read.metadata),
            .sources = rdmad::ring::ColumnOf<rdmad_source>(read.sources),
            .events = reader->events.data(),
            .event_count = reader->events.size(),
            .missed = read.missed,
            .end_sequence = batch->end_sequence,
            .image_records = rdmad::ring::ColumnOf<std::byte>(read.image_records),
            .image_record_bytes = read.image_records.size() / std::max<size_t>(read.rows.size(), 1),
            .repeated = read.is_repeat};
  return RDMAD_OK;
}

void rdmad_reader_release(rdmad_reader* reader, uint64_t before_sequence) {
  rdmad::ring::Release(*reader, reader->turns != nullptr
                                    ? reader->turns->ReleaseBefore(before_sequence)
                                    : before_sequence);
}

int rdmad_reader_check(const rdmad_reader* reader, size_t index) {
  const rdmad::ring::Batch& batch = reader->batch;
  if (index >= batch.rows.size()) return RDMAD_UNKNOWN;
  return static_cast<int>(
      reader->has_copies
          ? batch.rows[index].frame.integrity
          : reader->attachments.current()->payloads().IntegrityInPlace(batch, index));
}

int rdmad_reader_prepare_to_wait(rdmad_reader* reader) {
  Attachment* const attachment = reader->attachments.current();
  return attachment != nullptr ? attachment->PrepareToWait() : reader->lease->RejoinTimer();
}

void rdmad_reader_interrupt(rdmad_reader* reader) {
  reader->is_interrupted = true;
  reader->attachments.With([](Attachment& attachment) { attachment.Interrupt(); });
}

const char* rdmad_reader_error(const rdmad_reader* reader) { return reader->error.c_str(); }
