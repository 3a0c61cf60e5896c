// A recording or a packet capture, as frames to send.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/bit_field.h"
#include "client/cli/emulators/frame_sender.h"
#include "rdmad/v1/region.pb.h"

namespace rdmad::cli {

class Playback : public FrameSource {
 public:
  struct Options {
    std::string path;
    // For a capture, in tcpdump's language.
    std::string filter;
    // Without either, frames go as they were recorded.
    std::optional<uint64_t> rate;
    bool flat_out = false;
    // Nothing on the wire could carry the mark, so by default they are left out.
    bool include_damaged = false;
    // The target's. A recording does not say which frames were pages, so those count that fit.
    v1::Region region;
    BitField page_bits;
  };

  // What a first pass over the file has found.
  struct Survey {
    uint64_t frames = 0;
    uint32_t longest = 0;
    bool has_images = false;
    uint32_t longest_message = 0;
  };

  // Says on standard error what the user would not expect.
  static absl::StatusOr<std::unique_ptr<Playback>> Open(const Options& options);

  const Survey& survey() const { return survey_; }
  // Of what has been read: fails if some of it could not be given.
  virtual absl::Status Verdict() const = 0;

  void Fill(std::span<std::byte> payload) final;

 protected:
  void NoteImage() { survey_.has_images = true; }
  explicit Playback(Options options) : options_(std::move(options)) {}

  // Makes `payload` the one to fill with, and returns when it is due.
  std::chrono::nanoseconds Take(std::span<const std::byte> payload, std::optional<int64_t> time_ns);
  // After the first pass.
  virtual absl::Status Remark() const = 0;

  const Options& options() const { return options_; }
  bool has_times() const { return latest_time_ns_.has_value(); }

 private:
  const Options options_;
  Survey survey_;
  std::span<const std::byte> payload_;
  uint64_t number_ = 0;
  std::optional<int64_t> latest_time_ns_;
  uint64_t elapsed_ns_ = 0;
};

}  // namespace rdmad::cli
