#include "server/connections/users.h"

#include <grp.h>
#include <pwd.h>

#include <algorithm>
#include <array>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"

namespace rdmad {
namespace {

// Many times what a line of /etc/passwd takes.
constexpr size_t kUserEntryBytes = 16 << 10;

absl::StatusOr<uid_t> FindUser(const std::string& name) {
  if (const passwd* found = getpwnam(name.c_str())) return found->pw_uid;
  if (const auto number = ParseNumber(name); number.ok() && *number < UINT32_MAX) return *number;
  return absl::InvalidArgumentError("there is no user " + Quote(name) +
                                    "; give a user's name or number, @ and a group's, or *");
}

}  // namespace

absl::StatusOr<LocalUser> LocalUser::Find(uid_t id) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, kUserEntryBytes> room;
  const int error = getpwuid_r(id, &entry, room.data(), room.size(), &found);
  if (error == EMFILE || error == ENFILE || error == ENOMEM) {
    return SystemError(error, "cannot look up a caller's user");
  }
  if (found == nullptr) return LocalUser{.id = id};
  std::vector<gid_t> groups;
  for (int count = 0; getgrouplist(entry.pw_name, entry.pw_gid, groups.data(), &count) < 0 ||
                      static_cast<size_t>(count) < groups.size();) {
    groups.resize(count);
  }
  return LocalUser{.id = id, .name = entry.pw_name, .groups = {groups.begin(), groups.end()}};
}

std::string LocalUser::ToString() const {
  return name.empty() ? absl::StrFormat("uid %d", id)
                      : absl::StrFormat("user %s (uid %d)", Quote(name), id);
}

absl::StatusOr<gid_t> FindGroup(const std::string& name) {
  if (const group* found = getgrnam(name.c_str())) return found->gr_gid;
  if (const auto number = ParseNumber(name); number.ok() && *number < UINT32_MAX) return *number;
  return absl::InvalidArgumentError("there is no group " + Quote(name) + "; make it with groupadd");
}

std::string GroupName(gid_t id) {
  const group* const found = getgrgid(id);
  return found != nullptr ? Printable(found->gr_name) : std::to_string(id);
}

absl::Status UserList::Add(const std::string& entry) {
  if (entry == "*") {
    has_anyone_ = true;
  } else if (entry.starts_with('@')) {
    RDMAD_ASSIGN_OR_RETURN(const gid_t group, FindGroup(entry.substr(1)));
    AddGroup(group);
  } else {
    RDMAD_ASSIGN_OR_RETURN(const uid_t user, FindUser(entry));
    AddUser(user);
  }
  return absl::OkStatus();
}

bool UserList::Contains(const LocalUser* user) const {
  if (has_anyone_ || user == nullptr) return has_anyone_;
  return users_.contains(user->id) ||
         std::ranges::any_of(groups_, [&](gid_t group) { return user->groups.contains(group); });
}

}  // namespace rdmad
