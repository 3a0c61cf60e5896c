#pragma once

#include "dataplane/dataplane.h"
#include "rdmad/v1/diagnosis.pb.h"

namespace rdmad::diagnosis {

// Whether this process, with its limits and permissions, could serve endpoints as `config` says.
v1::Diagnosis DiagnoseHost(const Dataplane::Config& config);

}  // namespace rdmad::diagnosis
