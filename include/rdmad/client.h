// The C++ client of rdmad: start at rdmad::Client.
#pragma once

#include "client/client.h"
#include "dataplane/base/status.h"
#include "dataplane/version.h"
