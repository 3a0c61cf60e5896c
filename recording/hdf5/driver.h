#pragma once

#include "recording/hdf5/library.h"

namespace rdmad::recording::hdf5 {

class Store;

// Properties with which libhdf5 takes `store` for the file, whatever its name.
Handle AccessThrough(Store& store);

}  // namespace rdmad::recording::hdf5
