#pragma once

#include <vector>

#include "client/cli/emulators/diffraction.h"
#include "client/cli/emulators/frame_sender.h"
#include "dataplane/images/plan.h"

namespace rdmad::cli {

// Cuts images of the test pattern into packets, as the sender that a description is of would.
class ImageSource final : public FrameSource {
 public:
  struct Run {
    uint64_t count = 0;
    uint64_t first_frame = 1;
    // Packets a second.
    std::optional<double> packet_rate;
    bool diffraction = false;
  };

  ImageSource(images::Plan plan, ArrayFormat array, const Run& run);

  uint32_t longest_packet() const;
  uint64_t sent_images() const { return sent_ / order_.size(); }
  uint64_t messages_per_frame() const override { return order_.size(); }
  absl::StatusOr<std::optional<Planned>> Next() override;
  void Fill(std::span<std::byte> payload) override;

 private:
  void ChooseValues(uint32_t index);
  void WriteHeader(Planned& planned);
  void WriteSpeadHeader(uint32_t index);

  const images::Plan plan_;
  const ArrayFormat array_;
  const Run run_;
  // The packets of one image, as they are sent.
  std::vector<uint32_t> order_;
  uint64_t sent_ = 0;
  uint64_t number_;
  std::vector<std::byte> image_;
  std::optional<Diffraction> diffraction_;
  // These three are of the packet at hand. The first is by field.
  std::vector<std::optional<uint64_t>> values_;
  std::vector<std::byte> header_;
  std::span<const std::byte> payload_;
};

}  // namespace rdmad::cli
