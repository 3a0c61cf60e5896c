#include "client/cli/emulators/pattern_sources.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/bit_field.h"
#include "base/copy.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/emulators/pattern.h"
#include "profiles/formats.h"

namespace rdmad::cli {
namespace {

constexpr uint32_t kDefaultFrameBytes = 4096;
constexpr uint32_t kLargestSurfFrameBytes = 4096;
constexpr uint32_t kHoloscanPacketBytes = 1408;
// In the immediate, the PSN fills what is above the page.
constexpr int kHoloscanPsnShift = 12;

struct ImmediateLayout {
  uint32_t Of(uint64_t number, uint8_t channel_number, uint64_t page_number) const {
    return page.Insert(page_number,
                       channel.Insert(channel_number, counter.Insert(number % modulus)));
  }

  BitField channel;
  BitField counter;
  uint64_t modulus = 1;
  BitField page;
};

absl::StatusOr<ImmediateLayout> LayoutOf(const PatternPlan& plan, const v1::Options& options) {
  ImmediateLayout layout;
  RDMAD_ASSIGN_OR_RETURN(layout.channel, BitField::Parse(options.channel_bits()));
  RDMAD_ASSIGN_OR_RETURN(layout.counter, BitField::Parse(options.counter_bits()));
  RDMAD_ASSIGN_OR_RETURN(layout.page, BitField::Parse(options.page_bits()));
  if (layout.counter.empty()) layout.counter = BitField(31, 8);
  const uint64_t most = layout.counter.value_count();
  layout.modulus = plan.counter_modulus.value_or(
      options.counter_modulus() != 0 ? options.counter_modulus() : most);
  RDMAD_RETURN_IF_ERROR(CheckRange("--counter-modulus", layout.modulus, 2, most));
  RDMAD_RETURN_IF_ERROR(CheckRange("--channel", plan.channel, 0, layout.channel.value_count() - 1));
  return layout;
}

absl::StatusOr<uint32_t> FrameBytes(const PatternPlan& plan, uint64_t usual, uint64_t room,
                                    std::string_view limit) {
  const uint64_t bytes = plan.frame_bytes.value_or(std::min(usual, room));
  if (bytes <= room) return bytes;
  return absl::InvalidArgumentError(
      absl::StrFormat("--size is %d bytes, but %s %d; send less", bytes, limit, room));
}

std::optional<double> FrameRate(const PatternPlan& plan, const v1::Endpoint& target,
                                uint64_t packets_per_frame) {
  if (plan.rate || target.transport() != v1::Endpoint::UC) return plan.rate;
  return kDefaultUnreliablePacketRate / packets_per_frame;
}

absl::Status NotCreatedFor(const v1::Endpoint& target, std::string_view need,
                           std::string_view flag) {
  return absl::FailedPreconditionError(
      absl::StrFormat("this kind of sender needs %s, which %s lacks; create it with %s", need,
                      Quote(target.name()), flag));
}

// One message for each frame. With places, they are WRITEs to those in turn.
class MessageSource final : public FrameSource {
 public:
  struct Places {
    uint64_t stride = 0;
    uint64_t count = 0;
  };

  MessageSource(const PatternPlan& plan, const v1::Endpoint& target, const ImmediateLayout& layout,
                uint32_t frame_bytes, std::optional<Places> places)
      : plan_(plan),
        rate_(FrameRate(plan, target, frame_bytes / (target.local().mtu_bytes() + 1) + 1)),
        layout_(layout),
        frame_bytes_(frame_bytes),
        places_(places) {}

  absl::StatusOr<std::optional<Planned>> Next() override {
    if (number_ == plan_.count) return std::nullopt;
    const uint64_t place = places_ ? number_ % places_->count : 0;
    immediate_ = layout_.Of(number_, plan_.channel, place);
    Planned planned{frame_bytes_, immediate_, DueAt(number_++, rate_)};
    if (places_) planned.remote_offset = place * places_->stride;
    return planned;
  }

  void Fill(std::span<std::byte> payload) override { FillPattern(immediate_, payload); }

 private:
  const PatternPlan plan_;
  const std::optional<double> rate_;
  const ImmediateLayout layout_;
  const uint32_t frame_bytes_;
  const std::optional<Places> places_;
  uint64_t number_ = 0;
  uint32_t immediate_ = 0;
};

// A WRITE for each packet, spread over the frame's time, and last the metadata with an immediate.
class HoloscanSource final : public FrameSource {
 public:
  HoloscanSource(const PatternPlan& plan, const v1::Endpoint& target, BitField page_bits,
                 uint32_t frame_bytes, uint32_t packet_bytes)
      : format_(profiles::ParseMetadata(target.metadata_layout())),
        count_(plan.count),
        region_(target.region()),
        page_bits_(page_bits),
        record_offset_(format_.RecordOffset(target.options().frame_bytes())),
        packet_bytes_(packet_bytes),
        data_packets_((frame_bytes + packet_bytes - 1) / packet_bytes),
        packet_rate_(FrameRate(plan, target, data_packets_ + 1).value_or(0) * (data_packets_ + 1)),
        frame_(frame_bytes) {}

  void Begin(const Address& own) override { first_psn_ = own.psn; }
  uint64_t messages_per_frame() const override { return data_packets_ + 1; }

  absl::StatusOr<std::optional<Planned>> Next() override {
    const uint64_t frame_number = packets_ / messages_per_frame();
    const uint64_t index = packets_ % messages_per_frame();
    if (frame_number == count_) return std::nullopt;
    if (index == 0) FillPattern(PagePatternKey(frame_number), frame_);
    const uint64_t page = frame_number % region_.page_count();
    Planned planned{.due = DueAt(packets_, packet_rate_)};
    uint64_t offset = index * packet_bytes_;
    if (index < data_packets_) {
      next_ = std::span(frame_).subspan(offset,
                                        std::min<size_t>(packet_bytes_, frame_.size() - offset));
    } else {
      const Psn psn = first_psn_ + static_cast<int64_t>(packets_);
      WriteRecord(frame_number, psn);
      next_ = record_;
      offset = record_offset_;
      planned.immediate = page_bits_.Insert(page, psn.value() << kHoloscanPsnShift);
    }
    ++packets_;
    planned.length = next_.size();
    planned.remote_offset = page * region_.page_bytes() + offset;
    return planned;
  }

  void Fill(std::span<std::byte> payload) override { CopyAll(next_, payload.begin()); }

 private:
  void WriteRecord(uint64_t frame_number, Psn psn) {
    const auto now = std::lldiv(UnixNanos(), std::nano::den);
    format_.Encode({.seconds = static_cast<uint64_t>(now.quot),
                    .written_bytes = frame_.size(),
                    .nanoseconds = static_cast<uint32_t>(now.rem),
                    .psn = psn.value(),
                    .crc = format_.CrcOf(frame_),
                    .frame_number = static_cast<uint32_t>(frame_number)},
                   record_);
  }

  const MetadataFormat format_;
  const uint64_t count_;
  const v1::Region region_;
  const BitField page_bits_;
  const uint64_t record_offset_;
  const uint32_t packet_bytes_;
  const uint64_t data_packets_;
  const double packet_rate_;
  Psn first_psn_;
  uint64_t packets_ = 0;
  std::vector<std::byte> frame_;
  std::vector<std::byte> record_ = std::vector<std::byte>(format_.record_bytes);
  std::span<const std::byte> next_;
};

absl::StatusOr<PatternStream> Sends(const PatternPlan& plan, const v1::Endpoint& target,
                                    ImmediateLayout layout) {
  const std::string limit = "the slots of " + Quote(target.name()) + " (--slot-bytes) hold";
  RDMAD_ASSIGN_OR_RETURN(const uint32_t bytes,
                         FrameBytes(plan, kDefaultFrameBytes, target.slot_bytes(), limit));
  layout.page = {};
  return PatternStream{std::make_unique<MessageSource>(plan, target, layout, bytes, std::nullopt),
                       bytes};
}

}  // namespace

absl::StatusOr<PatternStream> SendPattern(const PatternPlan& plan, const v1::Endpoint& target) {
  RDMAD_ASSIGN_OR_RETURN(const ImmediateLayout layout, LayoutOf(plan, target.options()));
  return Sends(plan, target, layout);
}

absl::StatusOr<PatternStream> WritePattern(const PatternPlan& plan, const v1::Endpoint& target) {
  const v1::Region& region = target.region();
  if (!region.remote_write()) {
    return NotCreatedFor(target, "a region that peers may write",
                         "--region-bytes and --remote-write");
  }
  RDMAD_ASSIGN_OR_RETURN(const ImmediateLayout layout, LayoutOf(plan, target.options()));
  const uint64_t page = region.page_bytes();
  RDMAD_ASSIGN_OR_RETURN(
      const uint32_t bytes,
      page != 0 ? FrameBytes(plan, page, page, "a page holds")
                : FrameBytes(plan, kDefaultFrameBytes, region.size_bytes(), "the region holds"));
  const uint64_t stride = page != 0 ? page : std::max(bytes, 1U);
  const MessageSource::Places places{stride, region.size_bytes() / stride};
  return PatternStream{std::make_unique<MessageSource>(plan, target, layout, bytes, places), bytes};
}

absl::StatusOr<PatternStream> SurfPattern(const PatternPlan& plan, const v1::Endpoint& target) {
  if (target.transport() != v1::Endpoint::RC) return NotCreatedFor(target, "RC", "--profile=surf");
  v1::Options firmware;
  firmware.set_channel_bits("7:0");
  firmware.set_counter_bits("31:8");
  firmware.set_counter_modulus(target.options().counter_modulus());
  firmware.set_page_bits("none");
  RDMAD_ASSIGN_OR_RETURN(const ImmediateLayout layout, LayoutOf(plan, firmware));
  const uint32_t packet = std::min(kLargestSurfFrameBytes, target.local().mtu_bytes());
  PatternPlan fitted = plan;
  RDMAD_ASSIGN_OR_RETURN(fitted.frame_bytes, FrameBytes(plan, target.slot_bytes(), packet,
                                                        "surf sends one packet, which here holds"));
  return Sends(fitted, target, layout);
}

absl::StatusOr<PatternStream> HoloscanPattern(const PatternPlan& plan, const v1::Endpoint& target) {
  const v1::Options& options = target.options();
  if (target.transport() != v1::Endpoint::UC || !target.has_metadata_layout() ||
      !target.region().remote_write()) {
    return NotCreatedFor(target, "UC and writable pages with metadata", "--profile=holoscan");
  }
  if (plan.channel != 0 || plan.counter_modulus) {
    return absl::InvalidArgumentError(
        "a Holoscan immediate has no channel or counter; leave out --channel and "
        "--counter-modulus");
  }
  RDMAD_ASSIGN_OR_RETURN(const BitField page_bits, BitField::Parse(options.page_bits()));
  RDMAD_ASSIGN_OR_RETURN(const uint32_t bytes,
                         FrameBytes(plan, options.frame_bytes(), options.frame_bytes(),
                                    "a page has room (--frame-bytes) for"));
  const uint32_t packet =
      options.packet_bytes() != 0 ? options.packet_bytes() : kHoloscanPacketBytes;
  return PatternStream{std::make_unique<HoloscanSource>(plan, target, page_bits, bytes, packet),
                       std::max(packet, target.metadata_layout().record_bytes())};
}

}  // namespace rdmad::cli
