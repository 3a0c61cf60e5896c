#pragma once

#include "diagnosis/observation.h"
#include "rdmad/v1/diagnosis.pb.h"

namespace rdmad::diagnosis {

v1::Diagnosis DiagnoseEndpoint(const Watch& watch);

}  // namespace rdmad::diagnosis
