// The C++ client of rdmad: start at rdmad::Client.
#pragma once

#include "base/status.h"
#include "base/version.h"
#include "client/cpp/client.h"
