#include "recording/hdf5/library.h"

#include <string>

#include "absl/strings/str_format.h"
#include "base/text.h"

namespace rdmad::recording::hdf5 {
namespace {

thread_local std::string first_failure;

herr_t NoteFailure(hid_t stack, void* /*data*/) {
  if (!first_failure.empty()) return 0;
  first_failure = "no cause is known";
  const auto take_innermost = [](unsigned depth, const H5E_error2_t* error, void* /*data*/) {
    if (depth == 0 && error->desc != nullptr && *error->desc != '\0') first_failure = error->desc;
    return 0;
  };
  return H5Ewalk2(stack, H5E_WALK_UPWARD, take_innermost, nullptr);
}

}  // namespace

void CatchFailures() {
  // Its handler at exit crashes on what a damaged file has left open.
  [[maybe_unused]] static const herr_t once = H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, NoteFailure, nullptr);
  first_failure.clear();
}

absl::Status TakeFailure(std::string_view verb, const Path& path) {
  if (first_failure.empty()) return absl::OkStatus();
  return absl::DataLossError(absl::StrFormat("cannot %s %s: libhdf5 says \"%s\"", verb,
                                             QuotePath(path),
                                             Printable(std::exchange(first_failure, {}))));
}

}  // namespace rdmad::recording::hdf5
