#include <rdmad/reader.h>

#include <iostream>

#include "base/status.h"
#include "tests/bench/probes/probes.h"

namespace rdmad::probe {
namespace {

using CReader = std::unique_ptr<rdmad_reader, decltype(&rdmad_reader_close)>;

absl::StatusOr<CReader> OpenInC(const rdmad_reader_options& options) {
  std::array<char, 512> error{};
  CReader reader(rdmad_reader_open("bench", &options, error.data(), error.size()),
                 rdmad_reader_close);
  if (reader == nullptr) return absl::UnavailableError(error.data());
  std::cout << "watching" << std::endl;
  return reader;
}

// Gives `take` each frame of "bench" as the reader "r", and releases it.
template <typename Take>
absl::Status ReadInC(const Settings& settings, int64_t timeout_ns, Take take) {
  RDMAD_ASSIGN_OR_RETURN(const CReader reader,
                         OpenInC({.server = settings.server.c_str(), .reader = "r"}));
  rdmad_batch batch;
  for (uint64_t next = 0; next < settings.count;) {
    if (rdmad_reader_read(reader.get(), &batch, SIZE_MAX, timeout_ns) != RDMAD_OK) {
      return absl::UnavailableError(rdmad_reader_error(reader.get()));
    }
    if (batch.frame_count == 0) continue;
    for (const rdmad_frame& frame : std::span(batch.frames, batch.frame_count)) {
      if (frame.sequence != next++) return absl::DataLossError("a frame is missing");
      take(frame);
    }
    rdmad_reader_release(reader.get(), batch.end_sequence);
  }
  return absl::OkStatus();
}

void PrintSummary(uint64_t frames, uint64_t bytes) {
  std::cout << "{\"frameCount\": " << frames << ", \"byteCount\": " << bytes << "}" << std::endl;
}

}  // namespace

absl::Status DrainRing(const Settings& settings) {
  uint64_t bytes = 0;
  RDMAD_RETURN_IF_ERROR(
      ReadInC(settings, RDMAD_FOREVER, [&](const rdmad_frame& frame) { bytes += frame.length; }));
  PrintSummary(settings.count, bytes);
  return absl::OkStatus();
}

absl::Status DrainAsMember(const Settings& settings) {
  RDMAD_ASSIGN_OR_RETURN(const CReader reader,
                         OpenInC({.server = settings.server.c_str(), .group = "g"}));
  uint64_t frames = 0;
  uint64_t bytes = 0;
  rdmad_batch batch;
  int status = RDMAD_OK;
  while ((status = rdmad_reader_read(reader.get(), &batch, SIZE_MAX, RDMAD_FOREVER)) == RDMAD_OK) {
    for (const rdmad_frame& frame : std::span(batch.frames, batch.frame_count)) {
      bytes += frame.length;
    }
    frames += batch.frame_count;
    rdmad_reader_release(reader.get(), batch.end_sequence);
  }
  if (status != RDMAD_END) return absl::UnavailableError(rdmad_reader_error(reader.get()));
  PrintSummary(frames, bytes);
  return absl::OkStatus();
}

absl::Status TimeRing(const Settings& settings) {
  std::vector<int64_t> ages;
  ages.reserve(settings.count);
  RDMAD_RETURN_IF_ERROR(ReadInC(
      settings, settings.polls ? 0 : RDMAD_FOREVER,
      [&](const rdmad_frame& frame) { ages.push_back(UnixNanos() - frame.receive_time_ns); }));
  PrintLatencies(ages);
  return absl::OkStatus();
}

absl::Status CopyBatches(const Settings& settings) {
  RDMAD_ASSIGN_OR_RETURN(const auto client, Client::Create(settings.server));
  // As `rdmactl watch` has it.
  RDMAD_ASSIGN_OR_RETURN(
      const auto frames,
      client->Subscribe("bench", {.reader = "r", .gather_time = std::chrono::milliseconds(50)}));
  std::cout << "watching" << std::endl;
  std::vector<std::byte> copies;
  uint64_t bytes = 0;
  for (uint64_t left = settings.count; left > 0;) {
    RDMAD_ASSIGN_OR_RETURN(const Subscription::Batch batch, frames->NextBatch());
    copies.clear();
    for (const FrameHandle& frame : batch.frames) {
      copies.insert(copies.end(), frame.payload().begin(), frame.payload().end());
    }
    bytes += copies.size();
    left -= batch.frames.size();
  }
  PrintSummary(settings.count, bytes);
  return absl::OkStatus();
}

}  // namespace rdmad::probe
