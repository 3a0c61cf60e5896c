#include "dataplane/readers/look_back.h"

#include <optional>

#include "ring/event_reader.h"
#include "ring/racy.h"

namespace rdmad {
namespace {

// A capture reads its sockets in turn, so times go to and fro over at most so many frames.
constexpr uint64_t kLongestDisorder = 16384;

// Nothing if it is retired.
std::optional<Frame> FrameAt(const FrameLog& log, uint64_t sequence) {
  Frame frame;
  ring::ReadRacily(true, [&] { frame = log.view().frame(sequence); });
  return log.view().trailer->StillHolds(sequence) ? std::optional(frame) : std::nullopt;
}

// The first for which `is_early` is false, as it is for all that follow.
template <typename IsEarly>
uint64_t Bisect(uint64_t begin, uint64_t end, IsEarly is_early) {
  while (begin < end) {
    const uint64_t middle = begin + (end - begin) / 2;
    is_early(middle) ? begin = middle + 1 : end = middle;
  }
  return begin;
}

FoundStart FindTime(const FrameLog& log, uint64_t end, int64_t time_ns) {
  const auto is_early = [&](uint64_t sequence) {
    const std::optional<Frame> frame = FrameAt(log, sequence);
    return !frame || frame->receive_time_ns < time_ns;
  };
  const uint64_t edge = Bisect(std::min(log.oldest(), end), end, is_early);
  uint64_t first = edge - std::min(edge, kLongestDisorder);
  while (first < edge && is_early(first)) ++first;
  // Only the frame before it could show that none is lacking.
  return {.sequence = first, .is_gone = first > 0 && !FrameAt(log, first - 1)};
}

FoundStart FindBytes(const FrameLog& log, uint64_t end, uint64_t bytes) {
  for (; end > 0 && bytes > 0; --end) {
    const std::optional<Frame> frame = FrameAt(log, end - 1);
    if (!frame) return {.sequence = end, .is_gone = true};
    if (frame->payload_length() > bytes) break;
    bytes -= frame->payload_length();
  }
  return {.sequence = end};
}

FoundStart FindPlace(const FrameLog& log, uint64_t end, const Reader::Start& start) {
  using By = Reader::Start::By;
  switch (start.by) {
    case By::kSequence:
      return {.sequence = std::min(start.value, end)};
    case By::kTimeNs:
      return FindTime(log, end, static_cast<int64_t>(start.value));
    case By::kLastBytes:
      return FindBytes(log, end, start.value);
    case By::kLastCount:
      return {.sequence = end - std::min(start.value, end)};
    case By::kOldest:
      break;
  }
  return {.takes_any = true};
}

// The frame after the last whose page has been written again.
uint64_t AfterOverwritten(const FrameLog& log, uint64_t begin, uint64_t end) {
  for (; end > begin; --end) {
    const std::optional<Frame> frame = FrameAt(log, end - 1);
    if (!frame || (frame->kind == FrameKind::kPage &&
                   log.page_table().Look({end - 1, frame->offset}) == PageState::kOverwritten)) {
      break;
    }
  }
  return end;
}

}  // namespace

FoundStart FindStart(const FrameLog& log, const Reader::Start& start) {
  const uint64_t end = log.end();
  FoundStart found = FindPlace(log, end, start);
  found.KeepFrom(std::max(end - std::min(start.most_frames, end), log.oldest()));
  if (log.pages().count > 0) found.KeepFrom(AfterOverwritten(log, found.sequence, end));
  // Frames whose events are forgotten would hide their losses.
  const auto is_forgotten = [&](uint64_t sequence) {
    return !ring::EventReader::LostEarlier(log.view(), sequence);
  };
  if (is_forgotten(found.sequence)) found.KeepFrom(Bisect(found.sequence, end, is_forgotten));
  return found;
}

}  // namespace rdmad
