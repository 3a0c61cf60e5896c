#pragma once

#include "diagnosis/observation.h"
#include "diagnosis/report.h"

namespace rdmad::diagnosis {

// What the packets that were dropped say. An RDMA device tells only of its whole port.
void CheckPackets(const Watch& watch, Report& report);

}  // namespace rdmad::diagnosis
