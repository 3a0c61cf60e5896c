// How a reader in another process gets at a ring. gRPC gives it a ticket. It connects to the
// daemon's socket, sends the ticket's token, and gets a Welcome with its cursor's descriptor. From
// then on a byte in either direction is a wake, and the socket's end is the end of the attachment.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <climits>
#include <string>

#include "ring/layout.h"

namespace rdmad::ring {

// A ticket is the token, and then the folder that has the socket.
inline constexpr size_t kTokenBytes = 32;
inline constexpr const char* kSocketName = "ring.socket";

// A path may be too long for a socket's address, so this names it by way of an open `folder`.
inline sockaddr_un SocketAddressIn(int folder) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  ("/proc/self/fd/" + std::to_string(folder) + "/" + kSocketName)
      .copy(address.sun_path, sizeof(address.sun_path) - 1);
  return address;
}

struct Welcome {
  static constexpr uint32_t kIsNew = 1;
  static constexpr uint32_t kIsLossless = 2;
  static constexpr uint32_t kIsWaitedFor = 4;

  uint32_t version = kVersion;
  uint32_t flags = 0;
  uint64_t endpoint_id = 0;
  uint64_t trailer_offset = 0;
  uint64_t first_sequence = 0;
  uint64_t lost_earlier = 0;
  Progress progress;
  // While frames flow, it waits for so many, but no longer than this.
  uint64_t frames_to_gather = 1;
  uint64_t gather_ns = 0;
  // Unless this is 0 it is a member, and the descriptor is that of its group's table.
  uint32_t most_held = 0;
  uint32_t seat = 0;
  // A bit for each, from the lowest of the first.
  std::array<uint64_t, Frame::kChannelCount / 64> channels{};
  // These end in a zero byte. The last is empty unless frames can be pages.
  std::array<char, 256> reader{};
  std::array<char, PATH_MAX> slots_path{};
  std::array<char, PATH_MAX> region_path{};
};

}  // namespace rdmad::ring
