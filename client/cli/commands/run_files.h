#pragma once

#include <memory>
#include <optional>

#include "client/cli/commands/file_flags.h"
#include "client/cli/commands/run_cutter.h"
#include "client/cli/commands/run_pattern.h"
#include "client/cpp/subscription.h"
#include "recording/writer.h"

namespace rdmad::cli {

// The files of one `record`: a single recording, or with a pattern one for each run.
class RunFiles {
 public:
  enum class Format { kRogue, kHdf5, kPcap };

  struct Options {
    recording::Path path;
    // By default it follows from the name.
    std::optional<Format> format;
    FileFlags flags;
    bool resume = false;
    std::string reader;
    RunRules rules;
  };

  // A refusal changes no file. With a pattern, a run's file is made for its first frame.
  static absl::StatusOr<std::unique_ptr<RunFiles>> Open(const Options& options,
                                                        const v1::Endpoint& endpoint,
                                                        std::optional<RunPattern> pattern,
                                                        Numbering numbering);

  bool has_pattern() const { return pattern_.has_value(); }
  RunCutter& cutter() { return cutter_; }
  // Null between runs.
  recording::Sink* sink() const { return sink_.get(); }
  // These two are of the present run, or else the last.
  const recording::Path& path() const { return path_; }
  uint64_t last_frame_count() const { return last_frame_count_; }
  // After the last frame that any run has. Nothing before the first.
  std::optional<uint64_t> end_sequence() const;
  // The recording that an earlier recorder had begun, if any.
  const std::optional<recording::Path>& resumed() const { return resumed_; }
  // Where a named reader is to go on.
  const std::optional<SubscribeOptions::Resume>& resume() const { return resume_; }
  const recording::PartFormat& part_format() const { return *part_format_; }

  absl::Status OpenNext();
  absl::Status CloseRun();
  absl::Status AwaitDisk() const { return disk_.syncer->Wait(); }

 private:
  using IfExists = recording::Writer::IfExists;

  RunFiles(const Options& options, const v1::Endpoint& endpoint, std::optional<RunPattern> pattern,
           Numbering numbering, recording::Disk disk);

  absl::Status ChooseFormat();
  absl::Status Describe();
  absl::Status OpenFirstRun();
  absl::Status MendEarlierRuns();
  absl::Status Mend(const recording::Path& path);
  bool IsUnfinished(uint64_t number) const;
  // Nothing unless that run is of this endpoint.
  std::optional<uint64_t> FirstSequenceOf(uint64_t number) const;
  uint64_t FindLatestRun() const;
  absl::Status Resume();
  absl::Status OpenSink(IfExists if_exists);
  absl::Status OpenPcap();
  // Shows the cutter a recording of this endpoint, if that is one.
  // Returns the events after the last frame.
  absl::StatusOr<std::vector<Event>> Replay(const recording::Path& path);

  const Options& options_;
  const v1::Endpoint& endpoint_;
  const std::optional<RunPattern> pattern_;
  RunCutter cutter_;
  recording::Disk disk_;
  Format format_ = Format::kRogue;
  const recording::PartFormat* part_format_ = &recording::RogueFormat();
  recording::Writer::Options writer_;

  // The present run's, and the one that the next will follow.
  uint64_t number_ = 0;
  uint64_t highest_ = 0;
  recording::Path path_;
  std::unique_ptr<recording::Sink> sink_;
  uint64_t last_frame_count_ = 0;
  std::optional<uint64_t> earlier_end_;
  std::optional<recording::Path> resumed_;
  std::optional<SubscribeOptions::Resume> resume_;
};

}  // namespace rdmad::cli
