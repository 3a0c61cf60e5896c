#pragma once

#include <string>
#include <utility>
#include <vector>

#include "dataplane/image_format.h"
#include "recording/hdf5/library.h"

namespace rdmad::recording::hdf5 {

// Each of these is as h5py makes it, so that it comes back as NumPy's own.
inline Handle CopyOf(hid_t type) { return Handle(H5Tcopy(type)); }
Handle TypeOf(const ArrayFormat& array);
Handle BoolType();
Handle TextType(size_t bytes);
// With no padding.
using Members = std::vector<std::pair<std::string, hid_t>>;
Handle CompoundType(const Members& members);

}  // namespace rdmad::recording::hdf5
