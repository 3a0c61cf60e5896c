#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rdmad::recording {

// What the user says of a run.
struct Metadatum {
  bool operator==(const Metadatum&) const = default;

  // A slash parts the names of groups.
  std::string key;
  std::string value;
  // Otherwise it is stored as a number if it looks like one.
  bool is_text = false;
};

// What a recording is to hold. Rogue's format keeps only the layout.
struct Contents {
  // The API's Layout as JSON, or empty.
  std::string layout;
  // With an image's record.
  uint64_t longest_frame = 0;
  bool has_frame_numbers = false;
  bool has_sources = false;
  bool has_sender_metadata = false;
  bool is_compressed = false;
  // The API's Endpoint as JSON, or empty.
  std::string settings;
  std::vector<Metadatum> metadata;
};

}  // namespace rdmad::recording
