#include "client/cli/commands/frame_tally.h"

#include <algorithm>
#include <cstring>

#include "base/copy.h"
#include "client/cli/emulators/image_pattern.h"
#include "client/cli/emulators/pattern.h"
#include "profiles/formats.h"

namespace rdmad::cli {
namespace {

// The packets that a readout leaves out have one length.
bool HasImagePattern(const FrameImage& image, std::span<const std::byte> payload) {
  const auto array = profiles::ParseArray(image.layout().dtype(), image.layout().shape());
  if (!array.ok() || array->bytes() != payload.size()) return false;
  std::vector<std::byte> wanted(payload.size());
  FillImagePattern(*array, image.frame_number(), wanted);
  const size_t packet_bytes = payload.size() / image.packet_count();
  for (uint32_t i = 0; i < image.packet_count(); ++i) {
    if (!image.has_packet(i))
      CopyAll(payload.subspan(i * packet_bytes, packet_bytes), &wanted[i * packet_bytes]);
  }
  return std::memcmp(wanted.data(), payload.data(), payload.size()) == 0;
}

bool HasPattern(const FrameInfo& frame, std::span<const std::byte> payload) {
  if (frame.image != nullptr)
    return frame.integrity == v1::Frame::DAMAGED || HasImagePattern(*frame.image, payload);
  if (!frame.immediate || payload.size() != frame.length) return false;
  if (frame.metadata == nullptr) return MatchesPattern(*frame.immediate, payload);
  const uint64_t written = frame.metadata->written_bytes();
  return written <= payload.size() &&
         MatchesPattern(PagePatternKey(frame.metadata->frame_number()), payload.first(written));
}

}  // namespace

void FrameTally::Add(const FrameInfo& frame, std::span<const std::byte> payload, bool verify) {
  last_time_ns = frame.receive_time_ns;
  if (frames++ == 0) first_time_ns = last_time_ns;
  bytes += frame.length;
  damaged += frame.integrity == v1::Frame::DAMAGED;
  wrong += verify && !HasPattern(frame, payload);
}

}  // namespace rdmad::cli
