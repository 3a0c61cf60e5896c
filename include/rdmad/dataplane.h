// rdmad's data plane, for use without a daemon: start at rdmad::Dataplane.
#pragma once

#include "dataplane/base/status.h"
#include "dataplane/dataplane.h"
#include "dataplane/version.h"
