#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/gid.h"

namespace rdmad {

// What a person gives for an address. net/names.h looks it up.
struct Host {
  // Whatever Gid::Parse takes, with any "%INTERFACE" after it, or a name.
  static absl::StatusOr<Host> Parse(std::string_view text);
  bool operator==(const Host&) const = default;

  // One of these two is set. The name is an interface's or a host's.
  std::optional<Gid> address;
  std::string name;
  // The interface that the address is on, where several have it.
  std::string zone;
};

// Whether an interface or a host could be called so, and it is no address.
bool IsHostName(std::string_view text);

// Takes "%INTERFACE" off the end of `text`, and returns the name. Empty if there is none.
std::string TakeZone(std::string& text);

}  // namespace rdmad
