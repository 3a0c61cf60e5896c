#pragma once

#include <string>

#include "dataplane/images/packet.h"
#include "dataplane/images/plan.h"
#include "dataplane/images/spead.h"

namespace rdmad::images {

// What was wrong with a packet.
struct Fault {
  enum class Kind : uint8_t { kShort, kNotSpead, kAbsent, kMatch, kZero, kAxis, kUnread, kLength };

  // Whether the packet is of another stream, and not one of this that the description fails.
  bool is_foreign() const { return kind <= Kind::kMatch; }
  std::string Explain(const Plan& plan) const;

  Kind kind = Kind::kShort;
  // Of the field, the condition, the axis or the place, by kind.
  uint32_t index = 0;
  uint64_t value = 0;
};

// Finds where a packet belongs. A piece that it gives lies within the image. For one thread.
class Locator {
 public:
  enum class Verdict { kPiece, kIgnored, kNoImage, kFault };

  explicit Locator(const Plan& plan) : plan_(plan) {}

  // With kNoImage the piece has only a number, which the sender has used for something else.
  Verdict Locate(const Packet& packet, Piece& piece);
  // These three are about the last packet.
  const Fault& fault() const { return fault_; }
  // How many packets at the start of `rest` are as long, and have the bytes that follow its piece.
  // It may tell of fewer than there are.
  size_t CountFollowers(const Piece& piece, std::span<const std::byte> rest,
                        size_t packet_bytes) const;
  // All but the mask.
  void WriteRecord(const Packet& packet, const Piece& piece, std::span<std::byte> record) const;

 private:
  std::optional<uint64_t> Value(const Packet& packet, uint32_t index) const;
  bool Need(const Packet& packet, uint32_t field, uint64_t& value);
  Verdict ReadSpead(const Packet& packet, Piece& piece);
  bool FindNumber(const Packet& packet, Piece& piece);
  bool FindPlace(const Packet& packet, Piece& piece);
  bool FindOffset(uint64_t offset, Piece& piece);
  bool Fail(Fault::Kind kind, size_t index, uint64_t value) {
    fault_ = {kind, static_cast<uint32_t>(index), value};
    return false;
  }

  const Plan& plan_;
  SpeadReader spead_;
  std::span<const std::byte> header_;
  Fault fault_;
};

}  // namespace rdmad::images
