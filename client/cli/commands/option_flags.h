#pragma once

#include <vector>

#include "client/cli/support/command.h"
#include "rdmad/v1/options.pb.h"

namespace rdmad::cli {

// A flag for each field of `options`, made from its name, type and comment in the .proto file.
std::vector<Flag> OptionFlags(v1::Options& options);

}  // namespace rdmad::cli
