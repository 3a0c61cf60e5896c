#include "net/ip_stack.h"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "net/interfaces.h"

namespace rdmad {
namespace {

// From a file with a line of names above each line of values.
uint64_t InColumn(const char* path, std::string_view wanted) {
  std::ifstream file(path);
  for (std::string names, values; std::getline(file, names) && std::getline(file, values);) {
    if (names.find(wanted) == std::string::npos) continue;
    std::istringstream name_words(names);
    std::istringstream value_words(values);
    for (std::string name, value; name_words >> name && value_words >> value;) {
      if (name == wanted) return std::strtoull(value.c_str(), nullptr, 10);
    }
  }
  return 0;
}

// From a file in which the line that starts so has the value next.
uint64_t InRow(const std::string& path, std::string_view start) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(start)) return std::strtoull(line.c_str() + start.size(), nullptr, 10);
  }
  return 0;
}

}  // namespace

IpDrops IpDrops::Read() {
  return {.failed_reassemblies = InColumn("/proc/self/net/snmp", "ReasmFails") +
                                 InRow("/proc/self/net/snmp6", "Ip6ReasmFails"),
          .reverse_path = InColumn("/proc/self/net/netstat", "IPReversePathFilter"),
          .in_nics = ReceiveLosses()};
}

uint64_t UnfinishedReassemblies() {
  return InRow("/proc/self/net/sockstat", "FRAG: inuse") +
         InRow("/proc/self/net/sockstat6", "FRAG6: inuse");
}

ReversePathFilter ReversePathFilterOf(const std::string& interface) {
  const auto of = [](const std::string& name) {
    return InRow("/proc/sys/net/ipv4/conf/" + name + "/rp_filter", "");
  };
  return static_cast<ReversePathFilter>(std::min<uint64_t>(std::max(of("all"), of(interface)), 2));
}

}  // namespace rdmad
