// JSON for what is no message of the API. Text goes through Printable first, like all output.
#pragma once

#include <chrono>
#include <nlohmann/json.hpp>

namespace rdmad::cli {

using Json = nlohmann::ordered_json;

// To the microsecond.
inline double Seconds(std::chrono::duration<double> time) {
  return static_cast<double>(std::chrono::round<std::chrono::microseconds>(time).count()) / 1e6;
}

}  // namespace rdmad::cli
