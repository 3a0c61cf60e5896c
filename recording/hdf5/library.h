#pragma once

#include <hdf5.h>

#include <string_view>
#include <utility>

#include "recording/file.h"

namespace rdmad::recording::hdf5 {

// Owns anything that libhdf5 has opened. One whose call has failed is negative, and makes the calls
// that get it fail too. So a run of calls needs only one TakeFailure, at its end.
class Handle {
 public:
  Handle() = default;
  explicit Handle(hid_t id) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }  // NOLINT(google-explicit-constructor)

 private:
  hid_t id_ = H5I_INVALID_HID;
};

// Before a thread's first call. libhdf5 is for one thread at a time.
void CatchFailures();
// The first since the last time, as "cannot VERB PATH: ...".
absl::Status TakeFailure(std::string_view verb, const Path& path);

}  // namespace rdmad::recording::hdf5
