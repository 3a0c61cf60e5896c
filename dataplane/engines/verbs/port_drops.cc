#include "dataplane/engines/verbs/port_drops.h"

#include <array>
#include <fstream>
#include <optional>
#include <string_view>
#include <utility>

namespace rdmad::verbs {
namespace {

// Of mlx5, bnxt_re, and InfiniBand's own.
constexpr std::array<std::string_view, 5> kDropCounters = {
    "hw_counters/out_of_buffer", "hw_counters/rx_icrc_encapsulated", "hw_counters/rx_out_of_buffer",
    "hw_counters/rx_roce_discards", "counters/port_rcv_errors"};

std::optional<uint64_t> ReadCount(const std::filesystem::path& path) {
  uint64_t value = 0;
  return std::ifstream(path) >> value ? std::optional(value) : std::nullopt;
}

}  // namespace

PortDrops::PortDrops(const std::string& device, uint8_t port_number) {
  const std::filesystem::path port = std::filesystem::path("/sys/class/infiniband") / device /
                                     "ports" / std::to_string(port_number);
  for (const std::string_view name : kDropCounters) {
    if (const auto value = ReadCount(port / name)) {
      counters_.push_back({port / name, *value});
    }
  }
}

bool PortDrops::Look() {
  bool risen = false;
  for (Watched& counter : counters_) {
    const uint64_t value = ReadCount(counter.path).value_or(counter.value);
    risen |= value > std::exchange(counter.value, value);
  }
  return risen;
}

}  // namespace rdmad::verbs
