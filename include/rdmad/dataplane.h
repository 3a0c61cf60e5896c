// rdmad's data plane, for use without a daemon: start at rdmad::Dataplane.
#pragma once

#include "base/status.h"
#include "base/version.h"
#include "dataplane/dataplane.h"
