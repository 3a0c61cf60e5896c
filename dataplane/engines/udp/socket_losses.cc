#include "dataplane/engines/udp/socket_losses.h"

#include "base/sockets.h"

namespace rdmad::udp {

void SocketLosses::NoteStarved() {
  read_since_starved_ = 0;
  if (!is_blocked_) is_blocked_ = sockets_.TrySetBlocked(true).has_value();
}

void SocketLosses::NoteRead(uint64_t datagrams, bool are_empty) {
  // A drop that no datagram follows shows only by asking.
  on_loss_();
  read_since_starved_ += datagrams;
  // If the sockets stay full though receives do not run out, the worker is what is too slow.
  if (!is_blocked_ || !(are_empty || read_since_starved_ > uint64_t{4} * depth_)) return;
  if (const std::optional<uint64_t> drops = sockets_.TrySetBlocked(false)) {
    is_blocked_ = false;
    blocked_drops_ = *drops;
  }
}

Loss SocketLosses::Before(uint8_t destination, uint32_t drops) {
  uint32_t& told = told_by_socket_[destination];
  const auto more = static_cast<int32_t>(drops - told);
  if (more <= 0) return {};
  told = drops;
  told_ += more;
  const bool was_blocked = is_blocked_ || told_as_blocked_ < blocked_drops_;
  if (was_blocked) told_as_blocked_ += more;
  return {.cause = was_blocked ? Drop::kReaderBlocking : Drop::kSocketOverflow,
          .certain = static_cast<uint64_t>(more),
          .destination = destination};
}

void SocketLosses::Report(bool is_final, absl::FunctionRef<void(const Loss&)> tell) {
  const auto tell_any = [&](const Loss& loss) {
    if (loss.certain > 0) tell(loss);
  };
  for (size_t i = 0; !is_final && i < told_by_socket_.size(); ++i) {
    // Otherwise the datagrams that wait come first, and reading those asks for another report.
    const SocketMemory memory = MemoryOf(sockets_.sockets()[i].get());
    if (memory.waiting_bytes == 0) tell_any(Before(i, memory.drops));
  }
  if (!is_final) return;
  const DestinationSockets::Counts counts = sockets_.counts();
  const uint64_t all = counts.kernel_drops + counts.blocked_drops;
  const uint64_t untold = all - std::min(all, told_);
  const uint64_t blocked =
      std::min(untold, counts.blocked_drops - std::min(counts.blocked_drops, told_as_blocked_));
  tell_any({.cause = Drop::kDiscarded,
            .certain = counts.discarded - std::exchange(told_as_discarded_, counts.discarded)});
  tell_any({.cause = Drop::kReaderBlocking, .certain = blocked});
  tell_any({.cause = Drop::kSocketOverflow, .certain = untold - blocked});
  told_ = all;
  told_as_blocked_ = blocked_drops_ = counts.blocked_drops;
}

}  // namespace rdmad::udp
