// What the kernel drops before a socket could count it, in this whole network namespace.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace rdmad {

struct IpDrops {
  static IpDrops Read();

  // Datagrams whose fragments never all came, or found no room.
  uint64_t failed_reassemblies = 0;
  uint64_t reverse_path = 0;
  // See ReceiveLosses.
  std::map<std::string, uint64_t> in_nics;
};

// The datagrams that are waiting for fragments now.
uint64_t UnfinishedReassemblies();

enum class ReversePathFilter { kOff, kStrict, kLoose };

// What rp_filter does to the IPv4 packets that come on that interface.
ReversePathFilter ReversePathFilterOf(const std::string& interface);

}  // namespace rdmad
