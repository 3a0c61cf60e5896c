// The test pattern, as each kind of sender would send it.
#pragma once

#include <memory>
#include <optional>

#include "client/cli/emulators/frame_sender.h"
#include "rdmad/v1/endpoint.pb.h"

namespace rdmad::cli {

// Nothing slows a UC or UDP sender, and a stock socket buffer rides out only a few milliseconds of
// this.
inline constexpr double kDefaultUnreliablePacketRate = 20'000;

// What `rdmactl send` was asked for. What is absent follows from the target.
struct PatternPlan {
  uint64_t count = 1000;
  std::optional<uint32_t> frame_bytes;
  uint8_t channel = 0;
  std::optional<uint64_t> counter_modulus;
  // For images.
  std::optional<uint64_t> first_frame;
  bool diffraction = false;
  // Frames a second.
  std::optional<double> rate;
};

struct PatternStream {
  std::unique_ptr<FrameSource> source;
  uint32_t longest_message = 0;
};

// Each refuses a target that could not take its frames.

// A SEND for each frame.
absl::StatusOr<PatternStream> SendPattern(const PatternPlan& plan, const v1::Endpoint& target);
// A WRITE with an immediate for each frame, round the region or its pages.
absl::StatusOr<PatternStream> WritePattern(const PatternPlan& plan, const v1::Endpoint& target);
// As SLAC's surf RoCEv2Engine does.
absl::StatusOr<PatternStream> SurfPattern(const PatternPlan& plan, const v1::Endpoint& target);
// As NVIDIA's Holoscan Sensor Bridge does.
absl::StatusOr<PatternStream> HoloscanPattern(const PatternPlan& plan, const v1::Endpoint& target);

}  // namespace rdmad::cli
