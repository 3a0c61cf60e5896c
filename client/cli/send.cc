#include <memory>

#include "absl/strings/str_format.h"
#include "client/cli/flags.h"
#include "client/cli/peer.h"
#include "client/pattern.h"
#include "dataplane/base/status.h"
#include "dataplane/base/text.h"

namespace rdmad::cli {
namespace {

constexpr uint32_t kDefaultFrameBytes = 4096;

struct SendFlags {
  std::string name;
  uint64_t count = 1000;
  std::optional<uint32_t> frame_bytes;
  uint8_t channel = 0;
  std::optional<uint64_t> rate;
  PeerFlags peer;
};

class PatternSource final : public FrameSource {
 public:
  PatternSource(const SendFlags& flags, uint32_t frame_bytes)
      : flags_(flags), frame_bytes_(frame_bytes) {}

  absl::StatusOr<std::optional<Planned>> Next() override {
    if (number_ == flags_.count) return std::nullopt;
    immediate_ = PatternImmediate(number_, flags_.channel);
    return Planned{frame_bytes_, immediate_, DueAt(number_++, flags_.rate)};
  }

  void Fill(std::span<std::byte> payload) override { FillPattern(immediate_, payload); }

 private:
  const SendFlags& flags_;
  const uint32_t frame_bytes_;
  uint64_t number_ = 0;
  uint32_t immediate_ = 0;
};

absl::Status Run(const Session& session, const SendFlags& flags) {
  RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint target, session.client.GetEndpoint(flags.name));
  const uint32_t frame_bytes =
      flags.frame_bytes.value_or(std::min<uint64_t>(kDefaultFrameBytes, target.slot_bytes()));
  if (frame_bytes > target.slot_bytes()) {
    return absl::InvalidArgumentError(
        absl::StrFormat("--size is %d bytes, but the slots of %s hold %d; send less, or create the "
                        "endpoint with a larger --slot-bytes",
                        frame_bytes, Quote(flags.name), target.slot_bytes()));
  }
  PatternSource source(flags, frame_bytes);
  return SendAsPeer(session, flags.peer, target, source, frame_bytes);
}

}  // namespace

Command SendCommand() {
  const auto flags = std::make_shared<SendFlags>();
  std::vector<Flag> declared = {
      NameArgument([=](auto& name) { flags->name = name; }),
      NumberFlag("--count", "Frames (default: 1000)", {0, INT64_MAX},
                 [=](auto n) { flags->count = n; }),
      BytesFlag("--size", "Of each frame (default: 4KiB, or the slot if that is smaller)", {},
                [=](auto n) { flags->frame_bytes = n; }),
      NumberFlag("--channel", "Default: 0", {0, UINT8_MAX}, [=](auto n) { flags->channel = n; }),
      NumberFlag("--rate", "Frames per second (default: as fast as they are taken)", {.least = 1},
                 [=](auto n) { flags->rate = n; }),
  };
  flags->peer.Declare(declared);
  return {"send", "Connect to an endpoint as a remote peer, send it a test pattern, and reset it",
          std::move(declared), [=](const Session& session) { return Run(session, *flags); }};
}

}  // namespace rdmad::cli
