#include "client/cli/commands/run_pattern.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "base/files.h"
#include "client/cli/support/command.h"

namespace rdmad::cli {

absl::StatusOr<std::optional<RunPattern>> RunPattern::Parse(const recording::Path& path) {
  constexpr int kWidest = 18;
  const auto find_place = [](std::string_view text) {
    return std::min(text.find("{n}"), text.find("{n:"));
  };
  if (find_place(path.native()) == std::string::npos) return std::nullopt;
  const std::string name = path.filename();
  const size_t open = find_place(name);
  const size_t close = name.find('}', open);
  RunPattern self;
  self.folder_ = path.parent_path();
  bool is_sound =
      close != std::string::npos && find_place(self.folder_.native()) == std::string::npos;
  if (is_sound) {
    self.before_ = name.substr(0, open);
    self.after_ = name.substr(close + 1);
    std::string width = name[open + 2] == ':' ? name.substr(open + 3, close - open - 3) : "1";
    if (width.ends_with('d')) width.pop_back();
    is_sound = absl::SimpleAtoi(width, &self.width_) && self.width_ > 0 && self.width_ <= kWidest &&
               find_place(self.after_) == std::string::npos && !absl::ascii_isdigit(self.after_[0]);
  }
  if (is_sound) return self;
  return UsageError(recording::QuotePath(path) +
                    " is no pattern; put {n} or {n:04} once in the file's own name, with no digit "
                    "after it");
}

recording::Path RunPattern::PathOf(uint64_t number) const {
  return folder_ / absl::StrFormat("%s%0*d%s", before_, width_, number, after_);
}

uint64_t RunPattern::FindHighest(const recording::PartFormat& format) const {
  uint64_t highest = 0;
  for (const recording::Path& path : ListFolder(folder())) {
    const std::string name = path.filename();
    if (!name.starts_with(before_)) continue;
    uint64_t number = 0;
    std::from_chars(name.data() + before_.size(), name.data() + name.size(), number);
    const recording::Path own = PathOf(number).filename();
    if (own == name || own == format.RecordingOf(name)) highest = std::max(highest, number);
  }
  return highest;
}

}  // namespace rdmad::cli
