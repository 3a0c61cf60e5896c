#include "base/files.h"

#include <fcntl.h>

#include <array>

#include "base/status.h"
#include "base/text.h"
#include "base/unique_fd.h"

namespace rdmad {

absl::StatusOr<std::string> ReadSmallFile(const std::filesystem::path& path, size_t most_bytes) {
  const std::string what = "cannot read " + Quote(path.native());
  const auto failure = [&] {
    return SystemError(errno, what, "name a file that this user may read");
  };
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd.valid()) return failure();
  std::string text;
  std::array<char, 16 << 10> block;
  while (text.size() <= most_bytes) {
    const ssize_t count = read(fd.get(), block.data(), block.size());
    if (count == 0) return text;
    if (count > 0) text.append(block.data(), count);
    if (count < 0 && errno != EINTR) return failure();
  }
  return absl::ResourceExhaustedError(what + ": it has more than " + FormatBytes(most_bytes));
}

std::vector<std::filesystem::path> ListFolder(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator it(folder, error), end; !error && it != end;
       it.increment(error)) {
    entries.push_back(it->path());
  }
  return entries;
}

}  // namespace rdmad
