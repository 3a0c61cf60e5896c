#pragma once

#include "diagnosis/observation.h"
#include "diagnosis/report.h"

namespace rdmad::diagnosis {

// Frames that are lost, damaged or in doubt, though no packet was counted as dropped.
void CheckFrames(const Watch& watch, Report& report);

}  // namespace rdmad::diagnosis
