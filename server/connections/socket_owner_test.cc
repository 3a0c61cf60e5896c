#include "server/connections/socket_owner.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/sockets.h"
#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

TEST(SocketOwner, OneThatItsOwnerHasClosedDoesNotPassForRoots) {
  const UniqueFd listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in any_port{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  ASSERT_EQ(bind(listener.get(), reinterpret_cast<const sockaddr*>(&any_port), sizeof(any_port)),
            0);
  ASSERT_EQ(listen(listener.get(), 1), 0);
  const SocketAddress address = Need(BoundAddress(listener));
  UniqueFd caller(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  ASSERT_EQ(connect(caller.get(), &address.generic, sizeof(address.ipv4)), 0);
  const UniqueFd connection(accept(listener.get(), nullptr, nullptr));

  EXPECT_EQ(Need(TcpPeerOwner(connection.get())), geteuid());
  caller = {};
  EXPECT_THAT(TcpPeerOwner(connection.get()).status().message(),
              testing::HasSubstr("does not say whose socket"));
}

}  // namespace
}  // namespace rdmad
