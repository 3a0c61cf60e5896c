#include "net/interfaces.h"

#include <sched.h>

#include <fstream>

#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

// Leaves the process in a network namespace of its own.
int MtuOfPortInNamespace() {
  const uid_t user = getuid();
  if (unshare(CLONE_NEWNET | (user == 0 ? 0 : CLONE_NEWUSER)) != 0) return 0;
  if (user != 0) std::ofstream("/proc/self/uid_map") << "0 " << user << " 1" << std::flush;
  // A veth pair stands in for a port and its VLAN, which not every kernel has.
  if (std::system("PATH=$PATH:/sbin; "
                  "ip link add name port address 2:0:0:0:0:1 mtu 9000 type veth "
                  "peer name vlan address 2:0:0:0:0:1 mtu 1500 && "
                  "ip address add 192.0.2.1/24 dev vlan") != 0) {
    return 0;
  }
  const NetworkInterface link = *Need(FindInterface(Need(Gid::Parse("192.0.2.1"))));
  return static_cast<int>(link.mtu_bytes == 1500 ? Need(LargestMtuOfPort(link)) : 0);
}

TEST(InterfacesDeathTest, APortCarriesMoreThanItsVlan) {
  EXPECT_EXIT(std::_Exit(MtuOfPortInNamespace() / 1000), testing::ExitedWithCode(9), "");
}

}  // namespace
}  // namespace rdmad
