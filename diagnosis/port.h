// What the counters say that a device keeps only for its whole port.
#pragma once

#include "diagnosis/observation.h"
#include "diagnosis/report.h"

namespace rdmad::diagnosis {

// The soft engine counts these for each endpoint.
void CheckRnr(const Watch& watch, Report& report);
void CheckWholePort(const Watch& watch, Report& report);

}  // namespace rdmad::diagnosis
