#pragma once

#include "diagnosis/observation.h"
#include "diagnosis/report.h"

namespace rdmad::diagnosis {

// What the packets that were dropped say. Every drop that has lost data makes a finding.
void CheckPackets(const Watch& watch, Report& report);

}  // namespace rdmad::diagnosis
