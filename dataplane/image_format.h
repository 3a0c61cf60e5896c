// How a sender cuts its images into packets. The API's Image message describes each member, and
// errors name them as it does.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/bit_field.h"

namespace rdmad {

// What a frame's bytes are an array of. The data plane uses only the sizes.
struct ArrayFormat {
  bool operator==(const ArrayFormat&) const = default;

  // 0 without a shape.
  uint64_t bytes() const {
    uint64_t product = shape.empty() ? 0 : element_bytes;
    for (const uint64_t length : shape) product *= length;
    return product;
  }

  // As NumPy names it. Empty if none was given.
  std::string dtype;
  uint32_t element_bytes = 1;
  std::vector<uint64_t> shape;
};

struct ImageFormat {
  struct Field {
    enum class Source { kHeader, kSpeadItem, kImmediate, kChannel };
    bool operator==(const Field&) const = default;

    std::string name;
    Source source = Source::kHeader;
    // Or the SPEAD item's ID.
    uint64_t offset = 0;
    uint32_t bytes = 0;
    bool little_endian = false;
    // All of them if it is empty.
    BitField bits;
  };

  struct Condition {
    bool operator==(const Condition&) const = default;

    std::string field;
    uint64_t value = 0;
  };

  struct Numbering {
    bool operator==(const Numbering&) const = default;

    std::string field;
    uint64_t divisor = 1;
    std::string high_field;
    uint64_t factor = 0;
    bool skips_zero = false;
    bool may_skip = false;
  };

  struct Axis {
    bool operator==(const Axis&) const = default;

    std::string field;
    uint64_t first = 0;
    uint64_t divisor = 1;
    // These two follow from the sizes if they are 0.
    uint64_t count = 0;
    uint64_t stride_bytes = 0;
    bool modulo = false;
    bool rounds_down = false;
    bool is_offset = false;
  };

  struct Readout {
    bool operator==(const Readout&) const = default;

    uint64_t first = 0;
    uint64_t count = 0;
    uint64_t period = 0;
  };

  bool operator==(const ImageFormat&) const = default;

  uint32_t header_bytes = 0;
  std::optional<uint32_t> payload_offset_bytes;
  bool spead = false;
  std::vector<Field> fields;
  std::vector<Condition> match;
  std::vector<Condition> ignore;
  Numbering frame;
  std::vector<Axis> axes;
  uint64_t packet_bytes = 0;
  std::optional<Readout> readout;
  uint32_t fill = 0;
  std::optional<uint32_t> window;
  std::chrono::nanoseconds timeout = std::chrono::milliseconds(500);
  bool drops_incomplete = false;
  uint32_t workers = 1;
};

// Packets are counted once their image is closed.
struct ImageStats {
  uint64_t packets = 0;
  uint64_t missing_packets = 0;
  uint64_t ignored_packets = 0;
  uint64_t restarts = 0;
  // Of `packets`, about how many the kernel has put straight into their places.
  uint64_t uncopied_packets = 0;
  // Why the last packet was dropped as unmatched or as a misfit, and when. Empty if none was.
  std::string last_fault;
  int64_t last_fault_ns = 0;
};

}  // namespace rdmad
