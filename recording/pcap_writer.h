#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "recording/pcap_handles.h"
#include "recording/sink.h"

namespace rdmad::recording {

// Writes a UDP endpoint's frames as pcap, with Ethernet, IP and UDP headers made from what is known
// of each. Every part of a rotated one is a pcap file of its own.
class PcapWriter final : public Sink {
 public:
  struct Options {
    Path path;
    // By channel.
    std::vector<UdpAddress> destinations;
    bool overwrite = false;
    // As for a Writer.
    std::optional<uint64_t> rotate_bytes;
  };

  // A refusal changes no file.
  static absl::StatusOr<std::unique_ptr<PcapWriter>> Open(Options options, Disk& disk);

  absl::Status Append(std::span<const Entry> entries, std::span<const Event> events,
                      const Confirm& confirm) override;
  absl::Status Close() override { return absl::OkStatus(); }

  const Path& current_path() const override { return file_->path(); }
  uint64_t frame_count() const override { return frame_count_; }
  uint64_t end_sequence() const override { return end_sequence_; }

 private:
  PcapWriter(Options options, Disk& disk) : Sink(disk), options_(std::move(options)) {}

  absl::Status StartEncoder();
  absl::Status ClearTheWay() const;
  absl::Status StartPart(uint32_t number);
  absl::Status Encode(const Entry& entry);
  // Encodes as many as the next write can take, and returns how many. 0 calls for a new part.
  absl::StatusOr<size_t> EncodeFitting(std::span<const Entry> entries);
  absl::Status WriteEncoded();

  const Options options_;
  // libpcap writes here and not to the file, so that a batch is written whole or not at all.
  std::vector<std::byte> encoded_;
  PcapHandle format_;
  DumperHandle dumper_;
  std::vector<std::byte> file_header_;
  std::vector<std::byte> packet_;

  std::shared_ptr<const File> file_;
  uint32_t part_ = 0;
  uint64_t file_bytes_ = 0;
  uint64_t frame_count_ = 0;
  uint64_t end_sequence_ = 0;
};

}  // namespace rdmad::recording
