#include "dataplane/engines/verbs/removal.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <map>
#include <mutex>

#include "base/unique_fd.h"

namespace rdmad::verbs {
namespace {

std::optional<ino_t> InodeAt(const std::string& path) {
  struct stat info {};
  if (stat(path.c_str(), &info) != 0) return std::nullopt;
  return info.st_ino;
}

std::pair<dev_t, ino_t> FileOf(int fd) {
  struct stat info {};
  fstat(fd, &info);
  return {info.st_dev, info.st_ino};
}

struct CmContext {
  Presence presence;
  std::pair<dev_t, ino_t> file;
  int event_fd = -1;
};

struct CmContexts {
  std::mutex mutex;
  // By their command descriptors.
  std::map<int, CmContext> all;
};

CmContexts& TheCmContexts() {
  static auto* const contexts = new CmContexts();
  return *contexts;
}

}  // namespace

Presence::Presence(const ibv_device& device) : path_(device.dev_path), inode_(InodeAt(path_)) {}

bool Presence::is_removed() const {
  // A container may have the device, and not its place in sysfs.
  if (!inode_) return false;
  const std::optional<ino_t> inode = InodeAt(path_);
  return inode ? inode != inode_ : errno == ENOENT;
}

void NoteCmContext(const ibv_context& context) {
  CmContexts& contexts = TheCmContexts();
  const std::lock_guard lock(contexts.mutex);
  const CmContext noted{Presence(*context.device), FileOf(context.cmd_fd), context.async_fd};
  const auto known = contexts.all.find(context.cmd_fd);
  if (known == contexts.all.end() || known->second.file != noted.file) {
    contexts.all.insert_or_assign(context.cmd_fd, noted);
  }
}

void ReleaseRemovedCmContexts() {
  CmContexts& contexts = TheCmContexts();
  const std::lock_guard lock(contexts.mutex);
  std::erase_if(contexts.all, [](const auto& entry) {
    const auto& [command_fd, context] = entry;
    if (!context.presence.is_removed()) return false;
    // The numbers stay taken, since librdmacm does close them once it meets a new device.
    const UniqueFd nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
    if (!nothing.valid()) return false;
    if (FileOf(command_fd) == context.file) {
      for (const int fd : {context.event_fd, command_fd}) dup3(nothing.get(), fd, O_CLOEXEC);
    }
    return true;
  });
}

}  // namespace rdmad::verbs
