#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "recording/file.h"
#include "ring/event.h"

namespace rdmad::recording {

// What reading a recording has found missing or damaged. All is counted, and the first are kept.
class Findings {
 public:
  static constexpr size_t kMostKept = 1000;

  // Frames that the endpoint received, and the recorder did not.
  struct Gap {
    uint64_t first_sequence = 0;
    uint64_t count = 0;
  };

  struct Damage {
    std::string ToString() const {
      return QuotePath(path) + (is_row ? " at row " : " at offset ") + std::to_string(offset) +
             ": " + what;
    }

    Path path;
    uint64_t offset = 0;
    std::string what;
    // Whether that counts the frames of an HDF5 file, and not bytes.
    bool is_row = false;
  };

  // Gets each event, in its place among the frames.
  using OnEvent = std::function<void(const Event&)>;

  explicit Findings(OnEvent on_event = nullptr) : on_event_(std::move(on_event)) {}

  void AddEvent(const Event& event) const {
    if (on_event_) on_event_(event);
  }

  void AddDamage(const Path& path, uint64_t offset, std::string what, bool is_row = false) {
    if (damage_count_++ < kMostKept) damage_.push_back({path, offset, std::move(what), is_row});
  }

  // Takes each index record in turn. Without one, the next cannot be told to follow a gap.
  void Follow(std::optional<uint64_t> sequence) {
    if (sequence && expected_ && *sequence > *expected_) {
      missing_frames_ += *sequence - *expected_;
      if (gap_count_++ < kMostKept) gaps_.push_back({*expected_, *sequence - *expected_});
    }
    expected_ = sequence ? std::optional(*sequence + 1) : std::nullopt;
  }

  const std::vector<Gap>& gaps() const { return gaps_; }
  uint64_t gap_count() const { return gap_count_; }
  uint64_t missing_frames() const { return missing_frames_; }
  const std::vector<Damage>& damage() const { return damage_; }
  uint64_t damage_count() const { return damage_count_; }

  // OK unless there is damage. Gaps are none: the files are as they were written.
  absl::Status Verdict() const {
    if (damage_.empty()) return absl::OkStatus();
    return absl::DataLossError(
        (damage_count_ > 1 ? "damage in " + std::to_string(damage_count_) + " places, first in "
                           : "damage in ") +
        damage_.front().ToString());
  }

 private:
  const OnEvent on_event_;
  std::optional<uint64_t> expected_;
  std::vector<Gap> gaps_;
  uint64_t gap_count_ = 0;
  uint64_t missing_frames_ = 0;
  std::vector<Damage> damage_;
  uint64_t damage_count_ = 0;
};

}  // namespace rdmad::recording
