#pragma once

#include "recording/part_format.h"

namespace rdmad::recording {

// NeXus in HDF5. The parts of FILE.h5 are FILE_000001.h5 and so on.
const PartFormat& Hdf5Format();

// Whether it ends in .h5, .hdf5 or .nxs.
bool IsNamedAsHdf5(const Path& path);
// By what is there, since a recording of Rogue's may have any name. Otherwise by the name.
const PartFormat& FormatOfExisting(const Path& path);

}  // namespace rdmad::recording
