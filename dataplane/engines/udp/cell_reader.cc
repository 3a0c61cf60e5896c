#include "dataplane/engines/udp/cell_reader.h"

#include <netinet/udp.h>

#include <cstring>

namespace rdmad::udp {
namespace {

void ReadControl(msghdr& header, Cell& cell) {
  for (cmsghdr* item = CMSG_FIRSTHDR(&header); item != nullptr; item = CMSG_NXTHDR(&header, item)) {
    if (item->cmsg_level == IPPROTO_UDP && item->cmsg_type == UDP_GRO) {
      std::memcpy(&cell.segment_bytes, CMSG_DATA(item), sizeof(cell.segment_bytes));
    } else if (item->cmsg_level == SOL_SOCKET && item->cmsg_type == SCM_TIMESTAMPNS) {
      timespec time{};
      std::memcpy(&time, CMSG_DATA(item), sizeof(time));
      cell.time_ns = time.tv_sec * 1'000'000'000 + time.tv_nsec;
    }
  }
}

}  // namespace

std::vector<Cell> CellsIn(std::span<std::byte> memory) {
  std::vector<Cell> cells(memory.size() / kCellBytes);
  for (size_t i = 0; i < cells.size(); ++i) cells[i].bytes = &memory[i * kCellBytes];
  return cells;
}

size_t CellReader::Read(int fd, std::span<Cell> cells, const Diversion& diversion) {
  const size_t room = std::min(cells.size(), kBatchSize);
  for (size_t i = 0; i < room; ++i) {
    Envelope& envelope = envelopes_[i];
    std::byte* const bytes = cells[i].bytes;
    const bool is_diverted = i < diversion.places.size();
    envelope.buffers[0] = {bytes, is_diverted ? diversion.header_bytes : kCellBytes};
    if (is_diverted) {
      const std::span<std::byte> place = diversion.places[i];
      const size_t used = diversion.header_bytes + place.size();
      envelope.buffers[1] = {place.data(), place.size()};
      envelope.buffers[2] = {bytes + used, kCellBytes - used};
    }
    headers_[i].msg_hdr = {.msg_name = &envelope.sender,
                           .msg_namelen = sizeof(envelope.sender),
                           .msg_iov = envelope.buffers.data(),
                           .msg_iovlen = is_diverted ? envelope.buffers.size() : 1,
                           .msg_control = envelope.control.data(),
                           .msg_controllen = envelope.control.size()};
  }
  const size_t got = std::max(recvmmsg(fd, headers_.data(), room, 0, nullptr), 0);
  for (size_t i = 0; i < got; ++i) {
    Cell& cell = cells[i];
    cell.segment_bytes = cell.length = headers_[i].msg_len;
    cell.source = {envelopes_[i].sender.host(), envelopes_[i].sender.port()};
    ReadControl(headers_[i].msg_hdr, cell);
  }
  return got;
}

}  // namespace rdmad::udp
