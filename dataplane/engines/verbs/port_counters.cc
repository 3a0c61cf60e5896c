#include "dataplane/engines/verbs/port_counters.h"

#include <algorithm>
#include <fstream>

#include "base/files.h"
#include "base/text.h"
#include "dataplane/engines/verbs/discovery.h"

namespace rdmad::verbs {
namespace {

using CounterMeaning = std::pair<std::string_view, uint64_t PortTally::*>;

constexpr CounterMeaning kCounterMeanings[] = {
    // InfiniBand's own.
    {"port_rcv_errors", &PortTally::dropped},
    // mlx5.
    {"duplicate_request", &PortTally::duplicates},
    {"out_of_buffer", &PortTally::dropped},
    {"out_of_buffer", &PortTally::rnr_naks_sent},
    {"out_of_sequence", &PortTally::out_of_sequence},
    {"rnr_nak_retry_err", &PortTally::rnr_naks_received},
    {"rx_icrc_encapsulated", &PortTally::dropped},
    // bnxt_re.
    {"dup_req", &PortTally::duplicates},
    {"oos_drop_count", &PortTally::out_of_sequence},
    {"rnr_naks_rcvd", &PortTally::rnr_naks_received},
    {"rx_out_of_buffer", &PortTally::dropped},
    {"rx_out_of_buffer", &PortTally::rnr_naks_sent},
    {"rx_roce_discards", &PortTally::dropped},
    // rxe, whose duplicates are named as mlx5's.
    {"out_of_seq_request", &PortTally::out_of_sequence},
    {"rcvd_rnr_err", &PortTally::rnr_naks_received},
    {"send_rnr_err", &PortTally::rnr_naks_sent},
};

std::vector<std::filesystem::path> CounterFiles(const std::string& device, uint8_t port) {
  std::vector<std::filesystem::path> files;
  for (const char* kind : {"counters", "hw_counters"}) {
    for (auto& file : ListFolder(SysfsDevices() / device / "ports" / std::to_string(port) / kind)) {
      // That one is a setting.
      if (file.filename() != "lifespan") files.push_back(std::move(file));
    }
  }
  return files;
}

void ReadInto(PortCounters& counters, const std::vector<std::filesystem::path>& files) {
  for (const auto& file : files) {
    if (uint64_t count = 0; std::ifstream(file) >> count) {
      counters[Printable(file.filename().native())] = count;
    }
  }
}

}  // namespace

PortCounters ReadPortCounters(const std::string& device, uint8_t port) {
  PortCounters counters;
  ReadInto(counters, CounterFiles(device, port));
  return counters;
}

PortTally TallyOf(const PortCounters& counters) {
  PortTally tally;
  for (const auto& [name, sum] : kCounterMeanings) {
    if (const auto found = counters.find(std::string(name)); found != counters.end()) {
      tally.*sum += found->second;
    }
  }
  return tally;
}

PortTallier::PortTallier(const std::string& device, uint8_t port)
    : files_(CounterFiles(device, port)) {
  std::erase_if(files_, [](const std::filesystem::path& file) {
    return std::ranges::count(kCounterMeanings, file.filename().native(), &CounterMeaning::first) ==
           0;
  });
}

PortTally PortTallier::Read(Clock::duration age) {
  if (const Clock::time_point now = Clock::now(); !read_at_ || now - *read_at_ >= age) {
    ReadInto(counters_, files_);
    read_at_ = now;
  }
  return TallyOf(counters_);
}

}  // namespace rdmad::verbs
