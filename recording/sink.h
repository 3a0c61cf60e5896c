#pragma once

#include <functional>
#include <optional>
#include <span>

#include "base/udp_address.h"
#include "recording/index.h"

namespace rdmad::recording {

struct Entry {
  uint64_t stored_bytes() const { return payload.size() + image_record.size(); }

  // The writer fills in the offset, length, checksum, number and seal.
  IndexRecord record;
  std::span<const std::byte> payload;
  // Where a datagram went, if its channel does not say.
  std::optional<UdpAddress> destination;
  // Empty unless it is an image.
  std::span<const std::byte> image_record;
};

// Where a recorder puts one endpoint's frames, in order.
class Sink {
 public:
  // Can still refuse frames once their payloads have been read.
  using Confirm = std::function<absl::Status()>;

  virtual ~Sink() = default;

  // Whatever it returns, the frames below end_sequence() are written, and the files are whole. The
  // `events` are those before, among and after the frames, for a format that has room for them.
  virtual absl::Status Append(std::span<const Entry> entries, std::span<const Event> events,
                              const Confirm& confirm) = 0;

  virtual const Path& current_path() const = 0;
  virtual uint64_t frame_count() const = 0;
  virtual uint64_t end_sequence() const = 0;
};

}  // namespace rdmad::recording
