#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "base/bit_field.h"
#include "rdmad/v1/endpoint.pb.h"
#include "recording/sink.h"

namespace rdmad::cli {

// How an endpoint's sender numbers its frames: in its images, its counter, or its metadata.
class Numbering {
 public:
  static absl::StatusOr<Numbering> Of(const v1::Endpoint& endpoint);

  bool exists() const { return source_ != Source::kNone; }
  // Whether each destination counts for itself.
  bool has_several() const { return has_several_; }
  // Whether a number that is left out is no loss.
  bool may_skip() const { return may_skip_; }

  std::optional<uint64_t> NumberOf(const recording::Entry& entry) const;
  // How far `to` lies after `from`, by the shorter way round.
  int64_t Distance(uint64_t from, uint64_t to) const;
  uint64_t Before(uint64_t number, uint64_t steps) const;

 private:
  enum class Source { kNone, kImage, kImmediate, kPayload, kMetadata };

  Source source_ = Source::kNone;
  // 0 stands for 2^64.
  uint64_t modulus_ = 0;
  bool has_several_ = false;
  bool may_skip_ = false;
  BitField bits_;
  v1::Options options_;
};

}  // namespace rdmad::cli
