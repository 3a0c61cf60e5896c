#include "dataplane/endpoint/loss_signs.h"

#include "net/interfaces.h"

namespace rdmad {

void PortSigns::Begin(const PortTally& tally, uint64_t frames) {
  dropped_ = tally.dropped;
  duplicates_before_ = duplicates_ = tally.duplicates;
  frames_ = frames;
  quiet_looks_.reset();
}

PortSigns::Seen PortSigns::Look(const PortTally& tally, uint64_t frames) {
  // A lost acknowledgement brings duplicates too, and frames after them if there are any.
  constexpr int kLooksOfAStop = 2;
  Seen seen{.drops = tally.dropped > std::exchange(dropped_, tally.dropped)};
  if (frames != frames_) {
    duplicates_before_ = duplicates_.load();
    quiet_looks_ = 0;
  } else if (quiet_looks_) {
    quiet_looks_ = std::min(*quiet_looks_ + 1, kLooksOfAStop);
    seen.restart = quiet_looks_ == kLooksOfAStop && tally.duplicates > duplicates_before_;
    if (seen.restart) quiet_looks_.reset();
  }
  duplicates_ = tally.duplicates;
  frames_ = frames;
  return seen;
}

bool LinkSigns::Look(const std::set<std::string>& interfaces) {
  for (const std::string& name : interfaces) {
    if (!name.empty()) links_.try_emplace(name);
  }
  bool is_back = false;
  for (auto& [name, link] : links_) {
    const absl::StatusOr<std::optional<NetworkInterface>> now = InterfaceNamed(name);
    if (!now.ok()) continue;
    if (!*now || !(*now)->has_carrier) {
      link.was_down = true;
      continue;
    }
    const Link before = std::exchange(link, {(*now)->index, (*now)->carrier_changes});
    is_back |= before.index != 0 && interfaces.contains(name) &&
               (before.was_down || before.index != link.index ||
                before.carrier_changes != link.carrier_changes);
  }
  return is_back;
}

}  // namespace rdmad
