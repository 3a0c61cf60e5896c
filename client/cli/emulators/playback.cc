#include "client/cli/emulators/playback.h"

#include <algorithm>
#include <iostream>

#include "absl/strings/str_format.h"
#include "base/copy.h"
#include "base/status.h"
#include "recording/hdf5/hdf5_format.h"
#include "recording/index.h"
#include "recording/pcap_reader.h"
#include "recording/reader.h"

namespace rdmad::cli {
namespace {

// Keeps the sum of pauses from overflowing, whatever times a file has.
constexpr uint64_t kLatestDueNs = INT64_MAX / 4;
// Channels are recorded in turns, so times go to and fro. A longer step back is a clock being set.
constexpr uint64_t kLongestDisorderNs = 1'000'000'000;

class RecordingPlayback final : public Playback {
 public:
  RecordingPlayback(const Options& options, std::unique_ptr<recording::Reader> reader)
      : Playback(options), reader_(std::move(reader)) {}

  absl::StatusOr<std::optional<Planned>> Next() override {
    std::optional<recording::RecordedFrame> frame;
    do {
      RDMAD_ASSIGN_OR_RETURN(frame, reader_->Next());
      if (!frame) return std::nullopt;
      damaged_ += frame->record.is_damaged();
    } while (frame->record.is_damaged() && !options().include_damaged);
    const recording::IndexRecord& record = frame->record;
    if (record.image()) NoteImage();
    unknown_ += record.integrity == static_cast<uint8_t>(Integrity::kUnknown);
    Planned planned{.length = record.frame_length(),
                    .due = Take(frame->payload.first(
                                    std::min<size_t>(frame->payload.size(), record.frame_length())),
                                frame->indexed ? std::optional(record.time_ns) : std::nullopt),
                    .remote_offset = PageOffsetOf(record)};
    if (!frame->indexed) {
      planned.immediate = record.channel;
    } else if ((record.flags & record.kHasImmediate) != 0) {
      planned.immediate = record.immediate;
    }
    return planned;
  }

  absl::Status Verdict() const override { return reader_->findings().Verdict(); }

 private:
  absl::Status Remark() const override {
    if (survey().frames > 0 && !has_times() && !options().rate && !options().flat_out) {
      std::cerr << "without an index the frames have no times, so they go flat out; see --rate\n";
    }
    if (damaged_ > 0) {
      std::cerr << absl::StrFormat("warning: %d frames are marked DAMAGED, and %s\n", damaged_,
                                   options().include_damaged
                                       ? "will arrive without that mark"
                                       : "are left out; --include-damaged sends them");
    }
    if (unknown_ > 0) {
      std::cerr << absl::StrFormat(
          "warning: %d frames are marked UNKNOWN, and will arrive without that mark\n", unknown_);
    }
    return absl::OkStatus();
  }

  std::optional<uint64_t> PageOffsetOf(const recording::IndexRecord& record) const {
    const v1::Region& region = options().region;
    const uint32_t page = options().page_bits.Extract(record.immediate);
    const bool fits = region.remote_write() && (record.flags & record.kHasImmediate) != 0 &&
                      record.length == region.page_bytes() && page < region.page_count();
    return fits ? std::optional(page * region.page_bytes()) : std::nullopt;
  }

  const std::unique_ptr<recording::Reader> reader_;
  uint64_t damaged_ = 0;
  uint64_t unknown_ = 0;
};

class CapturePlayback final : public Playback {
 public:
  CapturePlayback(const Options& options, std::unique_ptr<recording::PcapReader> reader)
      : Playback(options), reader_(std::move(reader)) {}

  absl::StatusOr<std::optional<Planned>> Next() override {
    const std::optional<recording::PcapReader::Packet> packet = reader_->Next();
    if (!packet) return std::nullopt;
    return Planned{.length = static_cast<uint32_t>(packet->payload.size()),
                   .due = Take(packet->payload, packet->time_ns)};
  }

  absl::Status Verdict() const override { return reader_->Verdict(); }

 private:
  absl::Status Remark() const override {
    if (survey().frames == 0) {
      return absl::NotFoundError(
          absl::StrFormat("%s has no UDP datagram%s; `tshark -r` shows what it has",
                          recording::QuotePath(options().path),
                          options().filter.empty() ? "" : " that passes the filter"));
    }
    if (const uint64_t others = reader_->other_protocol_count(); others > 0) {
      std::cerr << absl::StrFormat("note: %d packets are not UDP, and are left out\n", others);
    }
    return absl::OkStatus();
  }

  const std::unique_ptr<recording::PcapReader> reader_;
};

absl::StatusOr<std::unique_ptr<Playback>> OpenPass(const Playback::Options& options,
                                                   bool read_payloads) {
  if (recording::IsPcap(options.path)) {
    RDMAD_ASSIGN_OR_RETURN(auto reader, recording::PcapReader::Open(options.path, options.filter));
    return std::make_unique<CapturePlayback>(options, std::move(reader));
  }
  if (const std::set<uint32_t> parts = recording::FindParts(options.path);
      !parts.empty() && !recording::Exists(options.path) &&
      recording::IsPcap(recording::PartPath(options.path, *parts.begin()))) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s is in %d pcap files; name one of them, or join them first with `mergecap -a`",
        recording::QuotePath(options.path), parts.size()));
  }
  RDMAD_ASSIGN_OR_RETURN(
      auto reader, recording::Reader::Open(recording::FormatOfExisting(options.path), options.path,
                                           read_payloads));
  if (!options.filter.empty()) {
    return absl::InvalidArgumentError("--filter is for a pcap or pcapng file; leave it out");
  }
  return std::make_unique<RecordingPlayback>(options, std::move(reader));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Playback>> Playback::Open(const Options& options) {
  RDMAD_ASSIGN_OR_RETURN(const auto first, OpenPass(options, /*read_payloads=*/false));
  Survey& survey = first->survey_;
  for (;; ++survey.frames) {
    RDMAD_ASSIGN_OR_RETURN(const std::optional<Planned> frame, first->Next());
    if (!frame) break;
    survey.longest = std::max(survey.longest, frame->length);
    if (!frame->remote_offset)
      survey.longest_message = std::max(survey.longest_message, frame->length);
  }
  if (survey.frames == 0) RDMAD_RETURN_IF_ERROR(first->Verdict());
  RDMAD_RETURN_IF_ERROR(first->Remark());
  RDMAD_ASSIGN_OR_RETURN(auto second, OpenPass(options, /*read_payloads=*/true));
  second->survey_ = survey;
  return second;
}

void Playback::Fill(std::span<std::byte> payload) { CopyAll(payload_, payload.begin()); }

std::chrono::nanoseconds Playback::Take(std::span<const std::byte> payload,
                                        std::optional<int64_t> time_ns) {
  payload_ = payload;
  if (time_ns) {
    const auto now = static_cast<uint64_t>(*time_ns);
    const auto latest = static_cast<uint64_t>(latest_time_ns_.value_or(*time_ns));
    const bool is_later = *time_ns >= static_cast<int64_t>(latest);
    if (is_later) elapsed_ns_ += std::min(now - latest, kLatestDueNs - elapsed_ns_);
    if (is_later || latest - now > kLongestDisorderNs) latest_time_ns_ = time_ns;
  }
  if (options_.rate || options_.flat_out) return DueAt(number_++, options_.rate);
  return std::chrono::nanoseconds(elapsed_ns_);
}

}  // namespace rdmad::cli
