// The users of this host, as its own databases know them.
#pragma once

#include <sys/types.h>

#include <set>
#include <string>

#include "absl/status/statusor.h"

namespace rdmad {

struct LocalUser {
  // Fails only if the databases cannot be read. A user that they lack has just a number.
  static absl::StatusOr<LocalUser> Find(uid_t id);

  // Like `user "ann" (uid 1000)`. Safe to print.
  std::string ToString() const;

  uid_t id = 0;
  std::string name;
  std::set<gid_t> groups;
};

// By its name or number.
absl::StatusOr<gid_t> FindGroup(const std::string& name);
// Safe to print.
std::string GroupName(gid_t id);

class UserList {
 public:
  // A user's name or number, "@" and a group's, or "*" for anyone.
  absl::Status Add(const std::string& entry);
  void AddUser(uid_t user) { users_.insert(user); }
  void AddGroup(gid_t group) { groups_.insert(group); }

  // Null stands for a caller whose user is not known.
  bool Contains(const LocalUser* user) const;

 private:
  bool has_anyone_ = false;
  std::set<uid_t> users_;
  std::set<gid_t> groups_;
};

// Who has which role on a listener that goes by the caller's user.
struct UserRoles {
  UserList peer;
  UserList read_only;
  UserList full;
  // The daemon's group, as refusals name it.
  std::string group;
};

}  // namespace rdmad
