#include "client/cli/emulators/impaired_source.h"

#include <algorithm>

#include "base/copy.h"
#include "base/status.h"

namespace rdmad::cli {

absl::StatusOr<bool> ImpairedSource::Draw() {
  RDMAD_ASSIGN_OR_RETURN(const std::optional<Planned> planned, inner_.Next());
  if (planned) {
    Datagram datagram{*planned, std::vector<std::byte>(planned->length)};
    inner_.Fill(datagram.bytes);
    const soft::Impairer::Fate fate = impairer_.Draw(/*has_successor=*/overtaken_.empty());
    if (fate.flipped_bit && !datagram.bytes.empty()) {
      const uint64_t bit = *fate.flipped_bit % (8 * datagram.bytes.size());
      datagram.bytes[bit / 8] ^= std::byte{1} << bit % 8;
    }
    if (fate.overtaken) overtaken_.assign(fate.copies, datagram);
    if (fate.overtaken || fate.copies == 0) return true;
    ready_.insert(ready_.end(), fate.copies, datagram);
  }
  std::ranges::move(overtaken_, std::back_inserter(ready_));
  overtaken_.clear();
  return planned.has_value();
}

absl::StatusOr<std::optional<FrameSource::Planned>> ImpairedSource::Next() {
  for (bool goes_on = true; goes_on && ready_.empty();) {
    RDMAD_ASSIGN_OR_RETURN(goes_on, Draw());
  }
  if (ready_.empty()) return std::nullopt;
  given_ = std::move(ready_.front());
  ready_.pop_front();
  return given_.planned;
}

void ImpairedSource::Fill(std::span<std::byte> payload) { CopyAll(given_.bytes, payload.begin()); }

}  // namespace rdmad::cli
