#include "dataplane/engines/soft/impairer.h"

namespace rdmad::soft {

Impairer::Fate Impairer::Draw(bool has_successor) {
  const bool lose = Happens(chances_.loss);
  const bool duplicate = Happens(chances_.duplication);
  const bool reorder = Happens(chances_.reordering) && has_successor;
  const bool corrupt = Happens(chances_.corruption);
  const uint64_t bit = random_();
  if (lose) {
    lost_.Add();
    return {.copies = 0};
  }
  duplicated_.Add(duplicate);
  reordered_.Add(reorder);
  corrupted_.Add(corrupt);
  return {.copies = duplicate ? 2 : 1,
          .overtaken = reorder,
          .flipped_bit = corrupt ? std::optional(bit) : std::nullopt};
}

// The standard's distributions differ between libraries, and a seed should not.
bool Impairer::Happens(double chance) {
  return static_cast<double>(random_() >> 11) * 0x1p-53 < chance;
}

std::map<std::string, uint64_t> Impairer::counts() const {
  return {{"corrupted", corrupted_.value()},
          {"duplicated", duplicated_.value()},
          {"lost", lost_.value()},
          {"reordered", reordered_.value()}};
}

}  // namespace rdmad::soft
