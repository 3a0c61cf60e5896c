#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace rdmad {

enum class ReaderKind {
  // Never slows the sender. When it falls behind it skips ahead.
  kLossy,
  // Holds each frame until it releases it, or goes away.
  kLossless,
  // Lossless, and keeps its frames while nobody is attached to it.
  kNamed,
};

struct MemberStats {
  std::string name;
  std::string client;
  uint64_t delivered = 0;
  uint64_t held = 0;
};

struct GroupStats {
  std::vector<MemberStats> members;
  uint64_t repeated = 0;
};

// The frames since `start_sequence` are delivered + filtered + missed + pending, always.
struct ReaderStats {
  // An unnamed reader is "#" and a number.
  std::string name;
  ReaderKind kind = ReaderKind::kLossy;
  bool attached = false;
  // Who is attached.
  std::string client;
  uint64_t start_sequence = 0;
  // A lossless reader's frames count when they are released.
  uint64_t delivered = 0;
  uint64_t filtered = 0;
  uint64_t missed = 0;
  uint64_t pending = 0;
  // Releases of frames that it had not been given.
  uint64_t ignored_releases = 0;
  // Whether it holds every slot, or the page that is next, so that nothing more can arrive.
  bool blocking = false;
  // For a named one whose frames are dealt among members.
  std::optional<GroupStats> group;
};

}  // namespace rdmad
