#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <string_view>
#include "dataplane/engine_counters.h"
#include "dataplane/image_format.h"
#include "dataplane/reader_stats.h"

namespace rdmad {

// Of a counter that a sender puts in its frames.
struct GapStats {
  // Steps forward that skipped values, and how many values those were.
  uint64_t gaps = 0;
  uint64_t missing = 0;
  // Frames that were repeated or late, and fresh starts.
  uint64_t backward_steps = 0;
};

struct FramingStats {
  uint64_t damaged = 0;
  // WRITEs whose immediate named a page that the region lacks.
  uint64_t unknown_pages = 0;
  // Pages that were written again before a lossless reader had released them.
  std::optional<uint64_t> reused_pages;
  std::optional<GapStats> counter;
  // These three count frames that are UNKNOWN: pages that a device's peer may write again at once,
  // frames that failed their CRC before any had matched, and a device's UC frames without a CRC.
  uint64_t unguarded_pages = 0;
  uint64_t unmatched_crcs = 0;
  uint64_t missing_crcs = 0;
};

// A kind of event that has told the readers of a loss, or of the chance of one.
struct ToldLoss {
  std::string_view reason;
  std::string_view advice;
  // Since the Unix epoch.
  int64_t last_ns = 0;
};

// Counts since the endpoint was created; a reset does not clear them.
struct EndpointStats {
  uint64_t frame_count = 0;
  uint64_t byte_count = 0;
  // Since the Unix epoch, and 0 for never.
  int64_t last_frame_ns = 0;
  // Frames whose slot was reused though no reader had got them, or of a lossless one released them.
  uint64_t unread_count = 0;
  // SENDs and WRITEs that the peer has acknowledged, or on UC that have left.
  uint64_t sent_count = 0;
  uint64_t sent_byte_count = 0;
  uint64_t read_byte_count = 0;
  FramingStats framing;
  std::optional<ImageStats> image;
  EngineCounters engine;
  // For UDP: the datagrams of each destination, and the longest datagram that did not fit a slot.
  std::vector<uint64_t> destination_frames;
  uint64_t longest_too_large = 0;
  std::vector<ReaderStats> readers;
  std::vector<ToldLoss> told_losses;
  // For RC on a device: the port's count of duplicates when frames were last seen to follow it.
  std::optional<uint64_t> port_duplicates_before;
};

}  // namespace rdmad
