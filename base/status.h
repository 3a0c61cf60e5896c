#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define RDMAD_RETURN_IF_ERROR(expression)                                   \
  do {                                                                      \
    if (absl::Status checked = (expression); !checked.ok()) return checked; \
  } while (false)

#define RDMAD_CONCAT_INNER(a, b) a##b
#define RDMAD_CONCAT(a, b) RDMAD_CONCAT_INNER(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define RDMAD_ASSIGN_OR_RETURN_INNER(result, target, expression) \
  auto result = (expression);                                    \
  if (!result.ok()) return std::move(result).status();           \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define RDMAD_ASSIGN_OR_RETURN(target, expression) \
  RDMAD_ASSIGN_OR_RETURN_INNER(RDMAD_CONCAT(result_, __LINE__), target, expression)

namespace rdmad {

// "`what`: <the text of `error`>; `cure`", with the code that suits the errno value `error`.
absl::Status SystemError(int error, std::string_view what, std::string_view cure = "");

// The same error, with `context` and a colon before the message.
absl::Status WithContext(std::string_view context, const absl::Status& status);

// Marks an error as being about the field at `path` in a request, like "options.mtu_bytes" or
// "readers[2]", so that a file's line can be named for it.
absl::Status AboutField(std::string_view path, absl::Status status);
// The same, and leads the message with the path.
absl::Status InField(std::string_view path, const absl::Status& status);
absl::Status InvalidField(std::string_view path, std::string_view message);
// Empty unless it is marked.
std::string FieldOf(const absl::Status& status);

// Marks an error that the host may cure by itself, as when an address or a device appears.
absl::Status NotYet(absl::Status status);
bool IsNotYet(const absl::Status& status);

// Marks an error that says only that the device lacks an ability.
absl::Status Unsupported(absl::Status status);
bool IsUnsupported(const absl::Status& status);

// For numbers from outside; `field` names the number in the error.
absl::Status CheckRange(std::string_view field, uint64_t value, uint64_t least, uint64_t most);

}  // namespace rdmad
