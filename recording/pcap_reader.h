#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "recording/capture_file.h"
#include "recording/capture_filter.h"
#include "recording/reassembler.h"

namespace rdmad::recording {

// Whether it starts as a pcap or pcapng file does, or is named like one, and is no recording.
bool IsPcap(const Path& path);

// Gives the UDP payloads of a pcap or pcapng file, with fragments joined.
class PcapReader {
 public:
  struct Packet {
    int64_t time_ns = 0;
    // Valid until the next call.
    std::span<const std::byte> payload;
  };

  // `filter` is in tcpdump's language, or empty.
  static absl::StatusOr<std::unique_ptr<PcapReader>> Open(const Path& path,
                                                          const std::string& filter);

  // Nothing after the last, or where the file is broken.
  std::optional<Packet> Next();

  // These two tell of what has been read so far.
  uint64_t other_protocol_count() const { return other_protocols_; }
  // Fails if the file is broken, or has UDP that could not be given whole.
  absl::Status Verdict() const;

 private:
  PcapReader(Path path, CaptureFile file, CaptureFilter filter)
      : path_(std::move(path)), file_(std::move(file)), filter_(std::move(filter)) {}

  // Each returns the payload of the datagram that `packet` completes, and counts any other.
  std::optional<std::span<const std::byte>> Take(const CaptureFile::Packet& packet);
  std::optional<std::span<const std::byte>> TakeFragment(const CaptureFile::Packet& packet,
                                                         std::span<const std::byte> ip);

  const Path path_;
  CaptureFile file_;
  CaptureFilter filter_;
  Reassembler reassembler_;
  uint64_t packets_ = 0;
  uint64_t other_protocols_ = 0;
  uint64_t cut_short_ = 0;
  uint64_t malformed_ = 0;
  uint64_t on_unknown_links_ = 0;
  uint16_t unknown_link_type_ = 0;
};

}  // namespace rdmad::recording
