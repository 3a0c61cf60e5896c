#include "server/endpoints/send_staging.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"

namespace rdmad {
namespace {

constexpr size_t kSmallestBuffer = 4096;
// Small, because it counts against the limit on locked memory.
constexpr size_t kMostIdleBytes = 256 << 10;
constexpr size_t kMostIdleBytesOfStreams = 2 << 20;

size_t SizeOf(const SendStaging::Staged& staged) {
  return staged.buffer != nullptr ? staged.buffer->bytes().size() : 0;
}

}  // namespace

absl::StatusOr<SendStaging::Ticket> SendStaging::Stage(Endpoint& endpoint, size_t bytes) {
  const std::lock_guard lock(mutex_);
  // Rounding up makes a buffer fit the next payload too; one that will not be kept needs none.
  const size_t size = bytes == 0 || bytes > most_idle_bytes()
                          ? bytes
                          : std::bit_ceil(std::max(bytes, kSmallestBuffer));
  if (busy_.size() == kMostSends || busy_bytes_ + size > kMostBytes) {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "%d sends with %s are waiting for the peer, and the limit is %d or %s; wait for some to "
        "end, or reset the endpoint",
        busy_.size(), FormatBytes(busy_bytes_), kMostSends, FormatBytes(kMostBytes)));
  }
  if (size == 0) {
    busy_.emplace_front();
  } else if (const auto kept = std::ranges::find(idle_, size, SizeOf); kept != idle_.end()) {
    busy_.splice(busy_.begin(), idle_, kept);
    idle_bytes_ -= size;
  } else {
    RDMAD_ASSIGN_OR_RETURN(auto buffer, endpoint.AllocateSendBuffer(size));
    busy_.push_front({.buffer = std::move(buffer)});
  }
  busy_bytes_ += size;
  return busy_.begin();
}

void SendStaging::Release(Ticket ticket) {
  const std::lock_guard lock(mutex_);
  if (ticket->buffer == nullptr) {
    busy_.erase(ticket);
    return;
  }
  ticket->messages = std::vector<Message>();
  ticket->ranges = std::vector<LocalRange>();
  busy_bytes_ -= SizeOf(*ticket);
  idle_bytes_ += SizeOf(*ticket);
  idle_.splice(idle_.begin(), busy_, ticket);
  Trim();
}

void SendStaging::CountStream(int change) {
  const std::lock_guard lock(mutex_);
  stream_count_ += change;
  Trim();
}

size_t SendStaging::most_idle_bytes() const {
  return stream_count_ > 0 ? kMostIdleBytesOfStreams : kMostIdleBytes;
}

void SendStaging::Trim() {
  for (; idle_bytes_ > most_idle_bytes(); idle_.pop_back()) idle_bytes_ -= SizeOf(idle_.back());
}

}  // namespace rdmad
