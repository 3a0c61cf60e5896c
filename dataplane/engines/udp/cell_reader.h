#pragma once

#include <sys/socket.h>

#include <array>
#include <span>

#include "base/socket_address.h"
#include "base/udp_address.h"
#include "dataplane/engines/settings.h"
#include "dataplane/message.h"

namespace rdmad::udp {

// What one receive has brought: a datagram, or a run of them that the kernel has merged.
struct Cell {
  std::byte* bytes = nullptr;
  uint32_t length = 0;
  // Of each datagram but the last.
  uint32_t segment_bytes = 0;
  int64_t time_ns = 0;
  UdpAddress source;
};

// Cuts `memory` into cells of kCellBytes.
std::vector<Cell> CellsIn(std::span<std::byte> memory);

// Reads a socket that has UDP_GRO. For one thread.
class CellReader {
 public:
  // For the first cells: where the bytes after a header go. They leave a gap in the cell.
  struct Diversion {
    uint32_t header_bytes = 0;
    std::span<const std::span<std::byte>> places;
  };

  // Returns how many it has filled, of at most kBatchSize.
  size_t Read(int fd, std::span<Cell> cells, const Diversion& diversion);

 private:
  struct Envelope {
    std::array<iovec, 3> buffers{};
    SocketAddress sender;
    alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof(timespec)) +
                                               2 * CMSG_SPACE(sizeof(uint32_t))> control{};
  };

  std::array<mmsghdr, kBatchSize> headers_{};
  std::array<Envelope, kBatchSize> envelopes_;
};

}  // namespace rdmad::udp
