#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <span>

#include "base/udp_address.h"
#include "recording/disk.h"
#include "recording/index.h"

namespace rdmad::recording {

struct Entry {
  uint64_t stored_bytes() const { return payload.size() + image_record.size(); }
  bool IsShorterThan(uint64_t array_bytes) const {
    return payload.size() < array_bytes &&
           record.tail.kind != static_cast<uint8_t>(FrameKind::kNotice);
  }

  // The writer fills in the offset, length, checksum, number and seal.
  IndexRecord record;
  std::span<const std::byte> payload;
  // Where a datagram went, if its channel does not say.
  std::optional<UdpAddress> destination;
  // Empty unless it is an image.
  std::span<const std::byte> image_record;
  // The sender's.
  std::optional<uint64_t> frame_number;
};

// Where a recorder puts one endpoint's frames, in order.
class Sink {
 public:
  // Can still refuse frames once their payloads have been read.
  using Confirm = std::function<absl::Status()>;

  virtual ~Sink() = default;

  // It has done with the payloads when it returns, but may still be writing them. After a failure,
  // which may be an earlier call's, the files are whole and the counts are of what they have. The
  // `events` are those before, among and after the frames, for a format that has room for them.
  virtual absl::Status Append(std::span<const Entry> entries, std::span<const Event> events,
                              const Confirm& confirm) = 0;
  // Waits until all is written.
  virtual absl::Status Flush() { return absl::OkStatus(); }
  // Leaves the files finished, also after a failure. It does not wait for the disk.
  virtual absl::Status Close() = 0;
  // Waits until all is durable.
  absl::Status Sync() {
    absl::Status synced = Flush();
    synced.Update(disk_.syncer->Wait());
    return synced;
  }

  // A frame that is shorter is padded, and marked as damaged.
  virtual uint64_t array_bytes() const { return 0; }
  virtual const Path& current_path() const = 0;
  // These two are of all that it has taken.
  virtual uint64_t frame_count() const = 0;
  virtual uint64_t end_sequence() const = 0;
  // The frames below this outlast the process.
  virtual uint64_t written_sequence() const { return end_sequence(); }
  // The frames below this outlast a power cut. It follows by itself within about a second.
  uint64_t durable_sequence() const {
    return std::min(written_sequence(), disk_.syncer->durable_sequence());
  }

 protected:
  explicit Sink(Disk& disk) : disk_(disk) {}
  Disk& disk() const { return disk_; }

 private:
  Disk& disk_;
};

}  // namespace rdmad::recording
