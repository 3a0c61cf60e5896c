#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "base/clock.h"
#include "client/cli/output/rates.h"
#include "rdmad/v1/control.pb.h"

namespace rdmad::cli {

// The endpoints' rates, from one listing to the next, the busiest first.
class TopTable {
 public:
  struct Screen {
    size_t columns = SIZE_MAX;
    size_t rows = SIZE_MAX;
    bool has_utf8 = false;
  };

  void Update(const v1::ListEndpointsResponse& list, Clock::time_point now,
              std::vector<std::string> troubles = {});
  // They fit the screen.
  std::vector<std::string> Lines(const Screen& screen) const;

 private:
  struct Row {
    v1::Endpoint endpoint;
    Rates rates;
    // Of frames in and out, the latest last.
    std::deque<double> history;
  };

  // By ID too, since a name may pass to another endpoint.
  std::map<std::pair<uint64_t, std::string>, Row> rows_;
  std::vector<std::string> troubles_;
  Clock::time_point updated_;
};

}  // namespace rdmad::cli
