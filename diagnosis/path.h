#pragma once

#include "diagnosis/observation.h"
#include "diagnosis/report.h"

namespace rdmad::diagnosis {

// The way between the sender and the endpoint's socket or device, as far as this host shows it.
void CheckPath(const Watch& watch, Report& report);

}  // namespace rdmad::diagnosis
