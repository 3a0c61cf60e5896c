#pragma once

#include "diagnosis/observation.h"
#include "rdmad/v1/diagnosis.pb.h"

namespace rdmad::diagnosis {

v1::Diagnosis DiagnoseEndpoint(const Watch& watch);
// For one that is declared, and cannot be made yet.
v1::Diagnosis DiagnoseWaiting(const std::string& why);

}  // namespace rdmad::diagnosis
