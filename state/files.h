// The files in which endpoints outlive their daemon; docs/restarts.md describes them. Every release
// reads all that an earlier one left, so a change needs a new version and a reader for the old.
#pragma once

#include <sys/types.h>

#include <array>
#include <filesystem>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace rdmad::state {

using Path = std::filesystem::path;

inline constexpr uint32_t kVersion = 1;

// An endpoint's files are named by its id and one of these. A region has the id of the endpoint
// that made it, and may be shared. It and the slots are links if they have huge pages.
inline constexpr std::string_view kSettings = ".endpoint";
inline constexpr std::string_view kCursors = ".readers";
inline constexpr std::string_view kSlots = ".slots";
inline constexpr std::string_view kRegion = ".region";
// A group's table has the group's name between the id and this.
inline constexpr std::string_view kGroup = ".group";
// In place of the slots, after a clean stop with nothing pending.
inline constexpr std::string_view kParked = ".parked";
// Why a daemon has not brought it back.
inline constexpr std::string_view kSetAside = ".aside";
// Is added to the name of a file that is not yet whole.
inline constexpr std::string_view kUnfinished = ".new";

Path FileOf(const Path& folder, uint64_t id, std::string_view ending);
// Beside the file of `cursors`.
Path TableOf(const Path& cursors, std::string_view group);
// Whether anything has that name, if only a broken link.
bool Exists(const Path& path);

// One daemon's, under its --shm-dir.
struct Folder {
  static std::string NameFor(uid_t user, std::string_view daemon_name);
  // In the order of their paths.
  static std::vector<Folder> FindAll(const Path& shm_dir);

  // Whether a daemon is running on it.
  bool IsInUse() const;

  Path path;
  std::string daemon_name;
  uid_t owner = 0;
};

// The folder on hugetlbfs that goes with `folder`.
std::string HugePageFolderName(const Path& folder);

// The endpoints that have any file there but a region, the newest first.
std::set<uint64_t, std::greater<>> FindEndpoints(const Path& folder);

// With the huge pages that it is a link to.
absl::Status RemoveFile(const Path& path);
// But not its region. What is left by a crash on the way is known for litter.
absl::Status RemoveEndpoint(const Path& folder, uint64_t id);
// Those whose file names are not among `wanted`.
absl::Status RemoveRegions(const Path& folder, const std::set<std::string>& wanted);

// Replaces the file in one step. The folder's group may read it.
absl::Status Replace(const Path& path, std::string_view content);

// Begins each file but the slots and regions.
struct Preamble {
  // `sealed` is the part of the file that never changes.
  static Preamble For(std::string_view sealed);
  // The rest of the file, which has not been checked against the seal.
  static absl::StatusOr<std::string> ReadPast(const Path& path, Preamble& preamble);

  std::array<char, 8> magic = {'R', 'D', 'M', 'A', 'D', 'S', 'T', 'A'};
  uint32_t version = kVersion;
  uint32_t seal = 0;
};

absl::Status WriteSealed(const Path& path, std::string_view content);
absl::StatusOr<std::string> ReadSealed(const Path& path);

absl::Status Corrupt(const Path& path, std::string_view what);

template <typename T>
std::string_view BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

}  // namespace rdmad::state
